"""A stack on disk, by which a file of any length is gone through backwards in little memory."""

import tempfile
from collections.abc import Iterator
from typing import Any

import msgspec

_BATCH = 64
_MEMORY_BYTES = 2**20


class Pile[Item]:
    """Its file has no name, so not even a killed process leaves it behind."""

    def __init__(self, kind: type[Item], folder: str | None) -> None:
        self._file = tempfile.SpooledTemporaryFile(_MEMORY_BYTES, dir=folder)  # noqa: SIM115
        self._decoder: Any = msgspec.msgpack.Decoder(list[kind])  # type: ignore[valid-type]
        self._top: list[Item] = []
        self._starts: list[int] = []

    def push(self, item: Item) -> None:
        self._top.append(item)
        if len(self._top) == _BATCH:
            self._starts.append(self._file.tell())
            self._file.write(msgspec.msgpack.encode(self._top))
            self._top = []

    def drain(self) -> Iterator[Item]:
        """Yield the last item first, and give back the disk space on the way."""
        yield from reversed(self._top)
        for start in reversed(self._starts):
            self._file.seek(start)
            batch = self._decoder.decode(self._file.read())
            self._file.truncate(start)
            yield from reversed(batch)

    def close(self) -> None:
        self._file.close()
