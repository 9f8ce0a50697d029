"""Reading picture files and listing folders of them."""

import stat
from pathlib import Path

import cv2
import numpy as np

from tracker.errors import BadInput
from tracker.limits import MAX_PICTURE_FILE_BYTES, SIZE_LIMIT, check_size

# HEIC cannot be decoded, but a phone's photos must not be passed over in silence.
PICTURE_SUFFIXES = frozenset(
    f".{name}"
    for name in "avif bmp dib heic heif jfif jp2 jpe jpeg jpg pam pbm pgm png pnm ppm tif tiff webp".split()  # noqa: SIM905
)


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in PICTURE_SUFFIXES


def list_pictures(folder: Path) -> list[Path]:
    """Return a folder's pictures in name order, without hidden files, other files and subfolders."""
    try:
        found = [path for path in folder.iterdir() if is_picture(path) and path.name[0] != "." and not path.is_dir()]
    except OSError as error:
        raise BadInput(f"cannot list {folder}: {error.strerror}; check the path") from None
    if not found:
        raise BadInput(f"{folder} holds no pictures; give a folder of JPEG or PNG files, or name the files themselves")
    return sorted(found, key=lambda path: path.name)


def file_size(path: Path) -> int:
    """Return the size of a file that can be read and holds something, or raise `BadInput`."""
    try:
        found = path.stat()
        if not stat.S_ISREG(found.st_mode):  # opening a pipe could wait for ever
            raise BadInput(f"{path} is not a regular file; give a video or a picture")
        path.open("rb").close()
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}; check the path and its permissions") from None
    if not found.st_size:
        raise BadInput(f"{path} is empty; copy or record it again")
    return found.st_size


def read_picture(path: Path, *, colour: bool = False) -> np.ndarray:
    """Return uint8 pixels, upright by the EXIF tag: (height, width) grey, or (height, width, 3) BGR with `colour`."""
    if file_size(path) > MAX_PICTURE_FILE_BYTES:
        raise BadInput(f"{path} is over the limit of {MAX_PICTURE_FILE_BYTES >> 20} MB for a picture; scale it down")
    flags = cv2.IMREAD_ANYDEPTH | (cv2.IMREAD_ANYCOLOR if colour else cv2.IMREAD_GRAYSCALE)
    try:
        picture = cv2.imdecode(np.fromfile(path, np.uint8), flags)
    except cv2.error as error:
        if "CV_IO_MAX_IMAGE" in str(error):
            raise BadInput(f"{path} is over {SIZE_LIMIT}; scale it down") from None
        picture = None
    if picture is None:
        raise BadInput(f"{path} is damaged or is not a kind of picture that can be read; save it again as JPEG or PNG")
    check_size(picture.shape[1], picture.shape[0], path)
    if picture.dtype != np.uint8:
        picture = _to_eight_bits(picture)
    return cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR) if colour and picture.ndim == 2 else picture


def _to_eight_bits(picture: np.ndarray) -> np.ndarray:
    # Sensors store 10 or 12 bits in a 16-bit file, so the brightest pixel tells the depth.
    picture = np.nan_to_num(picture, copy=False, posinf=0).clip(0)
    peak = float(picture.max())
    white = max(peak, 1.0) if picture.dtype.kind == "f" else 2 ** max(int(peak).bit_length(), 8) - 1
    return cv2.convertScaleAbs(picture.astype(np.float32), alpha=255 / white)
