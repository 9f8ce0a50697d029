"""What each avatar output, and a preview that nobody watches, adds to a frame."""

import socket
import statistics
import time
from collections.abc import Callable, Iterator

from benchmarks.bench import Bench
from benchmarks.clips import Clip, load_clip
from benchmarks.report import Figures, Table, Target
from tracker import Result, Tracker
from tracker.model.file import shipped_path
from tracker.outputs.senders import Senders
from tracker.outputs.settings import OutputSettings, VmcSettings
from tracker.preview.server import Preview
from tracker.preview.settings import PreviewSettings

_OUTPUTS = {
    "vmc": ("vmc", OutputSettings()),
    "vmc, perfect sync": ("vmc", OutputSettings(vmc=VmcSettings(expressions="perfect-sync"))),
    **{name: (name, OutputSettings()) for name in ("openseeface", "opentrack", "ifacialmocap", "livelink")},
}
_UNMEASURABLE = Target("≤", 0.005)
_IDLE_FRAMES = 60


def run(bench: Bench) -> Iterator[Table]:
    clip = load_clip(shipped_path("demo.mp4"), count=45 if bench.quick else 150)
    figures = Figures("Added to a frame at 30 a second, median ms")
    for name, (protocol, settings) in _OUTPUTS.items():
        with socket.socket(type=socket.SOCK_DGRAM) as receiver:
            receiver.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**21)
            receiver.bind(("127.0.0.1", 0))
            with Senders([f"{protocol}={receiver.getsockname()[1]}"], settings) as senders:
                figures.add(f"Encoding and sending {name}", _cost_ms(senders.send, clip), Target("≤", 0.1), digits=3)

    with Preview(PreviewSettings("0"), dict) as preview:
        cost_ms = _cost_ms(lambda result: preview.show(result, lambda colour: clip.frames[0], 0.0), clip)
        figures.add("Unwatched preview, in the loop", cost_ms, _UNMEASURABLE, digits=3)
        before_s = time.process_time()
        time.sleep(_IDLE_FRAMES / clip.fps)
        idle_ms = 1000 * (time.process_time() - before_s) / _IDLE_FRAMES
        figures.add("Unwatched preview, in its own thread (mean)", idle_ms, _UNMEASURABLE, digits=3)
    yield figures


def _cost_ms(step: Callable[[Result], None], clip: Clip) -> float:
    """Each call follows a sleep and the tracking of a frame, so that the caches are as cold as in the daemon."""
    tracker = Tracker()
    seconds = []
    for index, frame in enumerate(clip.frames):
        time.sleep(1 / clip.fps)
        result = tracker.process(frame, index / clip.fps)
        start = time.perf_counter()
        step(result)
        if result.faces:
            seconds.append(time.perf_counter() - start)
    return 1000 * statistics.median(seconds)
