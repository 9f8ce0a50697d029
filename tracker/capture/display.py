"""Turning a decoded video frame into the picture that a player shows: cropped, with square pixels, and upright."""

import struct
from functools import partial
from typing import NamedTuple

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, VideoReformatter

from tracker.capture.frames import Pixels, is_dim, stretch_luma, turn
from tracker.limits import check_size


class _Geometry(NamedTuple):
    window: tuple[slice, slice]  # rows and columns
    size: tuple[int, int]  # of the window, once its pixels are square
    transposed: bool
    flip: int | None

    def apply(self, image: np.ndarray) -> np.ndarray:
        image = image[self.window]
        if image.shape[1::-1] != self.size:
            image = cv2.resize(image, self.size, interpolation=cv2.INTER_CUBIC)
        return turn(image, self.transposed, self.flip)


def first_plane(frame: av.VideoFrame) -> np.ndarray:
    """Return the decoder's own bytes, as (height, bytes a row with its padding) uint8."""
    plane = frame.planes[0]
    return np.frombuffer(memoryview(plane), np.uint8, plane.height * abs(plane.line_size)).reshape(plane.height, -1)


class Display:
    """Create it before anything is decoded, and show it each frame as that leaves the decoder."""

    def __init__(self, stream: av.VideoStream, name: object) -> None:
        self._decoder, self._name = stream.cctx, name
        # A container's own word on the pixels' shape overrules the codec's, which may change on the way.
        declared = stream.sample_aspect_ratio
        self._fixed_aspect = declared if declared != self._decoder.sample_aspect_ratio else None
        self._crop = struct.unpack("<4I", self._decoder.coded_side_data.get("frame_cropping", bytes(16)))
        self._layout = (0, 0, 0.0)  # width, height and pixel aspect, for which `_geometry` holds
        self._reformatters = {"gray": VideoReformatter(), "bgr24": VideoReformatter()}  # each keeps its tables

    def pixels(self, frame: av.VideoFrame) -> Pixels:
        # The decoder reads ahead of the frames that it gives out, so its aspect is theirs only from a key frame on.
        if frame.key_frame or (frame.width, frame.height) != self._layout[:2]:
            layout = frame.width, frame.height, float(self._fixed_aspect or self._decoder.sample_aspect_ratio or 1)
            if layout != self._layout:
                self._layout, self._geometry = layout, self._measure(frame, layout[2])
        return partial(self._render, frame, self._geometry)

    def _measure(self, frame: av.VideoFrame, aspect: float) -> _Geometry:
        top, bottom, left, right = self._crop
        if top + bottom >= frame.height or left + right >= frame.width:
            top = bottom = left = right = 0
        width, height = frame.width - left - right, frame.height - top - bottom
        size = round(width * max(aspect, 1)), round(height / min(aspect, 1))  # never shrunk, so no detail is lost
        check_size(*size, self._name)
        # A pixel at (x, y) is shown at (a x + c y, b x + d y).
        matrix = frame.side_data.get("DISPLAYMATRIX")
        a, b, _, c, d = struct.unpack_from("=5i", bytes(matrix)) if matrix is not None else (1, 0, 0, 0, 1)
        transposed = abs(b) + abs(c) > abs(a) + abs(d)
        across, down = (c, b) if transposed else (a, d)
        flip = {(True, True): -1, (True, False): 1, (False, True): 0}.get((across < 0, down < 0))
        return _Geometry(np.s_[top : top + height, left : left + width], size, transposed, flip)

    def _render(self, frame: av.VideoFrame, geometry: _Geometry, colour: bool) -> np.ndarray:
        return geometry.apply(self._convert(frame, "bgr24") if colour else self._grey(frame))

    def _grey(self, frame: av.VideoFrame) -> np.ndarray:
        layout = frame.format
        if not layout.name.startswith(("yuv", "nv12", "nv21")) or layout.is_big_endian or frame.planes[0].line_size < 0:
            return self._convert(frame, "gray")
        bits = layout.components[0].bits
        luma: np.ndarray = first_plane(frame).view(np.uint8 if bits == 8 else np.uint16)[:, : frame.width]
        if frame.color_range != ColorRange.JPEG and (bits > 8 or is_dim(luma)):
            return stretch_luma(luma, bits)
        return luma if bits == 8 else cv2.convertScaleAbs(luma, alpha=255 / (2**bits - 1))

    def _convert(self, frame: av.VideoFrame, layout: str) -> np.ndarray:
        converted = self._reformatters[layout].reformat(
            frame, format=layout, src_color_range=frame.color_range, dst_color_range=ColorRange.JPEG, threads=1
        )
        return converted.to_ndarray()
