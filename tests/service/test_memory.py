import sys

import psutil
import pytest

from tests.daemon import Daemon


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lists a process's mappings in /proc")
def test_the_daemon_tracks_with_the_compiler_s_code_unmapped():
    with Daemon("demo") as daemon:
        daemon.wait_for_state("tracking")
        (compiler,) = (each for each in psutil.Process(daemon.process.pid).memory_maps() if "libllvmlite" in each.path)
        assert compiler.rss < compiler.size / 10
        daemon.receive(lambda message: message["frame"] >= 20 and message["faces"])
