"""`facewire track` destroys nothing, leaves no litter, and copes with pipes and closed streams."""

import os
import shlex
import signal
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import av
import pytest

from tests.conftest import needs_lazy_imports, not_on_windows
from tests.daemon import FACEWIRE, wait_for
from tests.service.conftest import error_line, json_lines
from tracker.config.settings import Settings
from tracker.errors import BadInput
from tracker.files import replacing
from tracker.offline.batch import track_files


def track(inputs, output, overlay=None):
    track_files([str(path) for path in inputs], output, overlay, Settings(), 1)


def shell(line, folder):
    command = ["bash", "-o", "pipefail", "-c", f"{shlex.join(FACEWIRE)} {line}"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def frame_count(path):
    with av.open(str(path)) as video:
        return sum(1 for _ in video.decode(video=0))


def test_an_overlay_never_replaces_a_recording(tmp_path, clip):
    first = tmp_path / "a.avi"  # what the shell makes of --overlay *.avi
    first.write_bytes(clip.read_bytes())
    with pytest.raises(BadInput, match=r"would replace .*a\.avi"):
        track([clip], tmp_path / "faces.csv", first)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == {first: clip.read_bytes()}


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".mkv", ".avi"])
def test_the_same_command_works_twice_though_its_pattern_finds_the_overlay(tmp_path, clip, caplog, suffix):
    overlay = tmp_path / f"drawn{suffix}"
    track([clip], tmp_path / "faces.csv", overlay)
    track([clip, overlay], tmp_path / "faces.csv", overlay)
    assert frame_count(overlay) == 30
    with pytest.raises(BadInput, match="also an input"):
        track([overlay], tmp_path / "faces.csv", overlay)
    track([overlay], tmp_path / "faces.csv")
    assert "WARNING" not in caplog.text


@not_on_windows("named pipes among its files")
def test_named_pipes_are_written_to(tmp_path, clip):
    pipes = [tmp_path / "faces.jsonl", tmp_path / "drawn.mp4"]
    for pipe in pipes:
        os.mkfifo(pipe)
    readers = [subprocess.Popen(["cat", pipe], stdout=subprocess.PIPE) for pipe in pipes]
    with ThreadPoolExecutor(2) as pool:
        received = [pool.submit(reader.communicate) for reader in readers]
        try:
            track([clip], *pipes)
            assert all(pipe.is_fifo() for pipe in pipes)
        except BaseException:
            for reader in readers:
                reader.kill()
            raise
    (tmp_path / "received.mp4").write_bytes(received[1].result()[0])
    assert (len(json_lines(received[0].result()[0])), frame_count(tmp_path / "received.mp4")) == (30, 30)


@not_on_windows("bash")
def test_a_reader_that_leaves_does_not_cost_the_overlay(tmp_path, clip):
    finished = shell(f"track {clip} {clip} -o - --overlay drawn.mp4 | head -c1", tmp_path)
    assert (finished.returncode, finished.stdout, finished.stderr) == (0, "{", "")
    assert [(path.name, frame_count(path)) for path in tmp_path.iterdir()] == [("drawn.mp4", 60)]


@not_on_windows("bash")
@pytest.mark.parametrize("command", ["track demo -o -", "cameras"])
def test_a_closed_standard_output_is_one_error(tmp_path, command):
    assert "standard output is closed" in error_line(shell(f"{command} >&-", tmp_path))


@not_on_windows("SIGHUP")
def test_a_closed_terminal_leaves_no_part(tmp_path):
    command = [*FACEWIRE, "track", *["demo"] * 50, "-o", "faces.csv", "--overlay", "drawn.mp4"]
    with subprocess.Popen(
        command, cwd=tmp_path, preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL)
    ) as job:
        wait_for(lambda: any(path.stat().st_size for path in tmp_path.glob(".*.part.csv")))
        job.send_signal(signal.SIGHUP)
    assert not list(tmp_path.iterdir())


def test_the_next_write_clears_what_a_killed_one_left_but_not_a_living_ones(tmp_path):
    writer = (
        "import sys, pathlib, tracker.files\n"
        "with tracker.files.replacing(pathlib.Path(sys.argv[1])) as scratch:\n"
        "    scratch.write_text('saved'); print(flush=True); input()"
    )
    jobs = []
    for name in ("living.json", "killed.json"):
        command = [sys.executable, "-c", writer, tmp_path / name]
        jobs.append(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        jobs[-1].stdout.readline()
    jobs[1].kill()
    jobs[1].communicate()
    with replacing(tmp_path / "next.json") as scratch:
        scratch.write_text("saved")
    jobs[0].communicate(b"\n")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        "living.json": "saved",
        "next.json": "saved",
    }


@not_on_windows("permission bits")
def test_a_link_is_written_through_and_a_private_file_stays_private(tmp_path):
    (tmp_path / "real.csv").touch(0o640)
    (tmp_path / "link.csv").symlink_to("real.csv")
    with replacing(tmp_path / "link.csv") as scratch:
        scratch.write_text("new")
    assert ((tmp_path / "real.csv").read_text(), stat.S_IMODE((tmp_path / "real.csv").stat().st_mode)) == ("new", 0o640)


@needs_lazy_imports
def test_a_librarys_last_words_are_heard_and_decoders_are_quiet(tmp_path, jpegs):
    (tmp_path / "frame").write_bytes(jpegs[0][:-2] + b"stray bytes" * 9 + jpegs[0][-2:])  # as some webcams send
    script = (
        "import os, sys, tracker.cli.console as console; console.prepare_for_tracking()\n"
        "import numpy, tracker.capture.sources, tracker.capture.formats as formats\n"
        "assert formats.Jpeg().pixels(numpy.fromfile(sys.argv[1], 'u1'), False).shape == (240, 320)\n"
        "assert 'av' not in sys.modules\n"
        "os.write(2, b'last words')"
    )
    assert (
        subprocess.run([sys.executable, "-c", script, tmp_path / "frame"], capture_output=True).stderr == b"last words"
    )


@needs_lazy_imports
def test_what_only_some_runs_need_is_not_loaded_by_all():
    script = "import sys, tracker.offline.batch, tracker.service.daemon; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"aiohttp", "av", "numba", "PIL", "prometheus_client", "scipy", "tqdm"}.intersection(loaded)
