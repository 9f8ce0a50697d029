"""What neither the photos nor the renderer give: real shut eyes in a wink, glasses, masks and hands."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from facewire_train.faces import PICTURE_SIDE
from facewire_train.rendering.sitters import EYES
from facewire_train.standard_model.clutter import HAND_SIDE
from facewire_train.standard_model.corpus import BLINKS, Faces
from facewire_train.standard_model.random_draws import RandomDraws, pixel_places, resized, sample
from tracker import scheme

_BATCH = 256
_UNDER_A_MASK = [*range(3, 14), 33, 51, 57]


def retouched(faces: Faces, donors: Faces, hands: Tensor, count: int) -> Faces:
    """Return `count` altered copies of `faces`. Eyes are taken from `donors`; `hands` are those of `Things`."""
    swap_eyes, hold_up_hand = partial(_swap_eyes, donors=donors), partial(_hold_up_hand, hands=hands)
    recipes: tuple[tuple[Callable[[Faces], Faces], ...], ...] = (
        (swap_eyes,),
        (hold_up_hand,),
        (swap_eyes, _draw_glasses),
        (_draw_mask,),
        (swap_eyes,),
        (_draw_glasses,),
        (hold_up_hand,),
    )
    draws, made = RandomDraws(min(_BATCH, -(-count // len(recipes))), faces.points.device), []
    for index in range(-(-count // draws.count)):
        recipe = recipes[index % len(recipes)]
        is_at_eyes = swap_eyes in recipe or _draw_glasses in recipe
        batch = faces[draws.choose(faces.priority * (faces.angles[:, :2].abs().amax(1) < (0.6 if is_at_eyes else 1.1)))]
        batch = replace(batch, pictures=batch.pictures.float())
        for alter in recipe:
            batch = alter(batch)
        made.append(replace(batch, pictures=batch.pictures.round().clamp(0, 255).byte()))
    return Faces.joined(made)[:count]


def _behind(faces: Faces, thing: Tensor, share: Tensor, draws: RandomDraws) -> Faces:
    """Put a `thing` before the faces, with its shadow. Both it and its `share` of each pixel are like the pictures."""
    shaded = faces.pictures * (1 - draws.uniform(0, 0.6) * _blurred(share))
    covered = sample(share, faces.places[:, None, None])[:, 0, 0]
    return replace(faces, pictures=torch.lerp(shaded, thing, share), covered=covered)


def _hold_up_hand(faces: Faces, hands: Tensor) -> Faces:
    draws, places = RandomDraws(len(faces), faces.points.device), faces.places[..., None, None, None]
    aim = torch.where(draws.happens(0.6) > 0, places[:, 62] + draws.in_disc(30), places[:, 28] + draws.in_disc(65))
    turn = (1j * draws.normal(0.9)).exp() * draws.uniform(0.3, 0.55)
    within = (pixel_places(PICTURE_SIDE, draws.device) - aim) * turn + HAND_SIDE * (0.5 + 0.5j)
    within = torch.view_as_complex(torch.view_as_real(within).clamp(0, HAND_SIDE - 1))  # the arm goes on
    hand = sample(hands[torch.randint(len(hands), (len(faces),), device=draws.device)], within)
    skin = sample(faces.pictures, faces.places[:, None, None, 28:36]).mean(3, keepdim=True)
    return _behind(
        faces, hand[:, :1] ** draws.uniform(0.4, 1.2) * skin * draws.log_uniform(0.75, 1.5), hand[:, 1:], draws
    )


def _draw_mask(faces: Faces) -> Faces:
    draws, places = RandomDraws(len(faces), faces.points.device), faces.places
    down = (places[:, 8] - places[:, 27]).view(-1, 1, 1, 1)
    # It is worn anywhere from the bridge of the nose to under it.
    top = places[:, 27].view(-1, 1, 1, 1) + down * draws.uniform(0.03, 0.33)
    sides = torch.lerp(places[:, [1, 15]], places[:, [3, 13]], draws.uniform(0, 0.8)[:, 0, 0].to(places.dtype))
    corners = torch.cat([places[:, _UNDER_A_MASK], sides, top[:, 0, 0]], 1)
    middle = corners.mean(1, keepdim=True)
    corners = middle + (corners - middle) * draws.uniform(1, 1.12)[:, 0, 0]
    outlines = np.zeros((len(faces), PICTURE_SIDE, PICTURE_SIDE), np.uint8)
    for outline, points in zip(outlines, torch.view_as_real(corners).cpu().numpy(), strict=True):
        cv2.fillConvexPoly(outline, cv2.convexHull(points.round().astype(np.int32)), 255)
    share = (
        functional.avg_pool2d(torch.from_numpy(outlines).to(places.device)[:, None] / 255, 7, 1, 3) * 4 - 1.5
    ).clamp(0, 1)
    local = (pixel_places(PICTURE_SIDE, draws.device) - top) / down
    along = local.real + draws.normal(0.4) * local.imag**2 + 0.025 * draws.clouds(5, PICTURE_SIDE)
    pleats = (along * draws.uniform(2, 7) + draws.uniform()).remainder(1) ** draws.log_uniform(1, 8) * draws.normal(
        0.25
    )
    pattern = draws.clouds(24, PICTURE_SIDE) * draws.uniform() ** 5 + 0.12 * draws.clouds(6, PICTURE_SIDE)
    cloth = draws.uniform(10, 250) * (pleats + pattern - draws.uniform(0, 0.5) * (local - 0.25).abs()).exp()
    return _behind(faces, cloth, share, draws)


def _swap_eyes(faces: Faces, donors: Faces) -> Faces:
    """Give each eye, on its own, a chance of being replaced by a stranger's: mostly a shut one, in the local light."""
    draws = RandomDraws(len(faces), faces.points.device)
    grid = pixel_places(PICTURE_SIDE, draws.device)
    pictures, points = faces.pictures, faces.points.clone()
    weights, certainty = faces.weights.clone(), faces.certainty.clone()
    for eye, pupil, blink in zip(EYES, (scheme.RIGHT_PUPIL, scheme.LEFT_PUPIL), BLINKS, strict=True):
        shut = donors.weights[:, blink]
        # Open eyes are pasted too, so that the seam gives nothing away.
        usable = donors.priority * (donors.angles[:, 0].abs() < 0.35) * (1 + 25 * (shut > 0.93)) * (shut - 0.6).abs()
        donor = donors[draws.choose(usable)]
        swapped = draws.happens(0.6)
        (centre, half), (donor_centre, donor_half) = (_eye_frame(owner.places, eye) for owner in (faces, donor))
        local = (grid - centre) / half
        pasted = sample(donor.pictures, donor_centre + donor_half * local) + 8
        radius = (
            (local.real / draws.uniform(1.3, 1.7)) ** 2 + ((local.imag + 0.1) / draws.uniform(0.8, 1.1)) ** 2
        ).sqrt()
        ring = (-(((radius - 0.95) / 0.15) ** 2)).exp()
        nearby = [_blurred(ring * picture) + 1e-3 for picture in (pictures + 8, pasted)]
        mask = ((1.1 - radius) / 0.4).clamp(0, 1) * swapped
        pictures = torch.lerp(pictures, pasted * (nearby[0] / nearby[1]).clamp(0.1, 10) - 8, mask)
        moved, chosen = [*eye, pupil], swapped.view(-1, 1)
        places = (centre + half * (donor.places[:, None, None, moved] - donor_centre) / donor_half)[:, 0, 0]
        points[:, moved, :2] = torch.lerp(points[:, moved, :2], torch.view_as_real(places), chosen[..., None])
        own = slice(blink, blink + 7)  # the seven weights of one eye follow each other
        weights[:, own] = torch.lerp(weights[:, own], donor.weights[:, own], chosen)
        certainty[:, own] = torch.lerp(certainty[:, own], donor.certainty[:, own], chosen)
    return replace(faces, pictures=pictures, points=points, weights=weights, certainty=certainty)


