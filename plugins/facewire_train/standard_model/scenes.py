"""Training canvases: a face from a perturbed start, set among clutter and seen through a poor camera."""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from facewire_train.faces import PICTURE_SIDE
from facewire_train.standard_model.random_draws import RandomDraws, resized, sample
from tracker.kernels.sampling import BLACK_OFFSET, GREY_UNIT, TONE_GAIN
from tracker.vision.fit.cascade import CANVAS_SIDE, FACE_WIDTH, TURN_ALLOWANCE

_COARSE = CANVAS_SIDE // 4  # masks and light are computed at this size
_MIDDLE = (PICTURE_SIDE - 1) / 2 * (1 + 1j)


class Scenes(NamedTuple):
    canvases: Tensor  # (N, 1, CANVAS_SIDE, CANVAS_SIDE) in units of GREY_UNIT
    points: Tensor  # (N, points) complex: the truth, in canvas pixels from the centre
    centres: Tensor  # (N, 1) complex: the canvas's place in the picture
    steps: Tensor
    covered: Tensor  # (N, points) 1 for a point behind something that was put before the face


def place_of(mean: Tensor, shapes: Tensor) -> tuple[Tensor, Tensor]:
    """Return the (N, 1, 1, 1) shifts and factors that lay a centred complex `mean` on (N, points) `shapes`."""
    norm = mean.abs().square().sum()
    factors = (shapes * mean.conj()).sum(1) / norm
    squeezes = ((shapes * mean).sum(1) - factors * mean.square().sum()) / norm
    factors = factors * (1 + TURN_ALLOWANCE * (squeezes / factors).abs().square()).sqrt()
    return shapes.mean(1).view(-1, 1, 1, 1), factors.view(-1, 1, 1, 1)


def toned(canvases: Tensor) -> Tensor:
    """The tones that the proposer and the verifier see, as `tracker.kernels.sampling.toned` makes them."""
    return (canvases + BLACK_OFFSET).sqrt_().sqrt_().mul_(TONE_GAIN)


def compose(
    pictures: Tensor,
    places: Tensor,
    mean: Tensor,
    backdrops: Tensor,
    shift: Tensor,
    turn: Tensor,
    hardship: Tensor,
    side: int = CANVAS_SIDE,
) -> Scenes:
    """Make one canvas of each picture. Whole canvases are changed in place, as memory limits the speed.

    Args:
        pictures, backdrops: (N, 1, 160, 160) crops, or the same shrunk.
        places: (N, points) complex pixels in the crops at full size.
        mean: (points,) the centred complex mean shape, in canvas pixels.
        shift, turn: (N, 1, 1, 1) complex errors of the start: in face widths, and as the logarithm of a factor.
        hardship: (N, 1, 1, 1) from 0, a good photo, to 1, where each kind of trouble is common.
        side: Pixels across the canvas. Fewer give the same view, shrunk.
    """
    draws = RandomDraws(len(pictures), pictures.device)
    centre, size = place_of(mean, places)
    step, start, squeeze = size * turn.exp(), centre + size * shift * FACE_WIDTH, draws.in_disc(0.025)

    def origins_of(count: int) -> Tensor:
        offsets = (torch.arange(count, device=draws.device) - (count - 1) / 2) * (CANVAS_SIDE / count)
        return (start + step * (1 + squeeze) * offsets) + 1j * step * (1 - squeeze) * offsets[:, None]

    squeezed = (places[:, None, None] - start) / step
    true = (squeezed - squeeze * squeezed.conj()) / (1 - squeeze.abs().square())

    low, high, cropped = _frame_edges(draws, hardship)
    unbounded = [origins_of(count) for count in (side, _COARSE)]
    origins, coarse = (_clamped(each, low, high) for each in unbounded)
    face, spin = sample(pictures, origins, PICTURE_SIDE), draws.direction() * draws.uniform(0.4, 1)
    backdrop = sample(backdrops, origins.mul_(spin).add_(_MIDDLE * (1 - spin)), PICTURE_SIDE)
    on_face = (coarse - centre) / (size * FACE_WIDTH)  # face widths from its centre, upright

    # The crops are tight, so their edges would give the answer away: end each at a soft, random outline.
    beyond = (on_face - draws.in_disc(0.08)).abs() - draws.uniform(0.6, 0.85) + 0.06 * draws.clouds(6, _COARSE)
    outside = beyond * draws.log_uniform(5, 50) + 0.3 - 99 * cropped
    backlit = draws.happens(0.1 * hardship)
    hindered = draws.happens(0.42 * hardship).flatten() > 0
    skin = _skin(face[hindered], on_face[hindered]) * (1 - 0.7 * backlit[hindered])
    face *= draws.log_uniform(0.05, 0.5) ** backlit
    backdrop.mul_(torch.where(backlit > 0, 0.5, draws.log_uniform(0.3, 1.5))).add_(backlit * draws.uniform(140, 260))
    scene = face.lerp_(backdrop, resized(outside, side).clamp_(0, 1))

    thing, share = _obstacle(backdrop[hindered], on_face[hindered], skin)
    scene[hindered], covered = torch.lerp(scene[hindered], thing, share), torch.zeros_like(true.real)
    covered[hindered] = sample(share, true[hindered] + (CANVAS_SIDE - 1) / 2 * (1 + 1j), CANVAS_SIDE)
    scene = _light(scene, on_face, draws, hardship).add_(backlit * draws.uniform(0, 50))

    # Past the frame's edge the tracker repeats its last pixels, but a padded picture has bars of its own.
    past_edge, shade = (unbounded[1] - coarse).abs() * draws.happens(0.35), draws.happens(0.25) * draws.uniform(0, 255)
    barred = past_edge.flatten(1).any(1)
    scene[barred] = torch.where(resized(past_edge[barred], side) > 1, shade[barred], scene[barred])
    canvases = _photograph(scene, draws, hardship).div_(GREY_UNIT)
    return Scenes(canvases, true[:, 0, 0], start[:, 0, 0], step[:, 0, 0], covered[:, 0, 0])


