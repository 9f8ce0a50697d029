"""The weights: against Face Landmarker on the expressive clips, and against the held-out crops' labels."""

from collections.abc import Iterator

import numpy as np

from benchmarks.bench import Bench
from benchmarks.clips import expressive_clips, load_clip
from benchmarks.engines import LANDMARKER, OURS
from benchmarks.metrics import correlation
from benchmarks.report import Figures, Table, Target, number
from benchmarks.sections.labels import read_held_out
from tracker.scheme import EXPRESSION_INDEX

_FLAT = 0.005  # labels with a smaller standard deviation hold no signal
_MOVES = {
    "Jaw open": ["jawOpen"],
    "Smile": ["mouthSmileLeft", "mouthSmileRight"],
    "Pucker": ["mouthPucker"],
    "Inner brow up": ["browInnerUp"],
    "Outer brow up": ["browOuterUpLeft", "browOuterUpRight"],
    "Brow down": ["browDownLeft", "browDownRight"],
}


def run(bench: Bench) -> Iterator[Table]:
    ours, reference = [], []
    for path in bench.some(expressive_clips(bench), 2):
        clip = load_clip(path)
        ours.append(bench.follow(OURS, clip.frames, clip.fps)["weights"])
        reference.append(bench.follow(LANDMARKER, clip.frames, clip.fps, smoothing=False)["weights"])
    in_clips, reference_in_clips = np.concatenate(ours), np.concatenate(reference)

    figures = Figures("Correlation with Face Landmarker, expressive clips")
    for move, names in _MOVES.items():
        columns = [EXPRESSION_INDEX[name] for name in names]
        agreement = correlation(in_clips[:, columns].mean(1), reference_in_clips[:, columns].mean(1))
        figures.add(move, agreement, Target("≥", 0.8))
    yield figures

    labels, readings = read_held_out(bench)
    in_crops = readings[OURS]["weights"]
    both = np.r_[in_clips, in_crops]
    table = Table(["Weight", "Lowest", "Highest", "Correlation, crops' labels", "Correlation, clips"])
    agreeing = varying = 0
    for name, index in EXPRESSION_INDEX.items():
        cells = [name, number(np.nanmin(both[:, index])), number(np.nanmax(both[:, index]))]
        if labels.expression[:, index].std() < _FLAT:
            table.rows.append([*cells, "flat", "flat"])
            continue
        with_labels = correlation(in_crops[:, index], labels.expression[:, index])
        varying, agreeing = varying + 1, agreeing + (with_labels >= 0.6)
        table.rows.append(
            [*cells, number(with_labels), number(correlation(in_clips[:, index], reference_in_clips[:, index]))]
        )
    figures = Figures("Held-out crops")
    figures.add("Weights whose labels are not flat", varying, digits=0)
    figures.add("Of those, correlating at 0.6 or more", agreeing, digits=0)
    yield figures
    yield table
