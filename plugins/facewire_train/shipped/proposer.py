"""Training the detector's proposer: a small convolutional network that points at likely faces."""

import torch
from torch import Tensor
from torch.nn import functional

from facewire_train.shipped.cascade import toned
from facewire_train.shipped.chance import Chance, pixel_places
from facewire_train.shipped.layers import Chain
from facewire_train.shipped.optimise import Job, optimise
from facewire_train.shipped.scenes import compose, place_of
from facewire_train.shipped.supply import Supply
from tracker.vision.cascade import CANVAS_SIDE
from tracker.vision.detector import MIDDLE_TONE, SHRINK, STRIDE, WINDOW

_CONVOLUTIONS = (4, 2, 16), (3, 2, 16), (2, 1, 16), (3, 1, 16)
_TILE = CANVAS_SIDE // SHRINK  # holds 3 × 3 windows


def train_proposer(supply: Supply, job: Job, batch: int) -> Chain:
    """Its five outputs are a score, the shift to the face's centre in strides, and the logarithm of its factor."""
    device = supply.device
    network = Chain((WINDOW, WINDOW), _CONVOLUTIONS, outputs=5).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    chance, face_count = Chance(batch, device), batch * 3 // 4
    cells = pixel_places(3, device) - (1 + 1j)

    def tiles(canvases: Tensor, shrink: int) -> Tensor:
        small = functional.avg_pool2d(canvases, shrink)
        return small.unfold(2, _TILE, _TILE).unfold(3, _TILE, _TILE).reshape(-1, 1, _TILE, _TILE)

    def loss() -> Tensor:
        faces = supply.draw_faces(batch)
        pictures = torch.cat([faces.pictures[:face_count], supply.draw_clutter(batch - face_count)])
        turn = torch.complex(chance.uniform(-0.22, 0.22), chance.normal(0.35).clamp(-0.9, 0.9))
        hardship = chance.happens(0.6) * chance.uniform(0.3, 0.9)
        backdrops = supply.draw_clutter(batch)
        scenes = compose(pictures, faces.places, supply.mean, backdrops, chance.in_disc(0.25), turn, hardship)
        canvases, empty = scenes.canvases, scenes.canvases[face_count:]
        # Faces that are four times too large count as clutter too.
        seen = torch.cat([tiles(canvases, SHRINK), tiles(empty, 2), tiles(canvases[face_count * 7 // 8 :], 1)])
        grain = Chance(len(seen), device).uniform() ** 4 * 0.025
        answers = network(toned((seen + grain * torch.randn_like(seen)).clamp(min=0)) - MIDDLE_TONE)

        centre, factor = (value[:, 0] for value in place_of(supply.mean, scenes.points[:face_count]))
        shift = centre / (SHRINK * STRIDE) - cells
        truth = torch.view_as_real(torch.stack([shift, factor.log().expand_as(shift)], -1)).flatten(3)
        reach = truth[..., :2].abs().amax(-1)
        hit, near = (reach < 0.55).float(), (reach < 1.0).float()
        found = (functional.softplus(-answers[:face_count, ..., 0]) * hit).sum() / hit.sum()
        placed = ((answers[:face_count, ..., 1:] - truth).abs().sum(-1) * near).sum() / near.sum()
        false_scores = functional.softplus(answers[face_count:, ..., 0]).flatten()
        return found + false_scores.topk(4 * batch, sorted=False)[0].mean() + 0.7 * placed

    optimise(job, network, loss, supply.renew)
    return network
