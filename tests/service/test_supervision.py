"""What a service manager and Prometheus see, while a real stream misbehaves."""

import base64
import json
import re
import socket
import subprocess
import sys
from contextlib import suppress

import cv2
import pytest

from tests.conftest import not_on_windows
from tests.daemon import ROOT, Daemon, facewire, free_port, wait_for
from tests.mjpeg import to_jpeg
from tests.service.conftest import error_line, get, program, scrape

UNITS = ROOT / "systemd"

# Runs the real command with a tracker that sleeps for as long as the file in the first argument says.
SLOWED = """
import pathlib, sys, time
from tracker import cli
from tracker import pipeline
from tracker.service import loop
delay, process = pathlib.Path(sys.argv.pop(1)), pipeline.Tracker.process
pipeline.Tracker.process = lambda *arguments: time.sleep(float(delay.read_text() or 0)) or process(*arguments)
loop.HUNG_AFTER_S = 1
cli.main()
"""


class Manager:
    """The other end of sd_notify."""

    def __init__(self, address):
        self.socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.socket.bind(address.replace("@", "\0"))
        self.socket.setblocking(False)
        self.environment = {"NOTIFY_SOCKET": address, "WATCHDOG_USEC": 300_000}

    def news(self):
        lines = []
        with suppress(BlockingIOError):
            while True:
                lines += self.socket.recv(4096).decode().splitlines()
        return lines

    def await_line(self, line):
        wait_for(lambda: line in self.news())


@pytest.fixture
def manager():
    if sys.platform != "linux":
        pytest.skip("only Linux has systemd")
    playing = Manager(f"@facewire-test-{free_port()}")
    with playing.socket:
        yield playing


def test_a_stream_that_is_absent_killed_resized_and_stalled(stream, frames, manager):
    port = free_port()
    stream.kill()
    stream.needs_login = True
    url = stream.url.replace("//", "//admin:hunter2@") + "?token=hunter2"
    with Daemon(url, "--metrics", port, "--send", f"vmc=127.0.0.1:{free_port()}", env=manager.environment) as daemon:
        manager.await_line("READY=1")
        assert [(message["state"], message["size"]) for message in (daemon.receive(), daemon.receive())] == [
            ("no_source", [0, 0])
        ] * 2
        manager.news()
        manager.await_line("WATCHDOG=1")  # waiting for a source is not hanging
        assert get(port, "/health") == (503, "no_source\n")

        stream.start()
        first = daemon.wait_for_state("tracking")
        assert stream.logins[-1] == "Basic " + base64.b64encode(b"admin:hunter2").decode()
        wait_for(lambda: get(port, "/health") == (200, "tracking\n"))

        stream.kill()
        wait_for(lambda: "cannot open" in (daemon.command("status")["trouble"] or ""))
        assert daemon.wait_for_state("no_source")["size"] == [320, 240]
        stream.jpegs = [to_jpeg(cv2.resize(frame + index, (400, 300))) for index, frame in enumerate(frames[:2])]
        stream.start()
        again = daemon.receive(lambda message: message["faces"] and message["size"] == [400, 300])
        assert (again["run"], again["frame"] > first["frame"]) == (first["run"], True)

        stream.stalled = True
        wait_for(lambda: "has stalled" in (daemon.command("status")["trouble"] or ""))
        metrics, page = scrape(port), get(port, "/metrics")[1]
        assert min(metrics["facewire_reconnects_total"], metrics["facewire_face_losses_total"]) >= 1
        assert metrics["facewire_send_errors_total vmc"] == metrics["facewire_faces"] == 0
        said = [page, json.dumps(daemon.command("status")), *manager.news()]
        assert daemon.stop() == 0
        assert "STOPPING=1" in manager.news()
        assert "hunter2" not in "".join([*said, daemon.log])
        assert all(line.startswith("facewire: ") for line in daemon.log.splitlines())

    assert all(name.startswith("facewire_") for name in metrics)
    assert metrics["facewire_process_resident_memory_bytes"] > 0
    assert set(re.findall(r"facewire_\w+", (UNITS / "alerts.yml").read_text())) <= {name.split()[0] for name in metrics}
    subprocess.run([program("promtool"), "check", "metrics"], input=page, text=True, check=True)


