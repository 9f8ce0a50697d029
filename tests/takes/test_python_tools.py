"""RGB frames, `subscribe_async`, and the programs on the page for those who come from MediaPipe."""

import asyncio
import shutil
import time
from contextlib import aclosing

import cv2
import msgpack
import pytest
import zmq

from tests.avatars.scenes import face, result
from tests.daemon import ROOT
from tests.released.test_files import FILES, PICTURE
from tests.released.test_snippets import blocks
from tests.service.conftest import write_video
from tracker import Tracker, subscribe_async


@pytest.fixture
def publisher():
    with zmq.Context() as context, context.socket(zmq.PUB) as socket:
        socket.bind_to_random_port("tcp://127.0.0.1")
        yield socket
        socket.linger = 0


def test_other_tasks_run_and_a_slow_reader_skips_to_the_newest(publisher, monkeypatch):
    # As on Windows, whose event loop cannot watch a socket.
    monkeypatch.setattr(asyncio.SelectorEventLoop, "add_reader", asyncio.AbstractEventLoop.add_reader)

    def publish(frame):
        publisher.send(msgpack.packb(result(face()).to_message() | {"frame": frame}))

    async def greet():
        while True:
            publish(0)
            await asyncio.sleep(0.01)

    async def read():
        greeting, frames = asyncio.create_task(greet()), []
        async for each in subscribe_async(publisher.last_endpoint.decode(), 1.5):
            frames.append(each.frame)
            if len(frames) == 1:
                greeting.cancel()
                for frame in range(1, 9):
                    publish(frame)
                time.sleep(0.5)
        return frames

    assert asyncio.run(read()) == [0, 8]


def test_silence_raises_and_a_wait_can_be_cancelled(publisher):
    async def first(timeout_s):
        async with aclosing(subscribe_async(publisher.last_endpoint.decode(), timeout_s)) as results:
            return await anext(results)

    with pytest.raises(TimeoutError, match="nothing came"):
        asyncio.run(first(0.05))
    with pytest.raises(TimeoutError, match=r"^$"):
        asyncio.run(asyncio.wait_for(first(None), 0.05))


@pytest.mark.parametrize("conversion", [cv2.COLOR_BGR2RGB, cv2.COLOR_BGR2RGBA])
def test_rgb_gives_what_bgr_does(conversion):
    frame, tracker = cv2.cvtColor(PICTURE, conversion), Tracker()
    assert tracker.process(frame, 0, rgb=True).to_message() == Tracker().process(PICTURE, 0).to_message()
    expected = tracker.process_picture(PICTURE).to_message()
    assert (
        tracker.process_picture(frame, rgb=True).to_message() == expected != tracker.process_picture(frame).to_message()
    )
    assert (frame == cv2.cvtColor(PICTURE, conversion)).all()


def test_the_page_s_programs_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copy(FILES / "face.jpg", ".")
    write_video(tmp_path / "talk.mp4", [PICTURE] * 3)
    for code in blocks(ROOT / "docs/from-mediapipe.md", "python"):
        if "subscribe_async" not in code:
            exec(code, {})
    assert capsys.readouterr().out.count("\n") == 3 and cv2.imread("drawn.png").shape == PICTURE.shape
