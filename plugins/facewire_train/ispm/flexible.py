"""The multi-view flexible shape model: how aligned shapes vary, in both basis views at once."""

from typing import NamedTuple

import numpy as np

from facewire_train.ispm.section import principal_spread

_MIN_NOISE = 5e-4  # for shapes of size 1
_ROUNDS = 30
_MAX_SHAPES = 2500  # for refining; the start comes from all of them


class Flexibility(NamedTuple):
    shift: np.ndarray  # (3, P) correction to the mean structure
    spread: np.ndarray  # (R, 3, P) independent changes of structure, one standard deviation each
    noise: float  # the standard deviation of what they leave in a coordinate


def learn_flexibility(offsets: np.ndarray, sights: np.ndarray, count: int, rng: np.random.Generator) -> Flexibility:
    """Learn at most `count` changes from the (N, 3, P) offsets and (N, 3) sights of an `Alignment`.

    The thesis's coupled model is the principal components of the aligned shapes. Those were placed along their
    epipolar lines by a guess, so one smile seen from two sides makes two components. Starting from them, EM treats
    the place along the lines as unknown, which lets the views pool what each saw.
    """
    points = offsets.shape[2]
    spread = principal_spread(offsets, min(count, len(offsets) - 1, points))
    chosen = rng.permutation(len(offsets))[:_MAX_SHAPES]
    flat, seen = offsets[chosen].reshape(len(chosen), -1), np.eye(3) - sights[chosen, :, None] * sights[chosen, None]
    rank, shift = len(spread), np.zeros((3, points))
    # Pretend at first that there is much noise, so that the large changes settle before the small ones can mimic them.
    variance = np.square(flat).mean()
    for pretended in np.geomspace(np.square(spread[0]).sum() / 4 + _MIN_NOISE**2, _MIN_NOISE**2, _ROUNDS):
        assumed = max(variance, pretended)
        overlaps = np.tensordot(seen, np.einsum("kap,lbp->abkl", spread, spread, optimize=True), 2)
        doubts = np.linalg.inv(overlaps / assumed + np.eye(rank))
        pulls = (flat - (seen @ shift).reshape(flat.shape)) @ spread.reshape(rank, -1).T / assumed
        amounts = np.c_[(doubts @ pulls[..., None])[..., 0], np.ones(len(flat))]
        moments = amounts[:, :, None] * amounts[:, None]
        moments[:, :rank, :rank] += doubts

        normal = np.tensordot(moments, seen, (0, 0)).transpose(0, 2, 1, 3).reshape(3 * rank + 3, -1)
        # A change is not much deeper than it is wide, which settles the depths that no view shows.
        widths = np.r_[np.square(spread[:, :2]).mean((1, 2)), np.square(flat).mean()] + _MIN_NOISE**2
        prior = np.kron(variance / widths, [1e-6, 1e-6, 1])
        evidence = (amounts.T @ flat).reshape(-1, points)
        solved = np.linalg.solve(normal + np.diag(prior), evidence)
        left = np.square(flat).sum() - 2 * (solved * evidence).sum() + (solved * (normal @ solved)).sum()
        variance = left / (len(flat) * 2 * (points - 4))

        # Fold the amounts' own mean and covariance into the model, which speeds EM up many times.
        average = moments.mean(0)
        centre, changes = average[rank, :rank], solved[:-3].reshape(rank, -1)
        shift = solved[-3:] + (centre @ changes).reshape(3, points)
        changes = np.linalg.cholesky(average[:rank, :rank] - np.outer(centre, centre)).T @ changes
        _, deviations, axes = np.linalg.svd(changes, full_matrices=False)
        spread = (axes * deviations.clip(0.1 * np.sqrt(assumed))[:, None]).reshape(rank, 3, points)
    noise = float(np.sqrt(max(variance, _MIN_NOISE**2)))
    return Flexibility(shift, spread[: max(1, (deviations > noise).sum())], noise)
