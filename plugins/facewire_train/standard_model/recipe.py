"""The steps that make the standard model, and how long each trains."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from facewire_train.facemodel import load_face_model
from facewire_train.ispm.standard import build_standard_section
from facewire_train.standard_model.evidence import fit_evidence
from facewire_train.standard_model.fitter import refine_fitter, train_fitter
from facewire_train.standard_model.head import train_head
from facewire_train.standard_model.heads import find_heads
from facewire_train.standard_model.optimise import Job
from facewire_train.standard_model.proposer import train_proposer
from facewire_train.standard_model.sneers import with_sneer_reader
from facewire_train.standard_model.training_set import TrainingSet
from facewire_train.standard_model.verifier import false_faces, train_verifier
from tracker.errors import BadInput
from tracker.model.file import Section, checking, read_model, write_model

MODEL_NAME = "facewire-70"

_REAL_PICTURES, _RENDERED_PICTURES, _RETOUCHED_PICTURES, _FALSE_FACES = 32_000, 32_000, 3584, 16_000


@dataclass(frozen=True)
class _Schedule:
    steps: int  # at an effort of 1, from nothing
    rate: float
    batch: int
    echo: int


# Scenes are costly, so the fitter first sees each six times. It is then refined on fresher ones.
_SCHEDULES = {
    "fitter": _Schedule(22_000, 4e-3, 320, echo=6),
    "proposer": _Schedule(7000, 1e-2, 128, echo=2),
    "verifier": _Schedule(7000, 6e-3, 192, echo=2),
    "refining": _Schedule(6000, 2e-3, 320, echo=2),
}
_HEAD_STEPS, _JUDGED_FACES = 2500, 4000
_HEAD_PHOTOS = 744
_GOING_ON_STEPS, _GOING_ON_RATE = 0.5, 0.5  # shares of those, from a trained start


def train_model(
    data: Path, output: Path, checkpoints: Path, start: Path | None, *, effort: float, device_name: str, seed: int
) -> None:
    if device_name == "cuda" and not torch.cuda.is_available():
        raise BadInput("PyTorch finds no CUDA device; use --device cpu")
    for folder in (output.parent, checkpoints):
        folder.mkdir(parents=True, exist_ok=True)
    starts = _trained_sections(start) if start else {}

    # Past 1, effort goes as much into larger batches as into more of them.
    length = min(effort, effort**0.5)

    def count(at_full_effort: float, least: int) -> int:
        return max(round(at_full_effort * length), least)

    def job(name: str) -> Job:
        torch.manual_seed(seed)
        plan, (steps, rate) = _SCHEDULES[name], (_GOING_ON_STEPS, _GOING_ON_RATE) if start else (1, 1)
        batch = min(count(100 * plan.batch, 24), round(plan.batch * effort / length))  # small in a trial run
        rounds = count(plan.steps * steps, 2), count(500, 500)
        return Job(name, *rounds, seed, checkpoints, plan.rate * rate, batch=batch, echo=plan.echo)

    ispm, face_model = build_standard_section(data, seed), load_face_model(data)
    sizes = count(10 * _REAL_PICTURES, 600), count(_RENDERED_PICTURES, 200), min(count(_RETOUCHED_PICTURES, 14), 16_000)
    torch.manual_seed(seed)
    kept = checkpoints / f"rendered-{sizes[1]}-{seed}.npz"
    training_set = TrainingSet(data, ispm["structure"].T, sizes, kept, torch.device(device_name), seed)

    network = train_fitter(training_set, face_model, starts.get("fitter"), job("fitter"))
    fitter = network.stored()
    heads = find_heads(data, fitter, count(_HEAD_PHOTOS, 4), training_set.device, seed)
    detector = {"network": train_proposer(training_set, heads, starts.get("detector"), job("proposer")).stored()}
    torch.manual_seed(seed)
    false = false_faces(training_set, heads, detector, fitter, count(_FALSE_FACES, 20), seed)
    verifier = {"network": train_verifier(training_set, heads, false, starts.get("verifier"), job("verifier")).stored()}
    refine_fitter(training_set, face_model, network, job("refining"))
    fitter = with_sneer_reader(network.stored(), training_set, np.random.default_rng(seed))
    sections: Section = {"name": MODEL_NAME, "detector": detector, "verifier": verifier, "fitter": fitter, "ispm": ispm}
    sections |= train_head(data, fitter, ispm, training_set, Job("head", count(_HEAD_STEPS, 2), seed=seed))
    sections["evidence"] = fit_evidence(sections, training_set, count(_JUDGED_FACES, 200), seed)
    write_model(output, sections)


def _trained_sections(path: Path) -> Section:
    stored = read_model(path)
    if "detector" not in stored:
        raise BadInput(f"{path} was not made by 'facewire train models', so this command cannot go on from it")
    with checking(path):
        return {name: stored[name] for name in ("fitter", "detector", "verifier")}
