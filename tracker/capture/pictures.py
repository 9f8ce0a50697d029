"""Reading picture files upright: single pictures, pages and animations."""

import logging
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageFile

from tracker.capture.frames import turn
from tracker.capture.kinds import PICTURE_SUFFIXES, is_picture, list_files
from tracker.capture.recording import Recording, Shot, file_size
from tracker.errors import BadInput
from tracker.limits import MAX_PICTURE_FILE_BYTES, check_size
from tracker.vision.image import image_of

__all__ = ["PictureFile", "is_picture", "list_pictures", "read_picture"]

log = logging.getLogger(__name__)

# By content, whatever the suffix. Some of Pillow's other readers start outside programs.
_FORMATS = ("JPEG", "PNG", "BMP", "DIB", "GIF", "PPM", "TIFF", "WEBP", "AVIF", "HEIF", "JPEG2000")
_PAGED_FORMATS = ("TIFF", "HEIF")
_DEEP_GREY_MODES = ("I", "I;16", "I;16B", "I;16L", "F")
_SUBFILE_TYPE, _IS_THUMBNAIL = 254, 1  # a TIFF tag, and its flag
_ORIENTATIONS = {
    2: (False, 1),
    3: (False, -1),
    4: (False, 0),
    5: (True, None),
    6: (True, 1),
    7: (True, -1),
    8: (True, 0),
}
_DAMAGE = (OSError, ValueError, SyntaxError, EOFError, RuntimeError, TypeError, LookupError, struct.error, cv2.error)
_UNTIMED_FRAME_MS = 100  # as in browsers

pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
Image.MAX_IMAGE_PIXELS = None  # check_size has our limit
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.")  # about metadata that nothing here reads


def list_pictures(folder: Path) -> list[Path]:
    """Return a folder's pictures in name order, without hidden files, other files and subfolders."""
    if not (found := list_files(folder, PICTURE_SUFFIXES)):
        raise BadInput(f"{folder} holds no pictures; give a folder of JPEG or PNG files, or name the files themselves")
    return found


def read_picture(path: Path, *, colour: bool = False) -> np.ndarray:
    """Return a file's first picture as uint8: (height, width) grey, or (height, width, 3) BGR with `colour`."""
    with _reading(path), _open(path) as picture:
        return np.require(_decode(picture, path, colour), requirements="W")


class PictureFile(Recording):
    """An animation is a video with its own times. Pages are stills, numbered from 0."""

    def __init__(self, path: Path) -> None:
        self._path, self._ended_early = path, False
        with _reading(path):
            self._picture = _open(path)
            # A JPEG's further pictures are previews, depth and gain maps.
            self.declared_frames = 1 if self._picture.format == "MPO" else getattr(self._picture, "n_frames", 1)
        self.stills = self.declared_frames == 1 or self._picture.format in _PAGED_FORMATS

    def __iter__(self) -> Iterator[Shot]:
        if self.declared_frames == 1:  # nearly always wanted in grey alone, which is far cheaper
            yield Shot(0, 0.0, self._only_picture)
            return
        number, time_s = 0, 0.0
        for index in range(self.declared_frames):
            try:
                with _reading(self._path):
                    self._picture.seek(index)
                    if index and getattr(self._picture, "tag_v2", {}).get(_SUBFILE_TYPE, 0) & _IS_THUMBNAIL:
                        continue
                    colour = _decode(self._picture, self._path, True)
            except BadInput:
                if not number:
                    raise
                self._ended_early = True
                return
            yield Shot(number, time_s, partial(_in_colour_or_grey, colour))
            number += 1
            if not self.stills:
                duration_ms = self._picture.info.get("duration") or _UNTIMED_FRAME_MS
                time_s, self.rate = time_s + duration_ms / 1000, 1000 / duration_ms

    def report_damage(self) -> None:
        if self._ended_early:
            log.warning("%s ended early, before its %d frames; it may be truncated", self._path, self.declared_frames)

    def close(self) -> None:
        self._picture.close()

    def _only_picture(self, colour: bool) -> np.ndarray:
        with _reading(self._path), _open(self._path) as picture:
            return _decode(picture, self._path, colour)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except BadInput:
        raise
    except _DAMAGE:
        raise BadInput(
            f"{path} is damaged or is not a kind of picture that can be read; save it again as JPEG or PNG"
        ) from None


def _open(path: Path) -> ImageFile.ImageFile:
    if file_size(path) > MAX_PICTURE_FILE_BYTES:
        raise BadInput(f"{path} is over the limit of {MAX_PICTURE_FILE_BYTES >> 20} MB for a picture; scale it down")
    return Image.open(path, formats=_FORMATS)


def _decode(picture: ImageFile.ImageFile, path: Path, colour: bool) -> np.ndarray:
    check_size(*picture.size, path)
    if not picture.tell() and picture.mode in ("RGB", "RGBA") and any(";16" in str(tile.args) for tile in picture.tile):
        # Pillow keeps only the upper byte of deep colour, which a sensor of 10 or 12 bits leaves nearly empty.
        deep = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR)
        if deep is None:
            raise OSError
        return _in_colour_or_grey(image_of(deep).picture, colour)
    pixels = _deep_grey(picture, colour) if picture.mode in _DEEP_GREY_MODES else _pixels_of(picture, colour)
    with suppress(*_DAMAGE):  # a picture outlives its metadata
        # Asked after decoding, because some formats turn themselves then, and drop the tag.
        pixels = turn(pixels, *_ORIENTATIONS.get(picture.getexif().get(ExifTags.Base.Orientation, 1), (False, None)))
    return pixels


def _pixels_of(picture: Image.Image, colour: bool) -> np.ndarray:
    """Decode a picture of 8 bits."""
    mode = "RGB" if colour else "L"
    picture.draft(mode, None)  # a grey JPEG skips the chroma planes' transforms and the colour conversion
    if picture.mode == mode == "L" and picture.format == "JPEG":
        return _decode_into_array(picture)
    pixels = np.asarray(picture if picture.mode == mode else picture.convert(mode))
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR) if colour else pixels


def _decode_into_array(grey_jpeg: Image.Image) -> np.ndarray:
    """Copying out of Pillow's own memory would take as long as the decoding."""
    pixels = np.zeros(grey_jpeg.size[::-1], np.uint8)
    grey_jpeg.im = shared = Image.frombuffer("L", grey_jpeg.size, pixels, "raw", "L", 0, 1).im
    grey_jpeg.load()
    return pixels if grey_jpeg.im is shared else np.asarray(grey_jpeg)


def _deep_grey(picture: Image.Image, colour: bool) -> np.ndarray:
    values = np.nan_to_num(np.asarray(picture), posinf=0).clip(0)
    if picture.mode == "F" or values.max() > 2**16 - 1:
        values = values * (255 / max(values.max(), 1)) + 0.5
    grey = image_of(values.astype(np.uint16)).picture
    return cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR) if colour else grey


def _in_colour_or_grey(bgr: np.ndarray, colour: bool) -> np.ndarray:
    return bgr if colour else cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY)
