"""Real heads from every side, for the proposer and the verifier. The crops have few profiles, and no whole head."""

import zipfile
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor

from facewire_train.faces import PICTURE_SIDE
from tracker.errors import BadInput
from tracker.model.file import Section
from tracker.vision.fit.patch_fitter import PatchFitter
from tracker.vision.fit.readings import expected_error
from tracker.vision.fit.records import Fit, Place
from tracker.vision.image import image_of

_CROP_STEP = 1.35  # crop pixels in a canvas pixel; it leaves room for the ear of a profile
_PEOPLE = ("person01", "person02", "person03", "person04")  # the others are kept for measuring
_STARTS = [Place(complex(x, y), 1.5 + 0j) for x in range(80, 320, 32) for y in range(90, 220, 32)]
_SURE_ERROR, _SAME_PLACE = 0.045, 0.1  # of the eye distance; face widths
_MIDDLE = (PICTURE_SIDE - 1) / 2 * (1 + 1j)


class Heads(NamedTuple):
    """Model-labelled, by the fitter that was just trained."""

    photos: list[tuple[np.ndarray, Place]]  # grey, each with the place of its face
    pictures: Tensor  # (N, 1, 160, 160) uint8 crops, as in `Faces`
    places: Tensor  # (N, 70) complex pixels in those
    parts: Tensor  # (M, 1, 160, 160) uint8 crops of hair, ears and necks, in which a face is too large for the proposer


def find_heads(data: Path, cascade: Section, count: int, device: torch.device, seed: int) -> Heads:
    """Label up to `count` photos of the Head Pose Image Database. Those that leave the fitter in doubt are left out."""
    path, fitter, rng = data / "pointing" / "pictures.zip", PatchFitter(cascade), np.random.default_rng(seed)
    if not path.is_file():
        raise BadInput(f"{path} is missing; give the data folder that holds pointing/")
    photos, pictures, places, parts = [], [], [], []
    with zipfile.ZipFile(path) as archive:
        for name in rng.permutation(sorted(name for name in archive.namelist() if name.startswith(_PEOPLE)))[:count]:
            photo = np.asarray(cv2.imdecode(np.frombuffer(archive.read(name), np.uint8), cv2.IMREAD_GRAYSCALE))
            if fit := _sure_fit(fitter, photo):
                centre, zoom = fit.place.centre, _CROP_STEP / fit.place.scale
                photos.append((photo, fit.place))
                pictures.append(_crop(photo, centre, zoom))
                places.append((fit.points - centre) * zoom + _MIDDLE)
                aside = complex(*rng.normal(0, 0.6, 2)) * fit.place.width
                parts.append(_crop(photo, centre + aside, zoom * rng.uniform(0.7, 1.3)))
    crops = (np.array(each, np.uint8).reshape(-1, 1, PICTURE_SIDE, PICTURE_SIDE) for each in (pictures, parts))
    whole, partial = (torch.from_numpy(each).to(device) for each in crops)
    points = np.array(places, np.complex64).reshape(-1, fitter.point_count)
    return Heads(photos, whole, torch.from_numpy(points).to(device), partial)


def _sure_fit(fitter: PatchFitter, photo: np.ndarray) -> Fit | None:
    """Return the best fit from starts all over the photo, if it is exact and another start ends there too."""
    image = image_of(photo)
    fits = [fit for start in _STARTS if (fit := fitter.home_in(image, start)).confidence > 0.8]
    fits.sort(key=lambda fit: expected_error(fit.readings))
    if len(fits) < 2 or abs(fits[0].place.centre - fits[1].place.centre) > _SAME_PLACE * fits[0].place.width:
        return None
    fit = fitter.settle(image, fits[0].place)
    return fit if fit.confidence > 0.8 and expected_error(fit.readings) < _SURE_ERROR else None


def _crop(photo: np.ndarray, centre: complex, zoom: float) -> np.ndarray:
    shift = _MIDDLE - centre * zoom
    move = np.array([[zoom, 0, shift.real], [0, zoom, shift.imag]])
    return cv2.warpAffine(photo, move, (PICTURE_SIDE, PICTURE_SIDE), borderMode=cv2.BORDER_REPLICATE)


def with_heads(priority: Tensor, heads: Heads, share: float) -> Tensor:
    """Extend the faces' `priority`, so that the heads, which follow them, get that share of the draws."""
    each = share / (1 - share) / max(len(heads.pictures), 1)
    return torch.cat([priority / priority.sum(), priority.new_full((len(heads.pictures),), each)])
