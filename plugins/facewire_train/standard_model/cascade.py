"""The trainable twin of `tracker.vision.fit.cascade`, for any number of points."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from facewire_train.standard_model.canvases import Canvases, Windows
from facewire_train.standard_model.layers import Chain, exact_weights, folded, stored_layer, unfold
from facewire_train.standard_model.random_draws import RandomDraws
from tracker.kernels.networks import padded
from tracker.model.file import Section
from tracker.vision.fit.cascade import SHAPE_UNIT

HIDDEN_UNITS = 128


@dataclass(frozen=True)
class StagePlan:
    windows: Sequence[Windows]
    step: float  # canvas pixels that an output of 1 moves a point
    units: Sequence[int] = (HIDDEN_UNITS, HIDDEN_UNITS)


class Fits(NamedTuple):
    shapes: Tensor  # (stages, N, points, 2) canvas pixels from the centre
    scores: Tensor  # (stages, N) logits
    features: Tensor  # (N, features) of the last stage: its encodings in order, then its context


def whole_face(point_count: int) -> StagePlan:
    """The first stage, which finds a face that is well off the canvas's centre."""
    convolutions = (6, 3, 16), (3, 2, 32), (4, 2, 64)
    windows = Windows([range(point_count)], 1, (54, 54), HIDDEN_UNITS, convolutions, margin=12)
    return StagePlan([windows], step=8.0, units=(HIDDEN_UNITS,))


def patches(points: Sequence[int], level: int, side: int, units: int) -> Windows:
    return Windows([[point] for point in points], level, (side, side), units)


def _shaken(shape: Tensor, step: float) -> Tensor:
    """Add a little to the last stage's errors: on faces that it has not learned, they will be larger."""
    draws = RandomDraws(len(shape), shape.device)
    reach = draws.uniform(0, step / 2)
    places = torch.view_as_complex(shape.contiguous())[:, None, None]
    return torch.view_as_real(places + draws.in_disc(reach) + places * draws.in_disc(reach / 30))[:, 0, 0]


class Encoder(nn.Module):
    weights_of_points: Tensor

    def __init__(self, plan: Windows, point_count: int) -> None:
        super().__init__()
        self.plan = plan
        count, (height, width) = len(plan.anchors), plan.size
        weights = torch.zeros(count, point_count)
        for row, points in enumerate(plan.anchors):
            weights[row, list(points)] = 1 / len(points)
        self.register_buffer("weights_of_points", weights)
        if plan.convolutions:
            self.shared = Chain(plan.size, plan.convolutions, [plan.units])
        else:
            self.own = nn.Parameter(torch.randn(count, height * width, plan.units) / (height * width) ** 0.5)
            self.norm = nn.BatchNorm1d(count * plan.units)

    def forward(self, canvases: Canvases, shape: Tensor) -> Tensor:
        cut = canvases.cut(self.plan, self.weights_of_points @ shape)
        if self.plan.convolutions:
            return self.shared(cut.view(-1, 1, *self.plan.size)).view(len(shape), -1)
        return self.norm(torch.einsum("nwi,wiu->nwu", cut.flatten(2), self.own).flatten(1)).relu_()

    @torch.no_grad()
    def restore(self, encoders: list[list[Section]]) -> None:
        """Take this encoder's own networks from the front of the list."""
        if self.plan.convolutions:
            self.shared.restore(encoders.pop(0))
            return
        layers = [encoders.pop(0)[0] for _ in self.plan.anchors]
        bias = torch.cat([torch.tensor(layer["bias"]) for layer in layers])
        rows = unfold(self.norm, torch.cat([exact_weights(layer).T for layer in layers]), bias)
        self.own.copy_(rows.view(len(layers), self.plan.units, -1).mT)

    def stored(self, first_encoder: int) -> tuple[list[Section], list[list[Section]]]:
        """Return the windows and their encoders, which are numbered from `first_encoder`."""
        plan = self.plan
        if plan.convolutions:
            encoders = [self.shared.stored()]
        else:
            gains, biases = (terms.view(-1, plan.units) for terms in folded(self.norm))
            encoders = [[stored_layer(w * g, b, relu=True)] for w, g, b in zip(self.own, gains, biases, strict=True)]
        common = {"level": plan.level, "height": plan.size[0], "width": plan.size[1], "margin": plan.margin}
        return [
            common
            | {"anchors": np.array(points, np.int32), "flip": row in plan.flipped}
            | {"encoder": first_encoder + row % len(encoders)}
            for row, points in enumerate(plan.anchors)
        ], encoders


