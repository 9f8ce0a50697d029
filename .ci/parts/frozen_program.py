"""Runs a frozen program: its first start compiles, and later ones find the kernels, the models and the page."""

import os
import socket
import subprocess
import sys
import urllib.request
from pathlib import Path

import tests.daemon
from tests.daemon import ROOT, Daemon, free_port

tests.daemon.PATIENCE_S = 900  # the program also unpacks itself, and compiles on one core
program, cache, port = sys.argv[1], Path("cache").absolute(), free_port()
os.environ["NUMBA_CACHE_DIR"] = str(cache)


def kernels():
    return {path: path.stat().st_mtime_ns for path in cache.rglob("*.kernel")}


def points(model=""):
    command = [program, "picture", ROOT / "tests/released/files/face.jpg", model]
    return subprocess.check_output(command, text=True).strip()


with socket.socket(type=socket.SOCK_DGRAM) as avatar:
    avatar.bind(("127.0.0.1", 0))
    avatar.settimeout(60)
    options = "demo", "--preview", port, "--send", f"vmc={avatar.getsockname()[1]}"
    for start in ("first", "second"):
        before = kernels()
        with Daemon(*options, program=[program]) as daemon:
            try:
                daemon.wait_for_state("tracking")
                assert b"/VMC/Ext/" in avatar.recv(2000)
                assert b"Facewire" in urllib.request.urlopen(f"http://127.0.0.1:{port}/").read()
            finally:
                status = daemon.stop()
            assert status == 0 and "warning" not in daemon.log and "error" not in daemon.log, daemon.log
            assert ("compiling" in daemon.log) == (kernels() != before) == (start == "first"), daemon.log
assert points() == "(70, 2)"
assert kernels() == before
print(f"the frozen program kept {len(before)} kernels")
assert points(ROOT / "tests/released/files/own.fwm") not in ("", "(70, 2)")
