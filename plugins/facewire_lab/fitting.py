"""`facewire lab fitting`: every method on people it has not seen."""

import time
from collections import defaultdict
from importlib.util import find_spec

import click
from tqdm import tqdm

from facewire_lab.experiment import Lab, Row, experiment
from facewire_train.fitting.command import BASELINES, METHODS

method_option = click.option(
    "--method",
    "chosen",
    type=click.Choice(METHODS, case_sensitive=False),
    multiple=True,
    help="Run this method instead of the usual ones. May be repeated.",
)
trials_option = click.option(
    "--trials", type=click.IntRange(1, 1000), help="Starts for each picture.  [default: 20; 3 with --quick]"
)


@experiment
@method_option
@click.option(
    "--refine",
    type=click.Choice(BASELINES, case_sensitive=False),
    multiple=True,
    help="Also score each ID fit after this baseline has refined it. May be repeated.",
)
@trials_option
def command(lab: Lab, chosen: tuple[str, ...], refine: tuple[str, ...], trials: int | None) -> list[Row]:
    """Compare the fitters on IMM, in four folds by person."""
    from facewire_lab.imm import load_imm, split_by_person
    from facewire_lab.trials import Fold, Score, draw_curves
    from facewire_train.fitting import methods

    if not chosen and not find_spec("torch"):
        click.echo("Leaving out patch, which needs PyTorch: pip install 'facewire[train]'", err=True)
        chosen = tuple(method for method in METHODS if method != "patch")
    scores: dict[str, Score] = defaultdict(Score)
    splits = split_by_person(load_imm(lab.folder("imm")))
    for training, tested in tqdm(splits[: 1 if lab.quick else None], "Folds", leave=False, disable=None):
        fold = Fold(training, lab.quick)
        for method in tqdm(dict.fromkeys(chosen or METHODS), "Methods", leave=False, disable=None):
            began = time.process_time()
            fitters = {method: methods.train(method, fold.examples, fold.perturb, quick=lab.quick)}
            scores[method].train_seconds.append(time.process_time() - began)
            for baseline in refine if method not in BASELINES else ():
                fitters[f"{method}+{baseline}"] = methods.refined(fitters[method], baseline, fold.examples)
            for name, fitter in fitters.items():
                pictures = [photo.grey for photo in tested]
                scores[name].add(fitter, fold, tested, pictures, trials or (3 if lab.quick else 20))
    rows = [score.row(name, "unseen people") for name, score in scores.items()]
    with lab.plot("fitting", columns=3) as axes:
        draw_curves(axes, rows, "Unseen people")
    return rows
