"""The running daemon: its stream, its commands and its clients."""

import itertools
import math
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress

import msgpack
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.conftest import needs_lazy_imports
from tests.daemon import ROOT, Daemon, facewire, free_port, state_in, wait_for
from tests.service.conftest import error_line, json_lines
from tracker import subscribe
from tracker.scheme import EXPRESSION_NAMES

POSE = ["yaw", "pitch", "roll", "x", "y", "z"]


def is_complete(face):
    numbers = [face["confidence"], *face["box"], *itertools.chain(*face["landmarks"], *face["ispm"].values())]
    numbers += [value for key in ("pose", "relative_pose", "gaze", "expression") for value in face[key].values()]
    return (
        all(map(math.isfinite, numbers))
        and [list(face[key]) for key in ("pose", "relative_pose", "gaze")] == [POSE, POSE, POSE[:2]]
        and (len(face["box"]), len(face["landmarks"]), tuple(face["expression"])) == (4, 70, EXPRESSION_NAMES)
        and all(face["ispm"][key] for key in ("pose", "shape"))
    )


@pytest.fixture(scope="module")
def daemon(clip):
    many_threads = {"OPENBLAS_NUM_THREADS": 8, "OMP_NUM_THREADS": 8}
    with Daemon(clip, "--loop", env=many_threads) as running:
        running.wait_for_state("tracking")
        yield running


def test_a_file_plays_every_frame_and_ends_the_run(clip):
    before = time.time_ns()
    with Daemon(clip, "--mirror") as daemon:
        messages = list(daemon.messages())
        assert daemon.process.returncode == 0
    first = messages[0]
    assert list(first) == ["version", "run", "frame", "time_ns", "size", "model", "mirrored", "state", "faces"]
    assert (first["version"], first["size"], first["mirrored"], first["state"]) == (1, [320, 240], True, "tracking")
    assert [message["frame"] for message in messages] == list(range(first["frame"], 30))
    assert before < first["time_ns"] < messages[-1]["time_ns"] < time.time_ns()
    assert all(is_complete(message["faces"][0]) for message in messages)


def test_a_real_recording_gives_a_complete_face(shared_data):
    with Daemon(shared_data / "clips/webcam/cap12_edit.mp4") as daemon:
        assert all(is_complete(message["faces"][0]) for message in itertools.islice(daemon.messages(), 50))


@needs_lazy_imports
def test_it_listens_on_loopback_and_keeps_no_pool_of_threads(daemon):
    process = psutil.Process(daemon.process.pid)
    assert {connection.laddr.ip for connection in process.net_connections()} == {"127.0.0.1"}
    assert process.num_threads() == 4  # requests, tracking, and two of ZeroMQ's
    assert not [area.path for area in process.memory_maps() if re.search("torch|sklearn|matplotlib", area.path)]


def test_mirror_toggles_or_takes_a_value(daemon):
    assert daemon.command("mirror")["mirrored"] is True
    daemon.receive(lambda message: message["mirrored"])
    assert daemon.command("mirror", value=True)["mirrored"] is True
    assert daemon.command("mirror")["mirrored"] is False
    daemon.receive(lambda message: not message["mirrored"])


def test_pause_is_announced_repeatedly_and_a_file_resumes_where_it_was(daemon):
    assert daemon.command("pause")["state"] == "paused"
    paused = [daemon.wait_for_state("paused"), daemon.receive()]
    assert [(message["state"], message["faces"], message["size"]) for message in paused] == [
        ("paused", [], [320, 240])
    ] * 2
    assert "resume" in daemon.command("calibrate")["error"]
    assert daemon.command("resume")["ok"]
    assert daemon.receive(lambda message: message["state"] != "paused")["frame"] == paused[0]["frame"] + 1


