"""PyTorch networks that can be stored in the form that `tracker.kernels.networks` runs."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from tracker.model.file import Section

Convolution = tuple[int, int, int]  # side, stride, channels

_TRAINED_SIZE = 0.12  # the root mean square that a normalised layer's weights settle at


def stored_layer(weights: Tensor, bias: Tensor, *, relu: bool, stride: int = 1) -> Section:
    """Round (..., outputs) weights to 8 bits, with one scale for each output."""
    exact = weights.detach().cpu().numpy()
    scale = np.abs(exact).reshape(-1, exact.shape[-1]).max(0).clip(1e-12) / 127
    rounded = np.rint(exact / scale).astype(np.int8, order="C")
    return {"weights": rounded, "scale": scale, "bias": bias.detach().cpu().numpy(), "stride": stride, "relu": relu}


def folded(norm: nn.BatchNorm1d | nn.BatchNorm2d) -> tuple[Tensor, Tensor]:
    """Return the gain and the bias that a trained batch normalisation amounts to."""
    assert norm.running_var is not None and norm.running_mean is not None
    gain = norm.weight / (norm.running_var + norm.eps).sqrt()
    return gain, norm.bias - norm.running_mean * gain


def exact_weights(layer: Section) -> Tensor:
    return torch.from_numpy(layer["weights"] * layer["scale"])


def unfold(norm: nn.Module, weights: Tensor, bias: Tensor) -> Tensor:
    """Return (outputs, ...) `weights` at the size that training expects, and let `norm` make up for the change."""
    size = weights.flatten(1).square().mean(1).sqrt().clamp(min=1e-8) / _TRAINED_SIZE
    assert isinstance(norm, nn.BatchNorm1d | nn.BatchNorm2d)
    norm.reset_running_stats()
    norm.weight.data, norm.bias.data = size, bias.clone()
    return weights / size.view(-1, *[1] * (weights.ndim - 1))


@torch.no_grad()
def adopt_statistics(network: nn.Module, run_on_batch: Callable[[], object]) -> None:
    """Rewrite each normalisation in terms of a batch's statistics, so that training starts from what it computes."""

    def adopt(norm: nn.BatchNorm1d | nn.BatchNorm2d, inputs: tuple[Tensor]) -> None:
        gain, bias = folded(norm)
        norm.running_var, norm.running_mean = torch.var_mean(inputs[0].transpose(0, 1).flatten(1), 1)
        norm.weight.data, norm.bias.data = gain * (norm.running_var + norm.eps).sqrt(), bias + gain * norm.running_mean

    norms = [module for module in network.eval().modules() if isinstance(module, nn.BatchNorm1d | nn.BatchNorm2d)]
    hooks = [norm.register_forward_pre_hook(adopt) for norm in norms]
    run_on_batch()
    for hook in hooks:
        hook.remove()


class Chain(nn.Module):
    """Convolutions, then dense layers, each normalised and rectified; then, if asked, a linear layer."""

    def __init__(
        self,
        inputs: int | tuple[int, int],
        convolutions: Sequence[Convolution] = (),
        units: Sequence[int] = (),
        outputs: int = 0,
    ) -> None:
        """`inputs` is a vector's length, or a grey picture's height and width."""
        super().__init__()
        height, width, channels = (1, 1, inputs) if isinstance(inputs, int) else (*inputs, 1)
        self.linears, self.norms = nn.ModuleList(), nn.ModuleList()
        for side, stride, count in convolutions:
            self.linears.append(nn.Conv2d(channels, count, side, stride, bias=False))
            self.norms.append(nn.BatchNorm2d(count))
            height, width, channels = (height - side) // stride + 1, (width - side) // stride + 1, count
        for count in units:
            self.linears.append(nn.Linear(height * width * channels, count, bias=False))
            self.norms.append(nn.BatchNorm1d(count))
            height, width, channels = 1, 1, count
        self.last = nn.Linear(channels, outputs) if outputs else None
        if self.last:
            nn.init.normal_(self.last.weight, std=0.01)
            nn.init.zeros_(self.last.bias)

    def forward(self, values: Tensor) -> Tensor:
        """Map (N, inputs) or (N, 1, height, width) to (N, units), or (N, rows, columns, outputs) if none is dense."""
        for linear, norm in zip(self.linears, self.norms, strict=True):
            if isinstance(linear, nn.Linear) and values.ndim == 4:
                values = values.permute(0, 2, 3, 1).flatten(1)
            values = norm(linear(values)).relu_()
        values = values.permute(0, 2, 3, 1) if values.ndim == 4 else values
        return self.last(values) if self.last else values

    @torch.no_grad()
    def restore(self, layers: list[Section], output_gain: Tensor | float = 1.0) -> None:
        """Undo `stored`. Call `adopt_statistics` before training on."""
        for linear, norm, layer in zip(self.linears, self.norms, layers, strict=False):
            assert isinstance(linear, nn.Conv2d | nn.Linear)
            weights = exact_weights(layer)
            weights = weights.permute(3, 2, 0, 1) if weights.ndim == 4 else weights.T
            linear.weight.copy_(unfold(norm, weights, torch.tensor(layer["bias"])))
        if self.last:
            self.last.weight.copy_((exact_weights(layers[-1]).flatten(0, -2) / output_gain).T)
            self.last.bias.copy_(torch.tensor(layers[-1]["bias"]) / output_gain)

    def stored(self, output_gain: Tensor | float = 1.0) -> list[Section]:
        layers, convolves = [], False
        for linear, norm in zip(self.linears, self.norms, strict=True):
            assert isinstance(linear, nn.Conv2d | nn.Linear) and isinstance(norm, nn.BatchNorm1d | nn.BatchNorm2d)
            gain, bias = folded(norm)
            convolves = isinstance(linear, nn.Conv2d)
            weights = linear.weight.permute(2, 3, 1, 0) if convolves else linear.weight.T
            stride = linear.stride[0] if isinstance(linear, nn.Conv2d) else 1
            layers.append(stored_layer(weights * gain, bias, relu=True, stride=stride))
        if self.last:
            weights = self.last.weight.T[None, None] if convolves else self.last.weight.T
            layers.append(stored_layer(weights * output_gain, self.last.bias * output_gain, relu=False))
        return layers
