"""Pictures without a face: what stands behind one, and what must not be taken for one."""

import math
import zipfile
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor

from facewire_train.faces import PICTURE_SIDE
from facewire_train.standard_model.corpus import Faces
from facewire_train.standard_model.random_draws import RandomDraws, pixel_places, resized, sample
from tracker.errors import BadInput

HAND_SIDE = 100

_SHELF_SIDE = 216


class Things(NamedTuple):
    panoramas: Tensor  # (N, 1, 512, 512) grey levels
    shelves: Tensor  # (N, 1, 216, 216) uint8
    hands: Tensor  # (N, 2, 100, 100): the skin's brightness over its mean, and how much of each pixel is hand


def load_things(data: Path, device: torch.device) -> Things:
    paths = sorted((data / "backgrounds").glob("*.jpg"))
    if not paths:
        raise BadInput(f"{data / 'backgrounds'} holds no pictures; give the data folder that holds them")
    pictures = (np.asarray(cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_GRAYSCALE)) for path in paths)
    panoramas = np.array(
        [[half] for each in pictures for half in np.hsplit(cv2.resize(each, (1024, 512)), 2)], np.float32
    )
    shelves = np.array([[picture[..., 1]] for picture in _unzipped(data / "groceries", _SHELF_SIDE)])
    hands = np.array([_cut_out(picture) for picture in _unzipped(data / "hands", HAND_SIDE)])
    return Things(*(torch.from_numpy(np.asarray(array)).to(device) for array in (panoramas, shelves, hands)))


def _unzipped(folder: Path, side: int) -> list[np.ndarray]:
    if not (folder / "pictures.zip").is_file():
        raise BadInput(f"{folder / 'pictures.zip'} is missing; give the data folder that holds {folder.name}/")
    with zipfile.ZipFile(folder / "pictures.zip") as archive:
        stored = (np.frombuffer(archive.read(name), np.uint8) for name in sorted(archive.namelist()))
        return [cv2.resize(np.asarray(cv2.imdecode(each, cv2.IMREAD_COLOR)), (side, side)) for each in stored]


def _cut_out(picture: np.ndarray) -> np.ndarray:
    """The hands are redder than the wall behind them."""
    luma, redness, _ = cv2.split(cv2.cvtColor(picture, cv2.COLOR_BGR2YCrCb))
    is_hand = cv2.threshold(redness, 0, 1, cv2.THRESH_OTSU)[1].astype(np.float32)
    inside = (3 * cv2.GaussianBlur(is_hand, (0, 0), 1.2) - 1.5).clip(0, 1)
    return np.array([luma / np.average(luma, weights=is_hand + 1e-6), inside], np.float32)


def clutter(things: Things, faces: Faces, count: int) -> Tensor:
    """Make `count` or a few more uint8 pictures like a face's crop, in which no face fills the picture."""
    panoramas, device = things.panoramas, things.panoramas.device
    places = pixel_places(PICTURE_SIDE, device) - PICTURE_SIDE / 2 * (1 + 1j)
    draws = RandomDraws(len(panoramas), device)

    def scenery() -> Tensor:
        stretched = places + places.conj() * draws.in_disc(0.2)
        centre = torch.complex(draws.uniform(0, 512), draws.uniform(110, 400))
        turn = torch.where(draws.happens(0.5) > 0, draws.direction(), 1)
        seen = sample(panoramas, centre + stretched * turn * draws.log_uniform(0.12, 1.6))
        return torch.lerp(seen, 255 - seen, draws.happens(0.2))

    def shelves() -> Tensor:
        pictures = things.shelves[torch.randint(len(things.shelves), (draws.count,), device=device)]
        turn = torch.where(draws.happens(0.3) > 0, draws.direction(), 1)
        return sample(
            pictures, _SHELF_SIDE / 2 * (1 + 1j) + draws.in_disc(60) + places * turn * draws.log_uniform(0.3, 1.3)
        )

    def hand() -> Tensor:
        hands = things.hands[torch.randint(len(things.hands), (draws.count,), device=device)]
        seen = sample(hands, 50 + 50j + draws.in_disc(15) + places * draws.direction() * draws.uniform(0.3, 0.6))
        return torch.lerp(scenery(), seen[:, :1] * draws.uniform(60, 200), seen[:, 1:])

    def face_parts() -> Tensor:
        # Enlarged, or upside down and off to one side: skin, hair and shadows without a face to follow.
        pictures = faces.pictures[draws.choose(faces.priority)]
        enlarged = 80 + 80j + draws.in_disc(65) + places * draws.direction() * draws.uniform(0.15, 0.42)
        upturned = 80 + 80j + draws.in_disc(40) - places * (1j * draws.normal(0.3)).exp() * draws.uniform(0.5, 1.1)
        return sample(pictures, torch.where(draws.happens(0.75) > 0, enlarged, upturned))

    def pile() -> Tensor:
        picture = torch.lerp(scenery(), face_parts(), draws.happens(0.3))
        for size in (90, 70, 50, 40, 30, 22, 18, 14, 10):
            local = (places - draws.in_disc(80)) * draws.direction() / (size * draws.uniform(0.4, 1.2))
            inside = 1 - (local.real**2 + (local.imag * draws.log_uniform(1, 4)) ** 2).sqrt()
            shade = draws.uniform(0, 255) * (1 + local.real * draws.normal(0.25)) + 0.3 * (picture - 128)
            picture = torch.lerp(picture, shade, (inside * draws.log_uniform(2, 40)).clamp(0, 1) * draws.happens(0.7))
        return picture

    def mixture() -> Tensor:
        mask = resized(draws.clouds(4, 20) * draws.log_uniform(2, 30), PICTURE_SIDE).sigmoid()
        return torch.lerp(scenery(), face_parts(), mask)

    makers = scenery, face_parts, shelves, pile, scenery, mixture, shelves, hand
    batches = range(math.ceil(count / len(panoramas)))
    return torch.cat([makers[batch % len(makers)]().clamp(0, 255).byte() for batch in batches])
