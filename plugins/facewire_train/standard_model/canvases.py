"""Cutting a batch's windows with the tracker's own kernels. No gradient passes through them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from facewire_train.standard_model.layers import Convolution
from tracker.kernels.compiled import kernel
from tracker.kernels.networks import ONE
from tracker.vision.fit import cascade_model as table
from tracker.vision.fit.windows import CANVAS_SIZE, cut_window, halve


@dataclass(frozen=True)
class Windows:
    """Windows of one size. With convolutions they share one encoder; without, each has a dense layer of its own."""

    anchors: Sequence[Sequence[int]]  # for each window, the points at whose mean it is centred
    level: int  # 0 is the canvas, 1 the canvas at half size
    size: tuple[int, int]  # height, width
    units: int
    convolutions: Sequence[Convolution] = ()
    margin: int = 0  # left out of the mean and the contrast
    flipped: Sequence[int] = ()  # windows that are seen mirrored

    @cached_property
    def layouts(self) -> np.ndarray:
        """Their rows in the tracker's table of windows, up to the encoder, which cutting does not read."""
        rows = np.zeros((len(self.anchors), table.ENCODER), np.int64)
        rows[:, [table.LEVEL, table.ROWS, table.COLUMNS, table.MARGIN]] = self.level, *self.size, self.margin
        rows[list(self.flipped), table.FLIP] = True
        return rows


class Canvases:
    def __init__(self, pictures: Tensor) -> None:
        """`pictures` are (N, 1, CANVAS_SIDE, CANVAS_SIDE), in units of GREY_UNIT."""
        self._canvases = np.empty((len(pictures), 2 * CANVAS_SIZE), np.float32)
        _fill(self._canvases, pictures.flatten(1).cpu().numpy())

    def cut(self, plan: Windows, centres: Tensor) -> Tensor:
        """Return (N, windows, height, width) around (N, windows, 2) canvas pixels from the middle."""
        windows = torch.empty(*centres.shape[:2], *plan.size)
        _cut(self._canvases, torch.view_as_complex(centres.cpu()).numpy(), plan.layouts, windows.flatten(2).numpy())
        return windows.to(centres.device)


@kernel
def _fill(canvases: np.ndarray, pictures: np.ndarray) -> None:
    for row in range(len(canvases)):
        canvas, picture = canvases[row], pictures[row]
        for pixel in range(len(picture)):
            canvas[pixel] = picture[pixel]
        canvas[len(picture) * 5 // 4 : CANVAS_SIZE] = 0  # a window at the edge reads a little past it
        halve(canvas)


@kernel
def _cut(canvases: np.ndarray, centres: np.ndarray, layouts: np.ndarray, windows: np.ndarray) -> None:
    window = np.empty(CANVAS_SIZE, np.int16)
    for row in range(len(canvases)):
        for index in range(len(layouts)):
            cut_window(canvases[row], complex(centres[row, index]), layouts[index], window)
            values = windows[row, index]
            for pixel in range(len(values)):
                values[pixel] = window[pixel] * np.float32(1 / ONE)