@pytest.mark.parametrize(
    "parts",
    [
        [b""],
        [b"status"],
        [msgpack.packb({"command": "status"}), b"more"],
        [msgpack.packb({"command": "status"}) + b"\0"],
        [msgpack.packb({"command": "dance"})],
        [msgpack.packb({"command": 7})],
        [msgpack.packb({"command": "mirror", "value": "no"})],
        [msgpack.packb({"command": "x" * 2**20})],
        [b"\x81\xa7command\xa2\xff\xfe"],
        [b"\x81\xa1a" + b"\x91" * 100000],
    ],
    ids=range(10),
)
def test_a_bad_request_is_answered_with_the_usage(daemon, parts):
    reply = daemon.ask(*parts)
    assert list(reply) == ["error"]
    assert "status, calibrate" in reply["error"]
    assert len(reply["error"]) < 300


@given(data=st.binary(max_size=30))
def test_any_bytes_get_an_answer(daemon, data):
    assert "error" in daemon.ask(b"\x81" + data)


def test_listen_and_control_print_json(daemon):
    frames = [message["frame"] for message in json_lines(facewire("listen", daemon.endpoint, "--count", 3).stdout)]
    assert frames == list(range(frames[0], frames[0] + 3))
    status = json_lines(facewire("control", "status", "--control", daemon.control_endpoint).stdout.replace("\n", ""))[0]
    assert (status["state"], status["faces"], status["frames"]["dropped"]) == ("tracking", 1, 0)
    assert status["capture_rate"] == pytest.approx(30)


def test_subscribe_skips_to_the_newest(daemon):
    results = subscribe(daemon.endpoint, timeout_s=60)
    first = next(results)
    assert first.faces[0].landmarks.shape == (70, 2)
    daemon.receive(lambda message: message["frame"] > first.frame + 15)
    assert next(results).frame > first.frame + 5
    results.close()


def test_subscribe_ends_after_a_stream_and_raises_without_one(clip):
    with Daemon(clip, "--loop") as daemon:
        daemon.receive()
        results = subscribe(daemon.endpoint, timeout_s=1.5)
        next(results)
        assert daemon.stop(signal.SIGINT) == 0
        assert len(list(results)) <= 1
    with pytest.raises(TimeoutError, match="facewire run"):
        next(subscribe(daemon.endpoint, timeout_s=0.05))


def test_the_documented_subscriber_joins_late_and_outlives_a_restart(clip):
    port = free_port()
    example = re.search(r"```python\n(.*?)```", (ROOT / "docs/stream.md").read_text(), re.DOTALL)[1]
    command = [sys.executable, "-uc", example.replace("5570", str(port))]
    with Daemon(clip, "--loop", port=port) as first:
        runs = [first.receive()["run"]]
        reader = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        try:
            assert reader.stdout.readline().startswith(runs[0])
            first.stop()
            with Daemon(clip, "--loop", port=port) as second:
                runs.append(second.receive()["run"])
                assert any(line.startswith(runs[1]) for line in reader.stdout)
        finally:
            reader.kill()
            reader.communicate()
    assert runs[0] != runs[1]


def test_a_profile_keeps_the_calibration_through_a_kill(clip, tmp_path):
    options = {"env": state_in(tmp_path)}
    with Daemon(clip, "--loop", "--profile", "Zoë", **options) as daemon:
        daemon.receive(lambda message: message["frame"] > 30)
        assert not daemon.command("status")["calibrated"]
        assert "saved as profile 'Zoë'" in facewire("calibrate", "--control", daemon.control_endpoint).stdout
    (saved,) = tmp_path.rglob("*.json")
    whole = saved.read_bytes()
    with Daemon(clip, "--loop", "--profile", "ZOË", **options) as daemon:
        daemon.receive()
        assert daemon.command("status")["calibrated"]
        assert facewire("calibrate", "--reset", "--control", daemon.control_endpoint).returncode == 0
        assert not daemon.command("status")["calibrated"]
        assert not saved.exists()
    saved.write_bytes(whole[:-3])
    refused = facewire("run", clip, "--profile", "Zoë", "--publish", free_port(), **options)
    assert "delete it and calibrate again" in error_line(refused)


