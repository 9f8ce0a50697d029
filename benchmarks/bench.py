"""What every section is given: the data, the trackers, and a cache of the peers' readings."""

import hashlib
import sys
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from benchmarks.engines import LANDMARKER, MESH, OURS, PEER_VERSION, READING, Facewire, Setup, read_frame
from benchmarks.worker import Worker
from tracker.files import replacing

_CACHE_VERSION = 1
_STILLS_AT_ONCE = 50

Item = TypeVar("Item")


class Unavailable(Exception):
    """A section cannot run for want of optional data or of the peer."""


@dataclass
class Bench:
    data: Path
    extra: Path | None
    peer: Path | None  # the peer's Python
    cache: Path
    model: Path | None = None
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

    def some(self, items: Sequence[Item], share: int = 4) -> Sequence[Item]:
        """All the items, or one in `share` in a quick run."""
        return items[::share] if self.quick else items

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
            return np.array(readings, READING)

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
                np.save(scratch, np.array(readings, READING))
        return np.load(path)

    def follow(self, engine: str, frames: Sequence[np.ndarray], fps: float, smoothing: bool = True) -> np.ndarray:
        """Return the primary face's READING in each frame of a video."""
        return self.read(engine, frames, fps, smoothing=smoothing)[:, 0]

    def read_stills(self, pictures: Iterable[np.ndarray], max_faces: int = 1) -> dict[str, np.ndarray]:
        """Return each tracker's (pictures, max_faces) READINGs of unrelated pictures."""
        pictures = iter(pictures)
        parts: dict[str, list[np.ndarray]] = {engine: [] for engine in self.engines}
        while batch := list(islice(pictures, _STILLS_AT_ONCE)):
            for engine, readings in parts.items():
                readings.append(self.read(engine, batch, 1, stills=True, max_faces=max_faces))
        return {engine: np.concatenate(readings) for engine, readings in parts.items()}

    def close(self) -> None:
        if self._worker:
            self._worker.close()