class Stage(nn.Module):
    gain: Tensor

    def __init__(self, plan: StagePlan, point_count: int, context_size: int) -> None:
        super().__init__()
        self.encoders = nn.ModuleList(Encoder(windows, point_count) for windows in plan.windows)
        self.step = plan.step
        self.feature_size = sum(len(windows.anchors) * windows.units for windows in plan.windows) + context_size
        self.trunk = Chain(self.feature_size, units=plan.units)
        self.head = Chain(HIDDEN_UNITS, outputs=2 * point_count + 1)
        self.register_buffer("gain", torch.tensor([plan.step] * 2 * point_count + [2.0]))

    def restore(self, section: Section) -> None:
        """Undo `stored`. The stored stage may lack the last windows, which then start without a say."""
        encoders, known = list(section["encoders"]), 0
        for encoder in self.encoders:
            assert isinstance(encoder, Encoder)
            if encoders:
                encoder.restore(encoders)
                known += len(encoder.plan.anchors) * encoder.plan.units
        first, *rest = section["trunk"]
        weights = np.insert(first["weights"], [known] * (self.feature_size - len(first["weights"])), 0, axis=0)
        self.trunk.restore([first | {"weights": weights}, *rest])
        self.head.restore(section["head"], self.gain)

    def stored(self) -> Section:
        section: Section = {"windows": [], "encoders": []}
        for encoder in self.encoders:
            assert isinstance(encoder, Encoder)
            windows, encoders = encoder.stored(len(section["encoders"]))
            section["windows"] += windows
            section["encoders"] += encoders
        return section | {"trunk": self.trunk.stored(), "head": self.head.stored(self.gain)}


class CascadeNet(nn.Module):
    """Every stage learns from the errors that the stages before it leave; no gradient passes through the points."""

    mean_shape: Tensor

    def __init__(self, mean_shape: Tensor, plan: Sequence[StagePlan]) -> None:
        """`mean_shape` is (points, 2) canvas pixels, with its centroid at zero."""
        super().__init__()
        count = len(mean_shape)
        self.register_buffer("mean_shape", mean_shape)
        self._padding = padded(2 * count) - 2 * count
        context_size = HIDDEN_UNITS + padded(2 * count)
        self._stages = [Stage(stage, count, context_size if index else 0) for index, stage in enumerate(plan)]
        self.stages = nn.ModuleList(self._stages)
        self.feature_size = self._stages[-1].feature_size

    def forward(self, pictures: Tensor) -> Fits:
        """Fit (N, 1, CANVAS_SIDE, CANVAS_SIDE) canvases, in units of GREY_UNIT."""
        canvases, shape = Canvases(pictures), self.mean_shape.expand(len(pictures), -1, -1)
        shapes: list[Tensor] = []
        scores: list[Tensor] = []
        context: list[Tensor] = []
        for stage in self._stages:
            if self.training and shapes:
                shape = _shaken(shape, stage.step)
            features = torch.cat([encoder(canvases, shape) for encoder in stage.encoders] + context, 1)
            hidden = stage.trunk(features)
            answer = stage.head(hidden) * stage.gain
            shapes.append(shape + answer[:, :-1].view_as(shape))
            scores.append(answer[:, -1])
            shape = shapes[-1].detach()
            context = [hidden, functional.pad((shape - self.mean_shape).flatten(1) / SHAPE_UNIT, (0, self._padding))]
        return Fits(torch.stack(shapes), torch.stack(scores), features)

    def restore(self, section: Section) -> None:
        for stage, stored in zip(self._stages, section["stages"], strict=True):
            stage.restore(stored)

    def stored(self) -> Section:
        stages = [stage.stored() for stage in self._stages]
        return {"mean_shape": self.mean_shape.cpu().numpy(), "stages": stages, "readers": []}
