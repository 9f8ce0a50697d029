"""Making a scene costs more than learning from it, so each waits in a pool and is drawn several times."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

_BATCHES_HELD = 8


class Pool:
    """`make(count)` returns columns of `count` fresh samples. On average each is drawn `echo` times."""

    def __init__(self, make: Callable[[int], Sequence[Tensor]], batch: int, echo: int) -> None:
        self._make, self._batch, self._fresh_count = make, batch, max(batch // echo, 8)
        self._columns = self._filled()

    def refill(self) -> None:
        for column, fresh in zip(self._columns, self._filled(), strict=True):
            column.copy_(fresh)

    def draw(self) -> list[Tensor]:
        order = torch.rand(len(self._columns[0]), device=self._columns[0].device).argsort()
        for column, fresh in zip(self._columns, self._make(self._fresh_count), strict=True):
            column[order[-self._fresh_count :]] = fresh
        return [column[order[: self._batch]] for column in self._columns]

    def _filled(self) -> list[Tensor]:
        return list(map(torch.cat, zip(*(self._make(self._batch) for _ in range(_BATCHES_HELD)), strict=True)))