def _eye_frame(places: Tensor, eye: np.ndarray) -> tuple[Tensor, Tensor]:
    """Return an eye's middle, and the way from there to its corner on the right, as (N, 1, 1, 1) complex."""
    left, right = places[:, eye[0], None, None, None], places[:, eye[3], None, None, None]
    return (left + right) / 2, (right - left) / 2


def _blurred(pictures: Tensor) -> Tensor:
    small = functional.avg_pool2d(pictures, 4)
    return resized(functional.avg_pool2d(functional.avg_pool2d(small, 5, 1, 2), 3, 1, 1), PICTURE_SIDE)


def _draw_glasses(faces: Faces) -> Faces:
    draws = RandomDraws(len(faces), faces.points.device)
    right, left = (_eye_frame(faces.places, eye)[0] for eye in EYES)
    half = (left - right) / 2
    ahead = torch.complex(*(faces.angles[:, axis].sin().view(-1, 1, 1, 1) * 14 for axis in (0, 1)))
    local = (pixel_places(PICTURE_SIDE, draws.device) - (left + right) / 2 - ahead) / half - 1j * draws.uniform(
        -0.05, 0.4
    )
    across, power = local.real.abs() - 1.05, draws.uniform(2, 5)
    width, height = draws.uniform(0.72, 0.9), draws.uniform(0.38, 0.8)
    radius = ((across / width).abs() ** power + (local.imag / height).abs() ** power) ** (1 / power)
    bars = (local.imag + 0.35 * height).abs() + 9 * ((radius < 1) | (across > 1.25))
    distance = torch.minimum((radius - 1).abs() * height, bars)
    frame = ((draws.log_uniform(0.015, 0.11) - distance) * 30 + 0.5).clamp(0, 1) * draws.uniform(0.6, 1)
    glare = (draws.clouds(14, PICTURE_SIDE) - draws.uniform(0.3, 2)).clamp(0, 0.5) * draws.uniform(0, 1.6)
    behind = torch.lerp(
        faces.pictures * draws.uniform(0.6, 1.05), draws.uniform(150, 255), glare + draws.uniform(0, 0.2) ** 1.3
    )
    pictures = torch.lerp(faces.pictures, behind, ((1 - radius) * 20).clamp(0, 1))
    return replace(faces, pictures=torch.lerp(pictures, draws.uniform() ** 3 * 230, frame))
