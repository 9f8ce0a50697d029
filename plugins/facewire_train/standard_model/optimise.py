"""The one training loop: seeded, with a progress bar, and resumable from its last round."""

import math
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn
from tqdm import tqdm

from facewire_train.standard_model.whitened import Whitened
from tracker.model.file import read_model, write_model

_WARM_UP = 0.02  # share of the steps over which the rate rises


@dataclass(frozen=True)
class Job:
    """One network's training."""

    name: str
    steps: int
    steps_per_round: int = 1000  # between checkpoints
    seed: int = 0
    checkpoints: Path | None = None
    rate: float = 4e-3
    decay: float = 0.03
    batch: int = 256
    echo: int = 1  # times that each sample is learned from, where making one is costly


def optimise(
    job: Job, network: nn.Module, loss_of_new_batch: Callable[[], Tensor], new_round: Callable[[], None] = lambda: None
) -> None:
    """Train `network` at a rate that falls to zero, and leave it in evaluation mode."""
    device = next(network.parameters()).device
    rate = torch.zeros((), device=device)
    named = dict(network.named_parameters())
    # Output layers and biases have no neighbours to be confused with.
    matrices = [name for name, value in named.items() if value.ndim > 1 and ".last." not in f".{name}"]
    whitened = Whitened([named.pop(name) for name in matrices], rate, job.decay)
    optimiser = torch.optim.AdamW(named.values(), rate, (0.9, 0.99), weight_decay=0.01, fused=True)
    recent_loss = torch.zeros((), device=device)

    def step() -> None:
        network.zero_grad()
        loss = loss_of_new_batch()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        optimiser.step()
        whitened.step()
        recent_loss.lerp_(loss.detach(), 0.02)

    network.train()
    step()  # at a rate of zero: it only creates the optimiser's state
    state = network.state_dict() | {f"momentum.{index}": value for index, value in enumerate(whitened.momenta)}
    for index, moments in enumerate(optimiser.state.values()):
        state |= {f"optimiser.{index}.{key}": value for key, value in moments.items()}

    path = job.checkpoints / f"{job.name}-{job.steps}-{job.seed}.checkpoint" if job.checkpoints else None
    done = 0
    if path and path.exists():
        saved = read_model(path)
        done = saved["done"]
        for key, tensor in state.items():
            tensor.copy_(torch.tensor(saved[key]))
    with tqdm(desc=job.name, total=job.steps, initial=done, unit="step", mininterval=1) as progress:
        while done < job.steps:
            torch.manual_seed(zlib.crc32(f"{job.name} {job.seed} {done}".encode()))
            new_round()
            for _ in range(min(job.steps_per_round, job.steps - done)):
                done += 1
                rate.fill_(job.rate * min(done / math.ceil(_WARM_UP * job.steps), 1 - (done - 1) / job.steps))
                step()
                progress.update()
            progress.set_postfix(loss=f"{recent_loss:.4f}")
            if path:
                write_model(path, {"done": done} | {key: tensor.cpu().numpy() for key, tensor in state.items()})
    network.eval()
