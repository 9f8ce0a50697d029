"""A user's session with `facewire.exe` in a terminal, as seen from Linux, with odd names for every file."""

import json
import os
import pty
import re
import shutil
import socket
import subprocess
import sys
import threading
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.daemon import ROOT, free_port, wait_for
from tracker import subscribe
from tracker.net.client import NoAnswer, send_command

FACEWIRE = ["wine", sys.argv[1]]
PATIENCE_S = 1200  # the first command compiles, which is three times slower under Wine
FOLDER = Path("Zoë's 顔 & 100%% $$ [1]")


def facewire(*arguments, status=0):
    done = subprocess.run([*FACEWIRE, *arguments], input=b"", capture_output=True, timeout=PATIENCE_S)
    assert done.returncode == status, done
    return (done.stdout + done.stderr).decode()


@contextmanager
def interrupted(*arguments, status):
    """Run a command in a terminal, yield a function that returns what it showed, and then press Ctrl-C."""
    keyboard, terminal = pty.openpty()
    shown = bytearray()

    def watch():
        with suppress(OSError):
            while True:
                shown.extend(os.read(keyboard, 4096))

    def screen():
        return re.sub(r"\x1b\[[?\d;]*\w|\r|\n", "", shown.decode(errors="replace"))

    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    with subprocess.Popen(["setsid", "--ctty", *FACEWIRE, *arguments], **streams) as process:
        os.close(terminal)
        threading.Thread(target=watch, daemon=True).start()
        try:
            yield screen
            os.write(keyboard, b"\x03")
            assert process.wait(PATIENCE_S) == status, process.returncode
            assert "Traceback" not in screen()
        except BaseException:
            print(screen()[-3000:])
            process.kill()
            raise


def fetch(url):
    with urllib.request.urlopen(url, timeout=PATIENCE_S) as response:
        return response.headers.get_content_type(), response.read()


def answers(control):
    with suppress(NoAnswer):
        return send_command(control, {"command": "status"})["state"] == "tracking"


FOLDER.mkdir()
os.chdir(FOLDER)
shutil.copy(ROOT / "models/demo.mp4", "täke [1] 顔 %d.mp4")
Path("täke 1 顔 %d.mp4").write_text("what the name matches, if it is taken for a pattern")
shutil.copy(ROOT / "tests/released/files/face.jpg", "顔 $$.jpg")

assert "No camera found" in facewire("cameras")
assert "facewire run demo" in facewire("run", "--publish", str(free_port()), status=2)
assert "no ipc://" in facewire("run", "demo", "--publish", "ipc://face", status=2)
print("without a camera or ipc://, it says so")

facewire("track", "täke [1] 顔 %d.mp4", "--live", "-o", "顔 ü.jsonl", "--overlay", "顔 ü.mp4")
assert "顔 $$.jpg" in facewire("track", "*.jpg", "-o", "-", "--overlay", "顔 ü.png")
assert Path("顔 ü.png").stat().st_size and Path("顔 ü.mp4").stat().st_size
shutil.copy("顔 ü.jsonl", "../windows.jsonl")
before = set(Path().iterdir())
with interrupted("track", *["demo"] * 50, "-o", "never.csv", status=1):
    wait_for(lambda: any(path.stat().st_size for path in Path().glob(".*.part.csv")), PATIENCE_S)
assert set(Path().iterdir()) == before
print("track takes odd names and wildcards, and leaves nothing after Ctrl-C")

for name in ("büro", "顔"):
    facewire("keygen", name)
# As Notepad and PowerShell may write it.
Path("顔.toml").write_text("[curve]\r\nkey = 'büro.key_secret'\r\nclients = ['顔.key']\r\n", "utf-8-sig")
port, page = free_port(), free_port()
stream, control = f"tcp://127.0.0.1:{port}", f"tcp://127.0.0.1:{port + 1}"
run = ["run", "täke [1] 顔 %d.mp4", "--loop", "--publish", stream, "--profile", f"Zoë 顔 {port}"]
with socket.socket(type=socket.SOCK_DGRAM) as avatar:
    avatar.bind(("127.0.0.1", 0))
    avatar.settimeout(PATIENCE_S)
    run += ["--send", f"vmc={avatar.getsockname()[1]}", "--send", f"opentrack={free_port(socket.SOCK_DGRAM)}"]
    with interrupted(*run, "--config", "顔.toml", "--preview", str(page), "--record", "顔 live.jsonl", status=0):
        wait_for(lambda: answers(control), PATIENCE_S)
        assert b"/VMC/Ext/" in avatar.recv(2000)
        assert any(result.faces for result in subscribe(stream, 60, server_key="büro.key", key="顔.key_secret"))
        with suppress(NoAnswer):
            raise AssertionError(next(subscribe(stream, 2, server_key="büro.key", key="büro.key_secret")))
        assert b"Facewire" in fetch(f"http://127.0.0.1:{page}/")[1]
        assert fetch(f"http://127.0.0.1:{page}/static/preview.js")[0] == "text/javascript"
        facewire("control", "set", "smoothing=2", "--control", control)
        wait_for(lambda: send_command(control, {"command": "status"}, 60)["faces"])
        assert "saved as profile 'Zoë 顔" in facewire("calibrate", "--control", control)
    assert any(json.loads(line)["faces"] for line in Path("顔 live.jsonl").read_text().splitlines())
    print("the daemon serves its page, commands, avatars and listed keys, and ends on Ctrl-C")

    with interrupted(*run, status=0):
        wait_for(lambda: answers(control), PATIENCE_S)
        status = json.loads(facewire("control", "status", "--control", control))
        assert status["calibrated"] and status["settings"]["smoothing"] == 2
        with interrupted("listen", stream, status=0) as screen:
            wait_for(lambda: "landmarks" in screen(), PATIENCE_S)
    print("the profile is there at the next start")
