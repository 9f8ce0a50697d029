import numpy as np
import pytest

from facewire_lab.ispm import METHODS, experiments, measures
from facewire_lab.ispm.sets import ShapeSet, project
from facewire_train.ispm.batch import read_all, synthesise_all
from facewire_train.ispm.build import build, build_section
from facewire_train.ispm.missing import fill_missing
from facewire_train.ispm.reference import align_iteratively
from facewire_train.ispm.selection import choose_basis_views, enforce_correspondence
from facewire_train.linear import apply_similarity, fit_similarity, rms_error, shape_size
from tests.ispm.heads import FACE, MOVES, SCALE, built, turning_heads
from tracker.errors import BadInput
from tracker.vision.ispm import load_ispm


def transfer_error(section):
    heads, shapes = turning_heads(40, seed=9)
    model = load_ispm(section)
    return measures.transfer_error(model, section["stable"], read_all(model, shapes)[2], heads)


def test_stable_points_hardly_move_and_have_depth():
    stable = built().section["stable"]
    moves = np.linalg.norm(MOVES, axis=2).max(0)
    assert moves[stable].max() < 0.1 * moves.max()
    spreads = np.linalg.svd(FACE.rest[stable] - FACE.rest[stable].mean(0), compute_uv=False)
    assert spreads[2] > 0.15 * spreads[0]


def test_alignment_settles_within_four_iterations():
    changes = built().alignment.changes
    assert len(changes) <= 4
    assert changes[-1] < 1e-3 < changes[0]


def test_transfer_is_within_a_pixel_and_beats_the_nearest_point_rule():
    section = built().section
    model, (heads, shapes) = load_ispm(section), turning_heads(40, seed=9)
    upright = apply_similarity(fit_similarity(shapes, model.structure[:2].T * [1, -1]), shapes)
    iterative = align_iteratively(model.structure.astype(float), model.basis.astype(float), section["stable"], upright)
    unmoved = (model.basis @ model.structure).reshape(2, 2, -1).transpose(0, 2, 1)
    errors = [measures.transfer_error(model, section["stable"], images, heads) for images in (iterative, unmoved)]
    assert transfer_error(section) < 1
    assert transfer_error(section) < errors[0] < errors[1]


def test_the_face_is_not_taken_for_its_hollow_mask():
    assert np.corrcoef(built().section["structure"][2], FACE.rest[:, 2])[0, 1] > 0.8


def test_correspondence_gives_two_expressions_one_shape():
    heads, stable = SCALE * FACE.rest + [[[0]], [[1]]] * MOVES[0], built().section["stable"]
    heads[1, stable] = heads[0, stable]
    pair = project(heads, np.array([[-20, 0], [25, 0]]))
    matched = enforce_correspondence(pair, stable)
    assert np.abs(pair[0] - pair[1])[:, 1].max() > 40
    # Views that differ in yaw must agree on every height, and say nothing of x.
    np.testing.assert_allclose(matched[..., 1], np.tile(pair[..., 1].mean(0), (2, 1)), atol=1e-6)
    np.testing.assert_allclose(matched[..., 0], pair[..., 0], atol=1e-6)


def test_basis_views_are_not_one_view_twice():
    yaws = np.array([0, 0, 0, 0, 0, 0, -30, 30])
    shapes = project(FACE.rest[None], np.c_[yaws, 0 * yaws]) + np.random.default_rng(0).normal(0, 2e-4, (8, 70, 2))
    first, second = choose_basis_views(shapes, built().section["stable"], np.random.default_rng(0))
    assert rms_error(first, second) > 0.2 * shape_size(first)


def test_a_fifth_of_the_points_may_be_missing():
    shapes = turning_heads(60)[1]
    holed = np.where(np.random.default_rng(0).random((60, 70, 1)) < 0.2, np.nan, shapes)
    filled = fill_missing(holed)
    np.testing.assert_array_equal(filled[~np.isnan(holed)], shapes[~np.isnan(holed)])
    assert rms_error(filled, shapes).mean() < 0.2
    holed[0, 2:] = np.nan
    assert transfer_error(build(holed, parameters=6).section) < 1


@pytest.mark.parametrize(
    "shapes",
    [
        turning_heads(5, turns=(3, 2))[1] + np.random.default_rng(0).normal(0, 1, (5, 70, 2)),
        turning_heads(8, turns=(0, 0))[1],
        turning_heads(1)[1][[0, 0, 0]],
        turning_heads(12)[1][:, [0, 8, 16, 30, 36, 45]],
        np.concatenate([turning_heads(6)[1] + shift for shift in range(3)], axis=1),
    ],
    ids=["few and noisy", "frontal", "copies", "6 points", "210 points"],
)
def test_thin_training_sets_give_a_model_that_fits_them(shapes):
    model = load_ispm(build_section(shapes))
    views, parameters, _ = read_all(model, shapes)
    assert (rms_error(synthesise_all(model, views, parameters), shapes) < 0.02 * shape_size(shapes)).all()
    assert np.abs(parameters).max() < 5


def test_a_seed_repeats_a_model():
    again = build(turning_heads(60)[1], parameters=6).section
    assert all(np.array_equal(again[key], array) for key, array in built().section.items())


def test_unusable_shapes_are_refused():
    shapes = turning_heads(5)[1]
    for bad, cause in (
        (shapes[:2], "needs 3 faces"),
        (shapes[:, :5], "not 5"),
        (shapes[..., [0, 0]], "span an area"),
        (np.where(np.arange(70)[:, None] == 7, np.nan, shapes), "point 7"),
    ):
        with pytest.raises(BadInput, match=cause):
            build_section(bad)


def test_the_ispm_is_more_compact_and_more_specific_than_both_baselines(monkeypatch):
    monkeypatch.setattr(experiments, "_GENERATED", 20)
    heads, turns = turning_heads(80)[0], np.random.default_rng(0).uniform(-1, 1, (80, 2)) * [45, 22]
    blends = np.concatenate([SCALE * FACE.rest[None], MOVES])
    shapes = ShapeSet("demo", project(heads, turns), turns[:, 0], np.arange(80) >= 70, heads, blends)
    ispm, alignment, *baselines = experiments.compare(shapes, METHODS)
    assert [row["method"] for row in baselines] == ["fsm", "coupled"]
    assert alignment["ipa_px"] < 1
    assert ispm["reconstruction_pct"] < 3
    for row in baselines:
        assert row["reconstruction_pct"] < 3
        assert ispm["modes"] < row["modes"]
        assert ispm["specificity"] < row["specificity"]
        assert ispm["impossible_px"] < row["impossible_px"] / 2
