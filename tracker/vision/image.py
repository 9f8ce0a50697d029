"""Any frame that a caller may give, as the one kind of array that the kernels are compiled for."""

from functools import lru_cache
from typing import Any

import msgspec
import numpy as np

from tracker.errors import BadInput
from tracker.limits import check_size
lazy from tracker.kernels.lanes import WIDTH  # loads the compiler

_METERED = 32  # places along the longer side
_BRIGHT, _MOST_GAIN = 100, 12.0  # a picture with no place up to that grey level is brightened
_HALF_PIXEL = 0.5 + 0.5j
_BYTE = np.dtype(np.uint8)


class Image(msgspec.Struct, eq=False, gc=False):
    """Places and lengths are those of the full picture, even if `pixels` is a smaller copy."""

    pixels: np.ndarray  # (rows, columns, 1 for grey, 2 for YUYV or 3 for BGR) uint8, contiguous; may be the caller's
    width: int
    height: int
    gain: float = 1.0  # the networks see the pixels times this
    shrink: int = 1  # each of `pixels` stands for a square of so many a side

    @property
    def picture(self) -> np.ndarray:
        """(rows, columns) grey, or (rows, columns, 3) BGR."""
        return self.pixels if self.pixels.shape[2] == 3 else self.pixels[..., 0]

    def inward(self, centre: complex, step: complex) -> tuple[complex, complex]:
        """Return where a place of the full picture lies in `pixels`."""
        return (centre + _HALF_PIXEL) / self.shrink - _HALF_PIXEL, step / self.shrink

    def outward(self, centre: Any, step: complex) -> tuple[Any, complex]:
        """Undo `inward`, for one centre or an array of them."""
        return centre * self.shrink + _HALF_PIXEL * (self.shrink - 1), step * self.shrink

    def cell_side(self, cells: int) -> int:
        return max(1, max(self.width, self.height) // cells)

    def glance(self, cells: int) -> np.ndarray:
        """Return a grid of single grey or green pixels, about `cells` along the longer side."""
        gap = self.cell_side(cells)
        grey = self.pixels[..., self.pixels.shape[2] // 3]
        if not gap % self.shrink:
            return grey[:: gap // self.shrink, :: gap // self.shrink]
        rows, columns = (np.arange(0, side, gap) // self.shrink for side in (self.height, self.width))
        return grey[rows].take(columns, 1)

    def needed_gain(self) -> float:
        """In near darkness a face's contrast is under the floor that keeps the networks from seeing noise."""
        return min(max(_BRIGHT / (int(self.glance(_METERED).max()) + 1), 1.0), _MOST_GAIN)


def image_of(frame: np.ndarray) -> Image:
    """Wrap a grey, BGR or BGRA array of 8 or 16 bits. Contiguous 8-bit grey and BGR are not copied."""
    if not isinstance(frame, np.ndarray):
        raise BadInput(f"a frame must be a grey, BGR or BGRA array, not {type(frame).__name__}")
    width, height, is_usual = _layout_of(frame.shape)
    pixels = frame if is_usual and frame.dtype is _BYTE else _converted(frame)
    return Image(np.ascontiguousarray(pixels), width, height)


@lru_cache(maxsize=16)
def _layout_of(shape: tuple[int, ...]) -> tuple[int, int, bool]:
    """Check a frame's shape. Returns its width and height, and whether the kernels take it as it is."""
    if len(shape) != 2 and shape[2:] not in ((3,), (1,), (4,)):
        raise BadInput(f"a frame must be a grey, BGR or BGRA array, not an array of shape {shape}")
    height, width = shape[:2]
    if not (height and width):
        raise BadInput(f"a frame of {width} x {height} is empty")
    check_size(width, height, "a frame")
    return width, height, shape[2:] == (3,) and width >= WIDTH


def _converted(frame: np.ndarray) -> np.ndarray:
    frame = frame[..., None] if frame.ndim == 2 else frame[..., :3]
    if frame.dtype != _BYTE:
        if frame.dtype != np.uint16:
            raise BadInput(f"a frame must hold uint8 or uint16, not {frame.dtype}; {_remedy(frame)}")
        # Infrared cameras fill only 10 or 12 of the bits.
        frame = (frame >> max(0, int(frame.max()).bit_length() - 8)).astype(np.uint8)
    if frame.shape[1] < WIDTH and frame.shape[2] == 3:
        return frame[..., 1:2]  # too narrow for the kernels' colour rows, and for a face
    return frame


def _remedy(frame: np.ndarray) -> str:
    # Resizing leaves some values a little over 1.
    if frame.dtype.kind in "fb" and not (frame > 2).any():
        return "its values run from 0 to 1, so convert it with (frame * 255).clip(0, 255).astype('uint8')"
    return "bring its values into 0 to 255, and convert it with astype('uint8')"
