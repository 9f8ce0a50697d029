"""Training the detector's proposer: a small convolutional network that points at likely faces."""

from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional

from facewire_train.shipped.cascade import toned
from facewire_train.shipped.chance import Chance, pixel_places, sample, shrunk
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

    small = replace(supply.faces, pictures=shrunk(supply.faces.pictures, 4))
    # Parts of faces that are far too large count as clutter too.
    empties = torch.cat([supply.clutter, supply.draw_faces(len(supply.clutter) // 4).pictures])
    empties, backdrops = shrunk(empties, 2), shrunk(supply.clutter, 4)

    def fresh(count: int) -> tuple[Tensor, Tensor]:
        """Return (N, 1, tile, tile) faces, and the (N, 3, 3, 4) truth for each window."""
        chance = Chance(count, device)
        faces, behind = (
            small[chance.choose(small.priority)],
            backdrops[torch.randint(len(backdrops), (count,), device=device)],
        )
        turn = torch.complex(chance.uniform(-0.22, 0.22), chance.normal(0.33).clamp(-0.9, 0.9))
        hardship = chance.happens(0.5) * chance.uniform(0.3, 0.8)
        scenes = compose(faces.pictures, faces.places, supply.mean, behind, chance.in_disc(0.2), turn, hardship, _TILE)
        centre, factor = (value[:, 0] for value in place_of(supply.mean, scenes.points))
        shift = centre / (SHRINK * STRIDE) - cells
        return scenes.canvases, torch.view_as_real(torch.stack([shift, factor.log().expand_as(shift)], -1)).flatten(3)

    def empty_tiles(count: int) -> Tensor:
        chance = Chance(count, device)
        places = (pixel_places(_TILE, device) - _TILE / 2 * (1 + 1j)) * chance.direction() * chance.uniform(0.7, 1.15)
        pictures = empties[torch.randint(len(empties), (count,), device=device)].float()
        tiles = sample(pictures, places + 40 + 40j + chance.in_disc(28))
        return (tiles * chance.log_uniform(0.06, 30).clamp(max=1) * chance.uniform(0.6, 1.5)).clamp(max=255) / GREY_UNIT

    pool = Pool(fresh, batch, echo=2)

    def loss() -> Tensor:
        tiles, truth = pool.draw()
        seen = torch.cat([tiles, empty_tiles(3 * batch)])
        # Empty tiles need grain as heavy as the faces', or grain itself would pass for a face.
        chance = Chance(len(seen), device)
        grain = chance.uniform() ** 4 * 0.02 + chance.uniform() ** 4 * 0.33 * seen.mean((2, 3), keepdim=True)
        answers = network(toned((seen + grain * torch.randn_like(seen)).clamp(min=0)) - MIDDLE_TONE)
        reach = truth[..., :2].abs().amax(-1)
        hit, near = (reach < 0.55).float(), (reach < 1.0).float()
        found = (functional.softplus(-answers[:batch, ..., 0]) * hit).sum() / hit.sum()
        placed = ((answers[:batch, ..., 1:] - truth).abs().sum(-1) * near).sum() / near.sum()
        # All empty windows count. Keeping only the hardest lets a constant score win early on.
        return found + 3 * functional.softplus(answers[batch:, ..., 0]).sum() / hit.sum() + placed

    optimise(job, network, loss)
    return network
