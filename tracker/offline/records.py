"""Choosing the output's format, and writing results in it."""

import errno
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import IO, Literal

import msgspec

from tracker.animation.curves import Curves, Samples, sample_of
from tracker.errors import BadInput, FacewireError
from tracker.files import is_stream
from tracker.offline.options import STANDARD_OUTPUT, Options
from tracker.offline.table import Layout, Table
from tracker.outputs.settings import OutputSettings
from tracker.results import Result
lazy from tracker.animation import gltf, livelink, vrma  # loads SciPy

Kind = Literal["lines", "table", "livelink", "gltf", "vrma", "perfect-sync"]
ANIMATIONS = "livelink", "gltf", "vrma", "perfect-sync"

_KINDS: dict[str, Kind] = {".jsonl": "lines", ".csv": "table", ".glb": "gltf", ".vrma": "vrma"}
_VARIANTS: dict[str, tuple[str, Kind]] = {"livelink": (".csv", "livelink"), "perfect-sync": (".vrma", "perfect-sync")}


class NothingToWrite(BadInput):
    """Among files that each have an output of their own, this one is skipped."""


def kind_of(output: Path | None, options: Options) -> Kind | None:
    """Standard output gets JSON lines unless `--as` says otherwise, and so does a pipe whose name does not tell."""
    kind = None
    if output:
        suffix = output.suffix.lower()
        if suffix not in _KINDS and output is not STANDARD_OUTPUT and not is_stream(output):
            raise BadInput(
                f"cannot tell the format of {output}; end its name in .jsonl or .csv, in .glb or .vrma for an "
                "animation, or give - to print"
            )
        kind = _KINDS.get(suffix, "lines")
    if options.variant:
        needed, kind = _VARIANTS[options.variant]
        if not output or (suffix in _KINDS and suffix != needed):
            raise BadInput(f"--as {options.variant} writes a {needed} file; give -o a name that ends in that")
    if kind != "table" and (options.columns or options.empty_rows or options.decimals is not None):
        raise BadInput("--columns, --decimals and --empty-rows shape a table; give -o a .csv, without --as")
    if options.rate and kind not in ANIMATIONS:
        raise BadInput("--rate resamples an animation; give -o a .glb or .vrma, or a .csv with --as livelink")
    return kind


class RecordFile:
    """Any thread may encode. One writes, to an unbuffered file or pipe. This kind has a JSON line for each frame."""

    def __init__(self, file: IO[bytes], name: object) -> None:
        self.reader_left = False  # the other end of a pipe was closed, and what follows is dropped
        self._file, self._name = file, name

    def encode(self, result: Result, source: str, time_s: float) -> bytes:
        return msgspec.json.encode({"source": source, **result.to_message()}) + b"\n"

    def write(self, data: bytes) -> None:
        self._send(data)

    def finish(self) -> None:
        pass

    def _send(self, data: bytes) -> None:
        try:
            while data and not self.reader_left:
                data = data[self._file.write(data) :]
        except OSError as error:
            if error.errno == errno.EBADF:
                raise BadInput(f"{self._name} is closed; give -o a file") from None
            if error.errno != errno.EPIPE and (error.errno, sys.platform) != (errno.EINVAL, "win32"):
                raise FacewireError(f"cannot write {self._name}: {error.strerror}; check the free space") from None
            self.reader_left = True


class TableFile(RecordFile):
    def __init__(self, file: IO[bytes], name: object, layout: Layout, options: Options) -> None:
        super().__init__(file, name)
        self._table = Table(layout, options)
        self._send(self._table.header())

    def encode(self, result: Result, source: str, time_s: float) -> bytes:
        return self._table.encode(result, source)


class AnimationFile(RecordFile):
    """Holds 269 bytes for each frame until the end, as a gap is eased towards what follows it."""

    def __init__(self, file: IO[bytes], name: object, kind: Kind, rate: float | None, settings: OutputSettings) -> None:
        super().__init__(file, name)
        self._kind, self._rate, self._settings, self._samples = kind, rate, settings, bytearray()

    def encode(self, result: Result, source: str, time_s: float) -> bytes:
        return sample_of(result, time_s)

    def write(self, data: bytes) -> None:
        self._samples += data

    def finish(self) -> None:
        writers: dict[Kind, Callable[[Curves, OutputSettings], Iterable[bytes]]] = {
            "livelink": livelink.write_livelink,
            "gltf": gltf.write_gltf,
            "vrma": vrma.write_vrma,
            "perfect-sync": vrma.write_perfect_sync,
        }
        samples = Samples(self._samples)
        if not samples.has_face:
            raise NothingToWrite(f"there is no face to animate for {self._name}; check the input with --overlay")
        rate = self._rate or (livelink.app_rate(samples.rate) if self._kind == "livelink" else samples.rate)
        for chunk in writers[self._kind](samples.resampled(rate, self._settings.ease_seconds), self._settings):
            self._send(chunk)
