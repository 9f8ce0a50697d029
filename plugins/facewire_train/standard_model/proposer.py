"""Training the detector's proposer: a small convolutional network that points at likely faces."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from facewire_train.faces import PICTURE_SIDE
from facewire_train.standard_model.clutter import clutter
from facewire_train.standard_model.corpus import mirrored_order
from facewire_train.standard_model.heads import Heads, with_heads
from facewire_train.standard_model.layers import Chain, adopt_statistics
from facewire_train.standard_model.optimise import Job, optimise
from facewire_train.standard_model.random_draws import RandomDraws, pixel_places, sample, shrunk
from facewire_train.standard_model.replay_buffer import ReplayBuffer
from facewire_train.standard_model.scenes import compose, place_of, toned
from facewire_train.standard_model.training_set import TrainingSet
from tracker.kernels.sampling import GREY_UNIT
from tracker.model.file import Section
from tracker.vision.detect.detector import MIDDLE_TONE, SHRINK, STRIDE, WINDOW
from tracker.vision.fit.cascade import CANVAS_SIDE

_CONVOLUTIONS = (4, 2, 16), (3, 2, 16), (2, 1, 16), (3, 1, 16)
_TILE = CANVAS_SIDE // SHRINK  # holds 3 × 3 windows
_FAR_TURN, _FAR_TURN_PRIORITY, _HEADS_SHARE = math.radians(50), 2.0, 0.08


def train_proposer(training_set: TrainingSet, heads: Heads, start: Section | None, job: Job) -> Chain:
    """Its five outputs are a score, the shift to the face's centre in strides, and the logarithm of its factor."""
    device, batch = training_set.device, job.batch
    network = Chain((WINDOW, WINDOW), _CONVOLUTIONS, outputs=5).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    assert network.last
    network.last.bias.data[0] = -4
    cells = pixel_places(3, device) - (1 + 1j)

    faces = training_set.faces
    pictures = torch.cat([shrunk(each, 2) for each in (faces.pictures, heads.pictures) if len(each)])
    places = torch.cat([faces.places, heads.places])
    is_far_turned = faces.angles[:, :2].norm(dim=1) > _FAR_TURN
    priority = with_heads(faces.priority * torch.where(is_far_turned, _FAR_TURN_PRIORITY, 1), heads, _HEADS_SHARE)
    backdrops, mirrored = shrunk(training_set.clutter, 4), mirrored_order(device)[0]

    def new_empties() -> Tensor:
        """Parts of faces that are far too large count as clutter too."""
        count = len(training_set.clutter)
        made = clutter(training_set.things, faces[training_set.real_rows], count)
        return shrunk(torch.cat([made, training_set.draw_faces(count // 4).pictures, heads.parts]), 2)

    empties = new_empties()

    def fresh(count: int) -> tuple[Tensor, Tensor]:
        """Return (N, 1, tile, tile) faces, and the (N, 3, 3, 4) truth for each window."""
        draws = RandomDraws(count, device)
        rows, behind = draws.choose(priority), backdrops[torch.randint(len(backdrops), (count,), device=device)]
        seen, points = pictures[rows], places[rows]
        seen[1::2], points[1::2] = seen[1::2].flip(3), PICTURE_SIDE - 1 - points[1::2, mirrored].conj()
        turn = torch.complex(draws.uniform(-0.24, 0.24), draws.normal(0.33).clamp(-0.9, 0.9))
        hardship = draws.happens(0.7) * draws.uniform(0.3, 1)
        # At twice the size, as a camera's noise and compression are finer than the tile's pixels.
        scenes = compose(seen, points, training_set.mean, behind, draws.in_disc(0.2), turn, hardship, 2 * _TILE)
        centre, factor = (value[:, 0] for value in place_of(training_set.mean, scenes.points))
        shift = centre / (SHRINK * STRIDE) - cells
        truth = torch.view_as_real(torch.stack([shift, factor.log().expand_as(shift)], -1)).flatten(3)
        return functional.avg_pool2d(scenes.canvases, 2), truth

    def empty_tiles(count: int) -> Tensor:
        draws = RandomDraws(count, device)
        places = (pixel_places(_TILE, device) - _TILE / 2 * (1 + 1j)) * draws.direction() * draws.uniform(0.7, 1.15)
        pictures = empties[torch.randint(len(empties), (count,), device=device)]
        tiles = sample(pictures, places + 40 + 40j + draws.in_disc(28))
        return (tiles * draws.log_uniform(0.06, 30).clamp(max=1) * draws.uniform(0.6, 1.5)).clamp(max=255) / GREY_UNIT

    replay = ReplayBuffer(fresh, batch, job.echo)

    def loss() -> Tensor:
        tiles, truth = replay.draw()
        seen = torch.cat([tiles, empty_tiles(3 * batch)])
        # Empty tiles need grain as heavy as the faces', or grain itself would pass for a face.
        draws = RandomDraws(len(seen), device)
        grain = draws.uniform() ** 4 * 0.02 + draws.uniform() ** 4 * 0.33 * seen.mean((2, 3), keepdim=True)
        answers = network(toned((seen + grain * torch.randn_like(seen)).clamp(min=0)) - MIDDLE_TONE)
        reach = truth[..., :2].abs().amax(-1)
        hit, near = (reach < 0.55).float(), (reach < 1.0).float()
        found = (functional.softplus(-answers[:batch, ..., 0]) * hit).sum() / hit.sum()
        placed = ((answers[:batch, ..., 1:] - truth).abs().sum(-1) * near).sum() / near.sum()
        # All empty windows count. Keeping only the hardest lets a constant score win early on.
        return found + 3 * functional.softplus(answers[batch:, ..., 0]).sum() / hit.sum() + placed

    def new_round() -> None:
        nonlocal empties
        empties = new_empties()

    if start:
        network.restore(start["network"])
        adopt_statistics(network.to(device), loss)
    optimise(job, network, loss, new_round)
    return network
