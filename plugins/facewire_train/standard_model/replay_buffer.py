"""Making a scene costs more than learning from it, so each waits in a buffer and is drawn several times."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

_BATCHES_HELD = 8


class ReplayBuffer:
    """`make(count)` returns columns of `count` fresh samples. On average each is drawn `echo` times."""

    def __init__(self, make: Callable[[int], Sequence[Tensor]], batch: int, echo: int) -> None:
        self._make, self._batch, self._fresh_count = make, batch, max(batch // echo, 8)
        self.refill()

    def refill(self) -> None:
        batches = (self._make(self._batch) for _ in range(_BATCHES_HELD))
        self._columns: list[Tensor] = list(map(torch.cat, zip(*batches, strict=True)))

    def draw(self) -> list[Tensor]:
        order = torch.rand(len(self._columns[0]), device=self._columns[0].device).argsort()
        for column, fresh in zip(self._columns, self._make(self._fresh_count), strict=True):
            column.index_copy_(0, order[-self._fresh_count :], fresh)
        return [column.index_select(0, order[: self._batch]) for column in self._columns]
