"""Training the detector's proposer: a small convolutional network that points at likely faces."""

import torch
from torch import Tensor
from torch.nn import functional

from facewire_train.shipped.cascade import toned
from facewire_train.shipped.chance import Chance, pixel_places, resized, sample
from facewire_train.shipped.layers import Chain
from facewire_train.shipped.optimise import Job, optimise
from facewire_train.shipped.pool import Pool
from facewire_train.shipped.scenes import compose, place_of
from facewire_train.shipped.supply import Supply
from tracker.vision.cascade import CANVAS_SIDE
from tracker.vision.detector import MIDDLE_TONE, SHRINK, STRIDE, WINDOW
from tracker.vision.sampling import GREY_UNIT

_CONVOLUTIONS = (4, 2, 16), (3, 2, 16), (2, 1, 16), (3, 1, 16)
_TILE = CANVAS_SIDE // SHRINK  # holds 3 × 3 windows


def train_proposer(supply: Supply, job: Job, batch: int) -> Chain:
    """Its five outputs are a score, the shift to the face's centre in strides, and the logarithm of its factor."""
    device = supply.device
    network = Chain((WINDOW, WINDOW), _CONVOLUTIONS, outputs=5).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    assert network.last
    network.last.bias.data[0] = -4
    cells = pixel_places(3, device) - (1 + 1j)

    def fresh(count: int) -> tuple[Tensor, Tensor]:
        """Return (N, 2, tile, tile): a face, then a tile without one; and the (N, 3, 3, 4) truth for the face."""
        chance, faces = Chance(count, device), supply.draw_faces(count)
        turn = torch.complex(chance.uniform(-0.22, 0.22), chance.normal(0.35).clamp(-0.9, 0.9))
        hardship, backdrops = chance.happens(0.6) * chance.uniform(0.3, 0.9), supply.draw_clutter(count)
        scenes = compose(faces.pictures, faces.places, supply.mean, backdrops, chance.in_disc(0.25), turn, hardship)
        centre, factor = (value[:, 0] for value in place_of(supply.mean, scenes.points))
        shift = centre / (SHRINK * STRIDE) - cells
        truth = torch.view_as_real(torch.stack([shift, factor.log().expand_as(shift)], -1)).flatten(3)
        # Part of a face that is four times too large is not a face.
        part = sample(scenes.canvases, pixel_places(_TILE, device) + 42 + 42j + chance.in_disc(42))
        return torch.cat([functional.avg_pool2d(scenes.canvases, SHRINK), part], 1), truth

    def empty_tiles(count: int) -> Tensor:
        chance = Chance(count // 8, device)
        small = resized(functional.avg_pool2d(supply.draw_clutter(chance.count).float(), 2), 3 * _TILE)
        small = (small * chance.log_uniform(0.06, 3).clamp(max=1) * chance.uniform(0.7, 1.4)).clamp(max=255) / GREY_UNIT
        return small.unfold(2, _TILE, _TILE).unfold(3, _TILE, _TILE).reshape(-1, 1, _TILE, _TILE)

    pool = Pool(fresh, batch, echo=2 if device.type == "cuda" else 12)

    def loss() -> Tensor:
        tiles, truth = pool.draw()
        seen = torch.cat([tiles[:, :1], tiles[: batch // 2, 1:], empty_tiles(3 * batch)])
        grain = Chance(len(seen), device).uniform() ** 4 * 0.025
        answers = network(toned((seen + grain * torch.randn_like(seen)).clamp(min=0)) - MIDDLE_TONE)
        reach = truth[..., :2].abs().amax(-1)
        hit, near = (reach < 0.55).float(), (reach < 1.0).float()
        found = (functional.softplus(-answers[:batch, ..., 0]) * hit).sum() / hit.sum()
        placed = ((answers[:batch, ..., 1:] - truth).abs().sum(-1) * near).sum() / near.sum()
        # All empty windows count. Keeping only the hardest lets a constant score win early on.
        return found + 2 * functional.softplus(answers[batch:, ..., 0]).sum() / hit.sum() + placed

    optimise(job, network, loss, supply.renew)
    return network
