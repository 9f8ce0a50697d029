import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facewire_train.fitting.canvas import centred_on_canvas, cut_canvas, onto_canvas
from facewire_train.fitting.examples import mirror_partners
from facewire_train.fitting.models import ShapeSpace, combine
from facewire_train.fitting.placement import learn_placement
from facewire_train.linear import apply_similarity, as_complex, as_points, fit_linear_model, procrustes, rms_error
from facewire_train.warp import Frame, pixel_grid, sample, triangulate, warp_weights
from tests.fitters.conftest import CARTOON

generators = st.integers(0, 2**32).map(np.random.default_rng)


def posed(shapes, rng):
    count = len(shapes)
    factors = rng.uniform(20, 90, count) * np.exp(1j * rng.uniform(-1, 1, count))
    return apply_similarity((factors, as_complex(rng.uniform(0, 500, (count, 2)))), shapes)


@given(generators)
def test_procrustes_removes_pose(rng):
    aligned, mean = procrustes(posed(np.tile(CARTOON, (5, 1, 1)), rng))
    assert np.allclose(aligned, mean)


@pytest.mark.parametrize("count", [20, 200])
def test_a_linear_model_finds_the_modes_that_made_the_data(count):
    rng = np.random.default_rng(0)
    vectors = 5 + rng.normal(size=(count, 3)) @ rng.normal(size=(3, 50))
    model = fit_linear_model(vectors, variance=1)
    assert np.allclose(model.modes @ model.modes.T, np.eye(3))
    assert np.allclose(model.synthesise(model.project(vectors)), vectors)
    assert np.allclose(model.project(vectors).std(axis=0, ddof=1), model.deviations)


def test_the_combined_model_merges_shape_and_appearance_that_move_together():
    shape = np.random.default_rng(0).normal(size=(30, 1))
    by_shape, by_appearance = combine(shape, 40 * shape)
    assert by_appearance / by_shape == pytest.approx(np.array([[40]]))


@given(generators)
def test_an_update_reaches_its_target_from_any_pose(rng):
    shapes = posed(CARTOON + rng.normal(0, 0.05, (10, *CARTOON.shape)), rng)
    space = ShapeSpace.learn(shapes, 1)
    starts, targets = space.parameters(shapes), space.parameters(shapes[::-1])
    assert np.allclose(space.shapes(space.updated(starts, space.updates(starts, targets))), shapes[::-1])


@given(generators)
def test_the_warp_is_exact_for_affine_maps_inside_and_past_the_hull(rng):
    reference, locations, matrix = rng.normal(size=(9, 2)), rng.normal(0, 3, (50, 2)), rng.normal(size=(2, 2))
    weights = warp_weights(reference, triangulate(reference), locations)
    assert np.allclose(weights @ (reference @ matrix + 7), locations @ matrix + 7)


def test_the_warp_meets_the_points_and_is_continuous_across_the_hull():
    values, triangles = np.random.default_rng(0).normal(size=len(CARTOON)), triangulate(CARTOON)
    assert np.allclose(warp_weights(CARTOON, triangles, CARTOON) @ values, values)
    line = np.linspace([-3, -2.1], [3, 2.5], 3000)
    assert np.abs(np.diff(warp_weights(CARTOON, triangles, line) @ values)).max() < 0.03


def test_sampling_interpolates_and_survives_any_location():
    image = np.array([[0, 10], [20, 30]], np.uint8)
    locations = np.array([[0.5, 0.25], [-9, 1], [np.inf, 1e30], [np.nan, np.nan]])
    assert sample(image, locations).tolist() == [10, 20, 30, 0]


def test_rendering_a_cropped_texture_gives_the_picture_back():
    picture = (pixel_grid(100, 100) @ [1.0, 1.5]).reshape(100, 100).astype(np.float32)
    frame, shape = Frame.around(CARTOON, 80), CARTOON * [35, 30] + 50
    painted = frame.render(frame.crop(picture, shape), shape, np.zeros((100, 100)))
    assert (painted > 0).mean() > 0.3
    assert np.abs(painted - picture)[painted > 0].max() < 2.5


@pytest.mark.parametrize("size", [20, 60, 400])
def test_a_canvas_keeps_positions_at_any_size(size):
    shape = CARTOON * size + 700.3
    distances = np.linalg.norm(pixel_grid(1400, 1400) - shape[10], axis=1).reshape(1400, 1400)
    spot = (255 * np.exp(-np.square(distances / (0.1 * size)))).astype(np.uint8)
    canvas, to_picture = cut_canvas(spot, shape, centred_on_canvas(CARTOON))
    centre = np.average(pixel_grid(*canvas.shape), axis=0, weights=canvas.ravel())
    assert centre == pytest.approx(onto_canvas(shape, to_picture)[10], abs=0.1)


def test_mirror_partners_are_found_only_for_symmetric_schemes():
    assert mirror_partners(CARTOON).tolist() == [4, 3, 2, 1, 0, 7, 6, 5, 9, 8, 10, 13, 12, 11]
    assert mirror_partners(np.delete(CARTOON, 8, axis=0)) is None


def test_placement_ignores_pictures_where_the_face_was_missed_or_misread():
    rng = np.random.default_rng(0)
    guides = posed(np.tile(rng.normal(size=(70, 2)), (8, 1, 1)), rng)
    shapes = (guides[:, :10] + guides[:, 20:30]) / 2
    placement = learn_placement([None, guides[1] + 30, *guides[2:]], shapes)
    assert rms_error(as_points(as_complex(guides) @ placement.mixes.T), shapes).max() < 1e-6


def test_without_any_face_the_shape_is_centred_on_the_guide_and_turns_with_it():
    guide = np.zeros((70, 2))
    guide[[36, 45]] = [[0, -50], [0, 50]]
    start = learn_placement([None] * 3, np.tile(CARTOON, (3, 1, 1))).mixes @ as_complex(guide + 200)
    assert start.mean() == pytest.approx(200 + 200j)
    assert np.angle(start[9] - start[8]) == pytest.approx(np.pi / 2)
