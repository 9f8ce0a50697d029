"""What every section is given: the data and its halves, the trackers, and a cache of the peers' readings."""

import hashlib
import sys
import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs

from benchmarks.engines import LANDMARKER, MESH, OURS, PEER_VERSION, Facewire, Setup, read_frame
from benchmarks.report import Figures, read_released
from benchmarks.worker import ROOT, Worker
from tracker.files import replacing

HALVES = ("choose", "report")
DATA = ROOT.parent / "shared" / "data"
CACHE = platformdirs.user_cache_path("facewire") / "benchmarks"
FPS = 30  # of the videos that are made here

_CACHE_VERSION = 2
_STILLS_AT_ONCE = 50
_SHOWN_FRAMES = 10


class Unavailable(Exception):
    """A section cannot run for want of optional data or of the peer."""


@dataclass
class Bench:
    data: Path = DATA
    extra: Path | None = None
    peer: Path | None = None  # the peer's Python
    cache: Path = CACHE
    model: Path | None = None
    half: str = "report"
    quick: bool = False
    core: int = 0
    plots: Path | None = None
    _ours: dict[Setup, Facewire] = field(default_factory=dict, init=False)
    _worker: Worker | None = field(default=None, init=False)

    @property
    def engines(self) -> list[str]:
        return [OURS, LANDMARKER, MESH] if self.peer else [OURS]

    @property
    def expressive_engines(self) -> list[str]:
        """Those that give weights and a pose."""
        return self.engines[:2]

    def some[Item](self, items: Sequence[Item], share: int = 4) -> Sequence[Item]:
        """All the items, or one in `share` in a quick run."""
        return items[::share] if self.quick else items

    def half_of[Item](self, items: Iterable[Item], person: Callable[[Item], Any] = lambda item: item) -> list[Item]:
        """The items of this half. People are sorted and dealt out in turn, the first to `choose`."""
        items = list(items)
        people = set(sorted({person(item) for item in items})[HALVES.index(self.half) :: 2])
        return [item for item in items if person(item) in people]

    def figures(self, title: str) -> Figures:
        """A table that shows the last release's figures on this half beside the new ones."""
        return Figures(title, None if self.quick else read_released().get(self.half, {}).get(title))

    def extra_path(self, name: str) -> Path:
        if not self.extra or not (self.extra / name).exists():
            raise Unavailable(f"needs {name} in the folder given by --extra")
        return self.extra / name

    def python(self, engine: str) -> Path:
        if engine == OURS:
            return Path(sys.executable)
        if not self.peer:
            raise Unavailable("needs --peer")
        return self.peer

    def setup(self, engine: str, **options: Any) -> Setup:
        model = self.model if engine == OURS else self.data / "peer" / "face_landmarker.task"
        return Setup(engine, str(model.resolve()) if model else None, **options)

    def read(self, engine: str, frames: Sequence[np.ndarray], fps: float, **options: Any) -> np.ndarray:
        """Return a new tracker's (frames, max_faces) READINGs of BGR frames. `options` are those of `Setup`."""
        setup = self.setup(engine, **options)
        if engine == OURS:
            ours = self._ours[setup] = self._ours.get(setup) or Facewire(setup)
            ours.tracker.forget()
            readings = [read_frame(ours, frame, at / fps, setup.max_faces) for at, frame in enumerate(frames)]
            return np.stack(readings)

        contents = [(frame.shape, zlib.crc32(np.ascontiguousarray(frame).data)) for frame in frames]
        key = repr((_CACHE_VERSION, PEER_VERSION, setup._replace(model=None), fps, contents))
        path = self.cache / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.npy"
        if not path.exists():
            worker = self._worker = self._worker or Worker(self.python(engine))
            worker.call("open", setup=setup)
            readings = [
                worker.call("read", frame, time_s=at / fps, max_faces=setup.max_faces)
                for at, frame in enumerate(frames)
            ]
            self.cache.mkdir(parents=True, exist_ok=True)
            with replacing(path) as scratch:
                np.save(scratch, np.stack(readings))
        return np.load(path)

    def follow(self, engine: str, frames: Sequence[np.ndarray], fps: float, smoothing: bool = True) -> np.ndarray:
        """Return the primary face's READING in each frame of a video."""
        return self.read(engine, frames, fps, smoothing=smoothing)[:, 0]

    def reference(self, frames: Sequence[np.ndarray], fps: float) -> np.ndarray:
        """Return Face Landmarker's unfiltered READING of each frame, which stands in for the truth in clips."""
        return self.read(LANDMARKER, frames, fps, smoothing=False, solids=("mesh",))[:, 0]

    def read_stills(
        self, pictures: Iterable[np.ndarray], max_faces: int = 1, engines: Sequence[str] | None = None
    ) -> dict[str, np.ndarray]:
        """Return each tracker's (pictures, max_faces) READINGs of unrelated pictures."""
        pictures = iter(pictures)
        parts: dict[str, list[np.ndarray]] = {engine: [] for engine in engines or self.expressive_engines}
        while batch := list(islice(pictures, _STILLS_AT_ONCE)):
            for engine, readings in parts.items():
                readings.append(self.read(engine, batch, 1, stills=True, max_faces=max_faces))
        return {engine: np.concatenate(readings) for engine, readings in parts.items()}

    def show(self, picture: np.ndarray, max_faces: int = 1, *, running: bool = False) -> np.ndarray:
        """Return our (frames, max_faces) READINGs of a still that is shown as 0.3 s of video.

        A `running` tracker has first watched a blank picture for a second.
        """
        before = [np.full_like(picture, 110)] * FPS if running else []
        return self.read(OURS, before + [picture] * _SHOWN_FRAMES, FPS, max_faces=max_faces)[len(before) :]

    def close(self) -> None:
        if self._worker:
            self._worker.close()