def _frame_edges(draws: RandomDraws, hardship: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Where the frame ends, in the crop's pixels: mostly far off, sometimes at the crop's edge or across the face."""
    cropped = draws.happens(0.08)

    def margin() -> Tensor:
        margins = [draws.happens(0.03 * hardship + 0.008) * (999 + draws.uniform(0, 70)) - 999 for _ in "xy"]
        return torch.stack(margins, -1) * (1 - cropped[..., None])

    return margin(), PICTURE_SIDE - 1 - margin(), cropped


def _clamped(places: Tensor, low: Tensor, high: Tensor) -> Tensor:
    """The bounds are (N, 1, 1, 1, 2). They are repeated along a row, as PyTorch is slow over a last axis of two."""
    low, high = (bound[..., 0, :].repeat(1, 1, 1, places.shape[-1]) for bound in (low, high))
    return places.view(torch.float32).clamp(low, high).view(torch.complex64)


def _skin(faces: Tensor, on_face: Tensor) -> Tensor:
    inner = (on_face.abs() < 0.3).float()
    return (resized(faces, _COARSE) * inner).sum((2, 3), keepdim=True) / (inner.sum((2, 3), keepdim=True) + 1)


def _obstacle(backdrop: Tensor, on_face: Tensor, skin: Tensor) -> tuple[Tensor, Tensor]:
    """Return a microphone or some other thing, and its share of each pixel. It is most often at the mouth."""
    draws = RandomDraws(len(backdrop), backdrop.device)
    middle = draws.in_disc(0.5) * (1 - 0.5 * (low := draws.happens(0.5))) + 0.35j * low
    local = (on_face - middle) * draws.direction()
    radius, length, power = draws.uniform(0.09, 0.42), draws.log_uniform(1, 3), draws.uniform(2, 6)
    is_ball = draws.happens(0.35)
    length, power = length ** (1 - is_ball), power + is_ball * (2 - power)
    reach = ((local.real / length).abs() ** power + local.imag.abs() ** power) ** (1 / power)
    inside = (radius - reach + 0.025 * (1 - is_ball) * draws.clouds(8, _COARSE)) * draws.log_uniform(20, 100)
    fingers = 1 - draws.uniform(0, 0.6) * (local.imag * draws.uniform(18, 30)).sin() ** 8
    hand = skin * draws.log_uniform(0.7, 1.4) * fingers * (0.2 * draws.clouds(5, _COARSE)).exp()
    thing = torch.lerp(hand, draws.uniform() ** 2 * 255, (plain := draws.happens(0.5 + 0.4 * is_ball)))
    texture = (backdrop.flip(2) - backdrop.mean((2, 3), keepdim=True)) * (0.1 + plain * draws.uniform() ** 2)
    side = backdrop.shape[-1]
    # Rims and highlights of its own, which must not be taken for lips.
    waves = (resized(reach / radius, side) * draws.uniform(2, 9) + draws.uniform(0, 7)).sin()
    texture = texture * draws.happens(0.7) + (waves * draws.log_uniform(1, 20)).tanh() * draws.normal(12) * plain
    return resized(thing, side) + texture, resized(inside, side).clamp(0, 1)


def _light(scene: Tensor, on_face: Tensor, draws: RandomDraws, hardship: Tensor) -> Tensor:
    sideways = (on_face * draws.direction()).real
    shadow = ((sideways + 0.15 * draws.clouds(5, _COARSE)) * draws.log_uniform(2, 15)).tanh()
    light = shadow * draws.normal(0.15) * (1 + 2 * hardship) + draws.clouds(5, _COARSE) * draws.uniform(0, 0.2)
    harsh = draws.happens(0.2 * hardship)  # one lamp, and a curve that crushes the shadows
    light = light + harsh * (shadow - 0.6) * draws.uniform(0.3, 1.5)
    gamma = (draws.normal(0.2) + harsh * draws.uniform(0, 0.7)).exp()
    gain = 255 * (light + draws.normal(0.2) * (1 + hardship) + 0.8 * (gamma - 1)).exp()
    return scene.div_(255).clamp_(1e-3).log_().mul_(gamma).exp_().mul_(resized(gain, scene.shape[-1])).clamp_(max=255)


def _photograph(scene: Tensor, draws: RandomDraws, hardship: Tensor) -> Tensor:
    """Darkness, few pixels, defocus, motion, noise, sharpening and compression."""
    dark, tiny, moving, noisy = (draws.happens(share * hardship) for share in (0.25, 0.3, 0.25, 0.25))
    gain = draws.log_uniform(0.03, 0.5) ** dark
    pixel = draws.uniform(1, FACE_WIDTH / 20) ** tiny  # canvas pixels that one camera pixel covers
    blur = pixel * (draws.uniform(0, 0.45) + tiny * (0.25 + draws.uniform() ** 2 * 1.0))
    smear = draws.direction() * (moving * draws.uniform(0.03, 0.6) ** 1.25 * FACE_WIDTH)
    side, pitch = scene.shape[-1], CANVAS_SIDE / scene.shape[-1]
    down = torch.fft.fftfreq(side, pitch, device=draws.device)[:, None]
    across = torch.fft.rfftfreq(side, pitch, device=draws.device)
    squared = -2 * math.pi**2 * (down**2 + across**2)
    # The photos are soft; most cameras are sharper.
    sharpening = 1 + draws.uniform(-0.6, 1.2).clamp(min=0) * (1 - (squared * 0.8).exp())
    optics = (squared * blur**2).exp() * torch.sinc(across * smear.real + down * smear.imag) * sharpening * gain
    grain = (squared * (pixel * draws.uniform(0.1, 0.6)) ** 2).exp()
    level = draws.uniform(0, 2.5) * gain + dark * draws.uniform(0.2, 4.5) + noisy * gain * draws.uniform() ** 2 * 42
    level = level * (pixel / pitch).clamp(max=1)  # shrinking averages noise away
    grain = grain * (level / pixel.sqrt() / grain.square().mean((2, 3), keepdim=True).sqrt())
    spectrum = torch.fft.rfft2(scene).mul_(optics)
    spectrum += torch.randn_like(spectrum).mul_(grain * side)  # white noise has a white spectrum
    scene = torch.fft.irfft2(spectrum, (side, side))
    for first, pixels in enumerate(count for count in (CANVAS_SIDE, 80, 56, 40) if count <= side):
        rows = slice(first, None, 17)
        quantum = (draws.log_uniform(8, 110) * gain.sqrt() * (0.15 + 0.85 * hardship))[rows]
        scene[rows] = torch.lerp(scene[rows], _compressed(scene[rows], pixels, quantum), (hardship[rows] > 0).float())
    scene.clamp_(0, 255).round_()
    # The tracker brightens a dim frame, unless something else in it is bright.
    brightening = (100 / (scene.amax((2, 3), keepdim=True) + 1)).clamp(1, 12)
    return scene.mul_(brightening ** draws.uniform(-0.5, 2).clamp(0, 1))


def _compressed(scene: Tensor, side: int, quantum: Tensor) -> Tensor:
    """Round the cosine transforms of 8 × 8 blocks, as JPEG does, with the picture at `side` pixels."""
    index = torch.arange(8, device=scene.device)
    basis = ((2 * index + 1) * index[:, None] * math.pi / 16).cos() / 2 * (1 - (index[:, None] == 0) * (1 - 0.5**0.5))
    blocks = functional.adaptive_avg_pool2d(scene, side).view(-1, side // 8, 8, side // 8, 8).transpose(2, 3)
    steps = quantum[..., None] * (1 + 0.2 * (index + index[:, None]))
    blocks = basis.T @ (((basis @ blocks @ basis.T) / steps).round() * steps) @ basis
    return resized(blocks.transpose(2, 3).reshape(-1, 1, side, side), scene.shape[-1])
