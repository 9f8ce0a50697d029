"""Recording a take with the daemon, and playing it again."""

# ruff: noqa: F811

import re
import signal
import time
from pathlib import Path

import psutil
import pytest
from playwright.sync_api import expect

from tests.avatars.receivers import Receiver
from tests.avatars.test_setup import button, tab_on
from tests.browser import browser  # noqa: F401
from tests.conftest import not_on_windows
from tests.daemon import Daemon, facewire, free_port, wait_for
from tests.service.conftest import error_line, write_video
from tests.takes.making import acted, messages, track, write_take
from tests.tracking.acting import room, shown
from tracker.config.settings import Settings


def played(*arguments):
    """Return a whole run's messages, and what it sent by opentrack and iFacialMocap, whose packets hold no time."""
    with (
        Receiver("opentrack") as head,
        Receiver("ifacialmocap") as face,
        Daemon(*arguments, "--send", head.target, "--send", face.target) as daemon,
    ):
        published = list(daemon.messages())
        assert daemon.process.returncode == 0, daemon.log
        return published, head.drain(), face.drain()


def test_a_replay_sends_what_the_live_run_sent_and_can_be_tuned_anew(tmp_path):
    # Frames come faster than the daemon would add packets of its own, as it does for a slow source.
    frames = [*shown(12), *shown(12, jawOpen=0.8, yaw=15), *[room()] * 9, *shown(18, yaw=-10)]
    video, take = write_video(tmp_path / "clip.avi", frames), tmp_path / "take.jsonl"
    published, *live = played(video, "--record", take, "--gain", "jawOpen=0.5")
    recorded = messages(take)
    assert len(recorded) == len(frames) and {"searching", "tracking"} == {each["state"] for each in recorded}
    assert recorded[-1]["faces"][0].pop("untuned") and recorded[-1] == published[-1]
    again, *replayed = played(take, "--gain", "jawOpen=0.5")
    assert [packets[: len(frames)] for packets in replayed] == [packets[: len(frames)] for packets in live]
    assert again[-1]["faces"] == published[-1]["faces"] and again[-1]["time_ns"] > published[-1]["time_ns"]

    def jaw(**settings):
        return messages(track(take, tmp_path / "out.jsonl", settings=Settings(**settings)))[20]["faces"][0][
            "expression"
        ]["jawOpen"]

    assert jaw() > 0.1 and jaw(gains={"jawOpen": 0.25}) == pytest.approx(jaw() / 2)


def test_calibrating_on_a_take_says_why_it_cannot_be_done():
    with Daemon(Path(__file__).parents[1] / "released/files/own.jsonl", "--loop") as daemon:
        daemon.receive()
        for command in ("calibrate", "guide"):
            assert "a take holds no picture" in daemon.command(command)["error"]


def test_an_earlier_take_is_safe_and_a_failed_start_leaves_none(tmp_path):
    (take := tmp_path / "take.jsonl").write_text("precious")
    run = "run", "--publish", free_port(), "--record"
    assert "never replaced" in error_line(facewire(*run, take, "demo"))
    assert "cannot read" in facewire(*run, tmp_path / "new.jsonl", tmp_path / "absent.mp4").stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["precious"]


@not_on_windows("limit on the size of a file, which stands for a full disk")
def test_a_full_disk_stops_only_the_recording_and_a_kill_loses_under_a_second(tmp_path):
    with Daemon("demo", "--record", tmp_path / "full.jsonl") as daemon:
        daemon.wait_for_state("tracking")
        process, unlimited = psutil.Process(daemon.process.pid), pytest.importorskip("resource").RLIM_INFINITY
        process.rlimit(psutil.RLIMIT_FSIZE, ((tmp_path / "full.jsonl").stat().st_size + 100_000, unlimited))
        assert "cannot be written" in wait_for(lambda: daemon.command("status")["recording"]["trouble"])
        process.rlimit(psutil.RLIMIT_FSIZE, (unlimited, unlimited))
        take = Path(daemon.command("record")["recording"]["path"])
        began_ns = time.time_ns()
        last = daemon.receive(lambda message: message["time_ns"] > began_ns + 1.2e9)
        daemon.stop(signal.SIGKILL)
        assert take.read_bytes().count(b"\n") > 1 and b'"frame":%d,' % (last["frame"] - 30) in take.read_bytes()
    kept = [message["frame"] for message in messages(tmp_path / "full.jsonl")]
    assert kept == list(range(len(kept))) and len(kept) > 5


def test_the_page_shows_a_take_and_records_one(browser, tmp_path):
    take, port = write_take(tmp_path / "take.jsonl", [acted(yaw=25)] * 3), free_port()
    with Daemon(take, "--loop", "--preview", port) as daemon:
        daemon.receive()
        with tab_on(browser, f"http://127.0.0.1:{port}/") as tab:
            expect(tab.locator("#angles")).to_contain_text("yaw 25°")
            button(tab, "Mirror").click()
            expect(tab.locator("#angles")).to_contain_text("yaw -25°")
            button(tab, "Record").click()
            wait_for(lambda: (daemon.command("status")["recording"] or {}).get("frames"))
            button(tab, "Stop").click()
            expect(tab.locator("#take")).to_contain_text("Saved")
            count, path = re.fullmatch(r"Saved (\d+) frames as (.*)", tab.locator("#take").inner_text()).groups()
        assert len(messages(Path(path))) == int(count)