def test_a_profile_that_cannot_be_saved_is_an_error_but_tracking_goes_on(clip):
    with Daemon(clip, "--loop", "--profile", "me", env=state_in(clip)) as daemon:
        daemon.receive(lambda message: message["frame"] > 30)
        assert "lasts only until the daemon stops" in daemon.command("calibrate")["error"]
        assert daemon.command("status")["calibrated"]


def test_a_source_may_follow_a_bare_preview_flag(tmp_path):
    finished = facewire("run", "--publish", free_port(), "--preview", tmp_path / "gone.mp4")
    assert "cannot read" in error_line(finished)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        pytest.param("9999", "try 'facewire run demo'", marks=needs_lazy_imports),
        ("demo --model {clip}", "not a Facewire model"),
        ("demo --send vnc", "vmc"),
        ("demo --mirorr", "--mirror"),
    ],
)
def test_a_bad_start_is_one_line(clip, arguments, cause):
    assert cause in error_line(facewire("run", *arguments.format(clip=clip).split(), "--publish", free_port()))


@pytest.mark.parametrize("flag", ["--publish", "--control", "--metrics"])
def test_a_busy_port_names_its_flag(flag):
    with socket.create_server(("127.0.0.1", free_port())) as taken:
        finished = facewire("run", "demo", "--publish", free_port(), flag, taken.getsockname()[1])
    assert re.search(f"in use; .* {flag}", error_line(finished, status=1))


def test_a_missing_extra_is_one_line_and_help_still_lists_the_plugins(tmp_path):
    (tmp_path / "heavy.py").write_text("import sys\nsys.modules['torch'] = None\nimport torch")
    (tmp_path / "heavy-1.dist-info").mkdir()
    (tmp_path / "heavy-1.dist-info/METADATA").write_text("Name: heavy\nVersion: 1")
    (tmp_path / "heavy-1.dist-info/entry_points.txt").write_text("[facewire.train]\nzzz = heavy:command")
    assert re.search("zzz +Needs torch", facewire("train", "--help", env={"PYTHONPATH": tmp_path}).stdout)
    assert "facewire[train]" in error_line(facewire("train", "zzz", env={"PYTHONPATH": tmp_path}), status=1)


def test_a_first_run_says_that_it_compiles_does_so_elsewhere_and_can_be_stopped(tmp_path):
    with Daemon("demo", env={"NUMBA_CACHE_DIR": tmp_path}) as daemon:
        compiler = compiler_of(daemon)
        assert {"state": "starting", "waiting_for": "compiler"}.items() <= daemon.command("status").items()
        assert "still starting" in daemon.command("calibrate")["error"]
        assert daemon.stop(signal.SIGINT) == 0
        assert daemon.log.count("\n") == 1
        assert "compiling" in daemon.log
        wait_for(lambda: has_ended(compiler))


def compiler_of(daemon):
    wait_for(lambda: "compiling" in daemon.log)
    children = psutil.Process(daemon.process.pid).children
    # Its second thread shows that it has started. On Windows, the console's host is a child too.
    (compiler,) = wait_for(lambda: [child for child in children() if child.num_threads() > 1])
    return compiler


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_the_compiler_ends_with_a_killed_daemon(tmp_path):
    with Daemon("demo", env={"NUMBA_CACHE_DIR": tmp_path}) as daemon:
        compiler = compiler_of(daemon)
        daemon.process.kill()
        wait_for(lambda: has_ended(compiler))
        assert not list(tmp_path.rglob("*.kernel"))


def test_a_compiler_that_dies_is_reported(tmp_path):
    with Daemon("demo", env={"NUMBA_CACHE_DIR": tmp_path}) as daemon:
        compiler = compiler_of(daemon)
        compiler.kill()
        status = 15 if sys.platform == "win32" else -9
        wait_for(lambda: f"the compiler's process ended with status {status}" in daemon.log)


def test_ctrl_c_ends_a_daemon_whose_page_and_outputs_have_event_loops(clip):
    with Daemon(clip, "--loop", "--preview", free_port(), "--send", f"vtubestudio={free_port()}") as daemon:
        daemon.receive(lambda message: message["frame"] > 10)
        assert daemon.stop(signal.SIGINT) == 0