def test_without_a_manager_an_absent_stream_is_an_error():
    url = f"http://admin:hunter2@127.0.0.1:{free_port()}/video"
    line = error_line(facewire("run", url, "--publish", free_port()))
    assert "cannot open http://127.0.0.1" in line
    assert "hunter2" not in line


def test_a_slow_loop_drops_frames_and_a_hung_one_stops_the_watchdog(stream, manager, tmp_path):
    delay, port = tmp_path / "delay", free_port()
    delay.write_text("0.1")
    slowed = [sys.executable, "-c", SLOWED, str(delay)]
    with Daemon(stream.url, "--metrics", port, env=manager.environment, program=slowed) as daemon:
        numbers = [daemon.wait_for_state("tracking")["frame"] for _ in range(6)]
        assert numbers[-1] - numbers[0] > 5
        metrics = scrape(port)
        assert metrics["facewire_frames_captured_total"] > metrics["facewire_frames_tracked_total"] >= 6
        assert metrics["facewire_frames_dropped_total"] > 0
        assert metrics["facewire_stage_seconds_sum fit"] > 0.4 > metrics["facewire_stage_seconds_sum decode"] > 0
        manager.news()
        manager.await_line("WATCHDOG=1")

        delay.write_text("1000")
        wait_for(lambda: "does not respond" in daemon.command("reset").get("error", ""))
        wait_for(lambda: get(port, "/health") == (503, "hung\n"))
        manager.news()
        assert "does not respond" in daemon.command("mirror")["error"]  # which takes several of the watchdog's periods
        assert "WATCHDOG=1" not in manager.news()
        assert daemon.stop() == 0


@not_on_windows("systemd")
@pytest.mark.parametrize(("name", "scope"), [("facewire.service", "--user"), ("facewire@.service", "--system")])
def test_units_verify_strictly(tmp_path, name, scope):
    text = re.sub(r"ExecStart=\S+", f"ExecStart={sys.executable}", (UNITS / name).read_text())
    (tmp_path / name).write_text(text)
    command = [program("systemd-analyze"), scope, "verify", "--recursive-errors=no", tmp_path / name]
    environment = {"XDG_RUNTIME_DIR": str(tmp_path), "HOME": str(tmp_path), "PATH": "/usr/bin:/bin"}
    checked = subprocess.run(command, capture_output=True, text=True, env=environment, check=False)
    assert (checked.returncode, checked.stderr) == (0, "")


@not_on_windows("systemd")
def test_the_system_unit_is_exposed_by_at_most_two():
    command = [program("systemd-analyze"), "security", "--offline=true", "--threshold=20", UNITS / "facewire@.service"]
    subprocess.run(command, check=True)


def test_the_system_unit_allows_what_zeromq_needs():
    unit = (UNITS / "facewire@.service").read_text()
    assert "AF_NETLINK" in re.search("^RestrictAddressFamilies=(.*)", unit, re.MULTILINE)[1].split()
    assert re.findall("^SystemCallFilter=(.*)", unit, re.MULTILINE)[-1] == "sched_setscheduler"  # the last word wins


def test_alert_rules_are_valid_and_fire(tmp_path):
    series = {"series": 'facewire_state{instance="desk", state="no_source"}', "values": "0 0 1 1 1"}
    firing = {
        "labels": 'ALERTS{alertname="FacewireNotTracking", alertstate="firing", instance="desk", state="no_source"}'
    }
    checks = [
        {"expr": "ALERTS", "eval_time": "1m", "exp_samples": []},
        {"expr": "ALERTS", "eval_time": "4m", "exp_samples": [firing | {"value": 1}]},
    ]
    case = {"interval": "1m", "input_series": [series], "promql_expr_test": checks}
    (tmp_path / "test.yml").write_text(json.dumps({"rule_files": [str(UNITS / "alerts.yml")], "tests": [case]}))
    subprocess.run([program("promtool"), "check", "rules", UNITS / "alerts.yml"], check=True)
    subprocess.run([program("promtool"), "test", "rules", tmp_path / "test.yml"], check=True)
