"""The steps that make the shipped model, and how long each trains."""

from pathlib import Path

import torch

from facewire_train.ispm.shipped import build_shipped_section
from facewire_train.shipped.fitter import train_fitter
from facewire_train.shipped.head import train_head
from facewire_train.shipped.optimise import Job
from facewire_train.shipped.proposer import train_proposer
from facewire_train.shipped.supply import Supply
from tracker.errors import BadInput
from tracker.modelfile import Section, write_model

MODEL_NAME = "facewire-70"

# At an effort of 1:
_PROPOSER_SAMPLES, _FITTER_SAMPLES, _HEAD_STEPS = 300_000, 2_400_000, 6000
_SAMPLES_A_ROUND, _MADE_PICTURES, _REAL_PICTURES = 240_000, 7168, 32_000


def train_model(
    data: Path, output: Path, checkpoints: Path, *, effort: float, batch: int, device_name: str, seed: int
) -> None:
    if device_name == "cuda" and not torch.cuda.is_available():
        raise BadInput("PyTorch finds no CUDA device; use --device cpu")
    for folder in (output.parent, checkpoints):
        folder.mkdir(parents=True, exist_ok=True)
    torch.backends.cudnn.benchmark = torch.backends.cuda.matmul.allow_tf32 = True
    # A trial with little effort reads fewer pictures too; a long run makes more, and renews them less often.
    share = min(effort * 10, 1) * min(max(effort, 1), 6)
    torch.manual_seed(seed)
    supply = Supply(
        data, torch.device(device_name), round(_MADE_PICTURES * share) + 7, round(_REAL_PICTURES * share) + 300
    )

    def job(name: str, samples: int, rate: float) -> Job:
        steps, steps_per_round = round(samples * effort / batch) + 1, round(_SAMPLES_A_ROUND * max(share, 1) / batch)
        torch.manual_seed(seed)
        return Job(f"{name}-{batch}", steps, steps_per_round, seed, checkpoints, rate)

    detector = {"network": train_proposer(supply, job("proposer", _PROPOSER_SAMPLES, 1e-2), batch).stored()}
    fitter = train_fitter(supply, job("fitter", _FITTER_SAMPLES, 4e-3), batch).stored()
    head_steps = round(_HEAD_STEPS * min(effort * 10, 1)) + 1
    write_model(output, finish(data, detector, fitter, supply, Job("head", head_steps, seed=seed)))


def finish(data: Path, detector: Section, fitter: Section, supply: Supply, job: Job) -> Section:
    """Add ISPM and the networks that read it, which learn from the finished fitter."""
    ispm = build_shipped_section(data, job.seed)
    torch.manual_seed(job.seed)
    supply.renew()
    head = train_head(data, fitter, ispm, supply.faces.on_cpu(), job)
    return {"name": MODEL_NAME, "detector": detector, "fitter": fitter, "ispm": ispm, "head": head}
