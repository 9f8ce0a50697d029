"""The correspondence experiment's plots. They show no photo."""

from collections.abc import Mapping, Sequence

import numpy as np

from facewire_lab.correspondence.settings import IMM_SETTINGS
from facewire_lab.experiment import Lab, Row
from facewire_train.linear import apply_similarity, fit_similarity

_COLOURS = {"none": "grey", "flow": "tab:orange", "pairwise": "tab:blue", "groupwise": "tab:green"}


def draw_errors(lab: Lab, start: str, rows: Sequence[Row]) -> None:
    with lab.plot(f"correspondence-from-{start}", columns=3) as panels:
        for axes, setting in zip(panels, IMM_SETTINGS, strict=True):
            for row in (row for row in rows if row["setting"] == setting):
                axes.ecdf(row["errors"], color=_COLOURS[row["method"]], label=row["method"])
            axes.set(title=setting, xlim=(0, 25), xlabel="RMS error (px)", ylabel="share of pictures")
        panels[1].legend(fontsize="small", loc="lower right")


def draw_spread(lab: Lab, settings: Mapping[str, tuple[np.ndarray, np.ndarray]]) -> None:
    """Figure 3.7's one-deviation ellipses, from each setting's learned and true (pictures, points, 2) shapes."""
    angles = np.linspace(0, 2 * np.pi, 24)
    circle = np.array([np.cos(angles), np.sin(angles)])
    with lab.plot("correspondence-spread", columns=len(settings)) as panels:
        for axes, (name, (learned, truth)) in zip(panels, settings.items(), strict=True):
            mean = apply_similarity(fit_similarity(truth, truth.mean(axis=0)), truth).mean(axis=0)
            for point, errors in zip(mean, (learned - truth).transpose(1, 0, 2), strict=True):
                variances, directions = np.linalg.eigh(errors.T @ errors / len(errors))
                axes.plot(*(point[:, None] + directions * np.sqrt(variances.clip(0)) @ circle), "tab:green", lw=0.8)
            axes.plot(*mean.T, "k.", markersize=3)
            axes.set(title=name, aspect="equal", xlabel="px")
            axes.invert_yaxis()


def draw_convergence(lab: Lab, rows: Sequence[Row]) -> None:
    with lab.plot("correspondence-em", columns=3) as panels:
        for row in rows:
            for axes, curve in zip(panels, (row["costs"], *row["steps"].T[:2]), strict=True):
                axes.plot(curve, label=f"from {row['em_from']:g}")
        for axes, title in zip(panels, ("marginal cost (equation 3.58)", "tau", "alpha"), strict=True):
            axes.set(title=title, xlabel="EM step", xscale="symlog", xlim=(0, None))
        for axes in panels[1:]:
            axes.set_yscale("log")
        panels[0].legend()
