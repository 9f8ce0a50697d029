"""Each method, as a choice of features, regressor and parameterisation."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from facewire_train.fitting import generative, solvers
from facewire_train.fitting.cascade import Cascade, Stage, begin
from facewire_train.fitting.examples import Examples
from facewire_train.fitting.features import Features, Gradients, Texture, spread_points
from facewire_train.fitting.haar import Haar, boost
from facewire_train.fitting.models import POSE, ShapeSpace
from facewire_train.fitting.subspace import RobustSubspace, Subspace
from facewire_train.fitting.training import Lesson, Perturbation, Solver, train_stages

_MARGIN = 0.06  # how far textures reach past the hull, as a share of the face's width
_FOREGROUND_SHARE = 0.99
_BLENDS = 3000  # less one for each picture
_PATCH_STEPS = 700
_HAAR_POOL = 1500
_GRADIENT_PATCHES = 70
_LOCAL_PENALTY = 0.6
_PYRAMID_WIDTHS = (16, 32, 64)
_APPEARANCE_PICTURES = 1000


def pixels(lesson: Lesson, width: float) -> Texture:
    return Texture.around(lesson.space.mean, width, _MARGIN)


def foreground_pixels(lesson: Lesson, width: float) -> Texture:
    """Leave out the pixels that fall on the background in more than a few samples (section 4.5.1)."""
    texture, examples, batch = pixels(lesson, width), lesson.examples, lesson.batch
    sources = examples.sources[batch.which]
    shapes = batch.shapes - examples.shapes[batch.which] + examples.shapes[sources]
    shares = (texture.crop(batch._replace(pyramid=examples.foregrounds, which=sources, shapes=shapes)) > 230).mean(
        axis=0
    )
    return texture.only(shares >= min(_FOREGROUND_SHARE, np.quantile(shares, 0.9)))


def haar(lesson: Lesson, width: float) -> Haar:
    return Haar.sample(pixels(lesson, width), _HAAR_POOL, lesson.rng)


def subspace(lesson: Lesson, width: float) -> Subspace:
    return Subspace.learn(pixels(lesson, width), lesson.batch, 0.95, 100)


def robust(lesson: Lesson, width: float, texture: Callable[[Lesson, float], Texture] = pixels) -> RobustSubspace:
    return RobustSubspace.learn(Subspace.learn(texture(lesson, width), lesson.batch, 0.99, 400), lesson.batch)


def gradients(lesson: Lesson, span: float) -> Gradients:
    space = lesson.space
    points = spread_points(len(space.mean), _GRADIENT_PATCHES // 2 if span > 0.3 else _GRADIENT_PATCHES)
    return Gradients.around(space.mean, points, np.r_[np.zeros(POSE), 1 / space.model.deviations], span)


@dataclass(frozen=True)
class Recipe:
    features: Callable[[Lesson, float], Features]
    scales: Sequence[float]  # for each stage: a texture's width in pixels, or a patch's as a share of the face
    solve: Solver
    samples: int = 2000  # for each stage
    shape_variance: float = 0.98
    local_spans: Sequence[float] = ()  # of last stages, in which each point sees only the gradients near it


_WIDTHS = (16, 20, 24, 30, 30, 36, 40, 40, 44, 44)
_SMALL_WIDTHS = (16, 20, 26, 26, 32, 32, 32, 32, 32, 32)
_LARGE_WIDTHS = (16, 20, 26, 32, 40, 40, 48, 48, 48, 48)
_HARD_BOUND = partial(solvers.support_vectors, nu=0.001, capacity=400)
_SVR = partial(solvers.support_vectors, nu=0.4, capacity=1200)

RECIPES = {
    "atlid": Recipe(pixels, _WIDTHS, partial(solvers.asymptotic, penalty=1.6), samples=4000),
    "cotlid": Recipe(pixels, _WIDTHS, _HARD_BOUND),
    "hfbid": Recipe(haar, _SMALL_WIDTHS, boost, shape_variance=0.95),
    "kernel": Recipe(
        subspace, _SMALL_WIDTHS, partial(solvers.radial_support_vectors, nu=0.3, capacity=2000, width=1.5)
    ),
    "rid": Recipe(robust, _LARGE_WIDTHS, partial(solvers.asymptotic, penalty=0.15), 4000, 0.995),
    "biid": Recipe(foreground_pixels, _WIDTHS, _SVR, shape_variance=0.95),
    "rbiid": Recipe(partial(robust, texture=foreground_pixels), _SMALL_WIDTHS, _SVR, shape_variance=0.95),
    "gradient": Recipe(
        gradients, (0.5, 0.35, 0.25), partial(solvers.least_squares, penalty=6), 8000, 0.999, (0.2, 0.14, 0.1)
    ),
}

BASELINES: dict[str, type[generative.FixedJacobian] | type[generative.InverseCompositional]] = {
    "fj": generative.FixedJacobian,
    "poic": generative.ProjectOut,
    "sic": generative.Simultaneous,
    "nic": generative.Normalisation,
    "ric": generative.RobustNormalisation,
}


def cut_examples(
    pictures: Iterable[np.ndarray],
    shapes: np.ndarray,
    foregrounds: Iterable[np.ndarray] | None = None,
    *,
    quick: bool = False,
) -> Examples:
    blends = max(_BLENDS - len(shapes), 0) // (20 if quick else 1)
    return Examples.cut(pictures, shapes, np.random.default_rng(0), blends=blends, foregrounds=foregrounds)


def train(method: str, examples: Examples, perturb: Perturbation, *, quick: bool = False, seed: int = 0) -> Cascade:
    """`quick` takes every other stage and a quarter of the samples."""
    shapes = examples.shapes[: examples.real]
    if method in BASELINES:
        space = ShapeSpace.learn(shapes, 0.95)
        return Cascade(space, _descents(method, space, examples, _PYRAMID_WIDTHS))
    if method == "patch":
        from facewire_train.fitting.patch_training import train_patch_network

        space = ShapeSpace.learn(shapes, 0.999)
        return Cascade(space, [train_patch_network(space, examples, perturb, _PATCH_STEPS // (8 if quick else 1))])
    recipe = RECIPES[method]
    space = ShapeSpace.learn(shapes, recipe.shape_variance)
    choosers = [partial(_choose, recipe, scale) for scale in recipe.scales]
    choosers = [*choosers, *(partial(_choose_local, span) for span in recipe.local_spans)][:: 2 if quick else 1]
    samples, rng = recipe.samples // (4 if quick else 1), np.random.default_rng(seed)
    return Cascade(space, train_stages(space, examples, perturb, choosers, samples, rng))


def refined(cascade: Cascade, baseline: str, examples: Examples) -> Cascade:
    """Follow a fitter with a baseline's finest level."""
    return Cascade(
        cascade.space, [*cascade.stages, *_descents(baseline, cascade.space, examples, _PYRAMID_WIDTHS[-1:])]
    )


def _choose(recipe: Recipe, scale: float, lesson: Lesson) -> tuple[Features, Solver]:
    return recipe.features(lesson, scale), recipe.solve


def _choose_local(span: float, lesson: Lesson) -> tuple[Features, Solver]:
    features, basis = gradients(lesson, span), lesson.space.basis()
    remoteness = features.remoteness(lesson.space.mean)
    return features, partial(solvers.local_least_squares, penalty=_LOCAL_PENALTY, basis=basis, remoteness=remoteness)


def _descents(baseline: str, space: ShapeSpace, examples: Examples, widths: Sequence[float]) -> list[Stage]:
    which = np.arange(examples.real)[:: 1 + examples.real // _APPEARANCE_PICTURES]
    marked = begin(space, examples.pyramid, which, space.parameters(examples.shapes[which]))
    levels = [generative.Appearance.learn(space, marked, width) for width in widths]
    return [BASELINES[baseline].learn(space, marked, appearance) for appearance in levels]
