"""`facewire lab robust`: unseen beards, synthetic occlusion and changed backgrounds."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import click
import numpy as np
from tqdm import tqdm

from facewire_lab.experiment import Lab, Row, experiment
from facewire_lab.fitting import method_option, trials_option
from tracker.errors import BadInput

if TYPE_CHECKING:
    from facewire_lab.imm import Photo

_OCCLUDED_SHARES = (0.05, 0.1, 0.2)
_OCCLUSION_TRIALS = 3  # for each picture, in each of the nine settings
_USUAL_METHODS = {
    "beards": ("ric", "cotlid", "rid", "rbiid", "gradient"),
    "backgrounds": ("cotlid", "biid", "rbiid"),
}


class Test(NamedTuple):
    name: str
    photos: list[Photo]
    pictures: list[np.ndarray]
    trials: int


class Setting(NamedTuple):
    """What one model is trained and tested on."""

    training: list[Photo]
    foregrounds: list[np.ndarray] | None
    tests: list[Test]
    methods: Sequence[str]


@experiment
@method_option
@click.option("--part", type=click.Choice(list(_USUAL_METHODS)), help="Run only this part. Occlusion goes with beards.")
@trials_option
def command(lab: Lab, chosen: tuple[str, ...], part: str | None, trials: int | None) -> list[Row]:
    """Test the fitters on IMM with unseen beards, occlusion and changed backgrounds."""
    from facewire_lab.imm import load_imm
    from facewire_lab.trials import Fold, Score
    from facewire_train.fitting import methods

    scores: dict[tuple[str, str], Score] = defaultdict(Score)
    settings = _settings(load_imm(lab.folder("imm")), part, trials or (3 if lab.quick else 20), lab.quick)
    for setting in tqdm(settings, "Training sets", leave=False, disable=None):
        fold = Fold(setting.training, lab.quick, setting.foregrounds)
        for method in tqdm(dict.fromkeys(chosen or setting.methods), "Methods", leave=False, disable=None):
            began = time.process_time()
            fitter = methods.train(method, fold.examples, fold.perturb, quick=lab.quick)
            seconds = time.process_time() - began
            for test in setting.tests:
                scores[method, test.name].train_seconds.append(seconds)
                scores[method, test.name].add(fitter, fold, test.photos, test.pictures, test.trials)
    order = list(dict.fromkeys(test for _, test in scores))
    rows = sorted((score.row(*key) for key, score in scores.items()), key=lambda row: order.index(row["test"]))
    draw(lab, rows)
    return rows


def draw(lab: Lab, rows: list[Row]) -> None:
    from facewire_lab.trials import draw_curves

    hardest = ("unseen beards", "20% white occlusion", "white background")
    shown = {test: found for test in hardest if (found := [row for row in rows if row["test"] == test])}
    with lab.plot("robust", columns=3, rows=len(shown)) as axes:
        for line, (test, found) in zip(axes.reshape(-1, 3), shown.items(), strict=True):
            draw_curves(line, found, test.capitalize())


def _settings(photos: list[Photo], part: str | None, trials: int, quick: bool) -> Iterator[Setting]:
    if part != "backgrounds":
        yield _beards(photos, trials, quick)
    if part != "beards":
        yield from _backgrounds(photos, trials, quick)


def _beards(photos: list[Photo], trials: int, quick: bool) -> Setting:
    """As in the thesis, occlusion is tested on the training pictures."""
    from facewire_lab.imm import BEARDED
    from facewire_lab.spoiling import FILLS, occluded

    bearded = [photo for photo in photos if photo.person in BEARDED]
    shaven = [photo for photo in photos if photo.person not in BEARDED]
    if not bearded or not shaven:
        raise BadInput("imm/ must show people both with and without beards; add the rest of the database")
    rng, some = np.random.default_rng(0), shaven[:: 5 if quick else 1]
    tests = [Test("unseen beards", bearded, [photo.grey for photo in bearded], trials)]
    for fill in FILLS:
        for share in _OCCLUDED_SHARES:
            pictures = [occluded(photo, share, fill, rng) for photo in some]
            tests.append(Test(f"{share:.0%} {fill} occlusion", some, pictures, min(trials, _OCCLUSION_TRIALS)))
    return Setting(shaven, None, tests, _USUAL_METHODS["beards"])


def _backgrounds(photos: list[Photo], trials: int, quick: bool) -> Iterator[Setting]:
    from facewire_lab.imm import split_by_person
    from facewire_lab.spoiling import FILLS, filled, foregrounds

    coloured = [photo for photo in photos if photo.has_colour]
    splits = split_by_person(coloured)
    masks, rng = dict(zip(coloured, foregrounds(coloured), strict=True)), np.random.default_rng(0)
    for training, tested in splits[: 1 if quick else None]:
        tests = [
            Test(f"{fill} background", tested, [filled(p.grey, masks[p] == 0, fill, rng) for p in tested], trials)
            for fill in FILLS
        ]
        yield Setting(training, [masks[photo] for photo in training], tests, _USUAL_METHODS["backgrounds"])
