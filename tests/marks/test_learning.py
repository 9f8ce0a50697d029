from dataclasses import replace

import cv2
import numpy as np
import pytest

from facewire_lab.correspondence.trials import THESIS, VARIANTS, line_error
from facewire_train.correspondence.groupwise import Linearised, Moments, Ppca, expect, learn_group
from facewire_train.correspondence.learning import judge, learn_pairs, refine_together
from facewire_train.correspondence.mesh import CANVAS_SIDE, Template, edges
from facewire_train.correspondence.mirror import mirrored
from facewire_train.correspondence.pairwise import Problem, Recipe, em_step, learn_pair, marginal_cost
from facewire_train.correspondence.starts import between_faces
from facewire_train.linear import as_complex, rms_error
from tests.marks.photos import cloth, puppet
from tracker.scheme import MIRRORED_POINTS


@pytest.fixture(scope="module")
def template():
    return Template(*cloth())


def error_of(template, picture, truth, recipe, guess=None):
    view = template.look(picture, template.marks if guess is None else guess)
    return rms_error(template.marks_in(view, learn_pair(template, view, recipe)), truth)


def problem_of(template, recipe, **changes):
    picture, truth = cloth(**changes)
    view = template.look(picture, truth)
    problem = Problem(template, view, template.levels[1], recipe, template.vertices)
    return problem, *problem.first_guess(view.start)


@pytest.mark.parametrize("recipe", [Recipe(), Recipe(deforms_appearance=True), *VARIANTS.values()])
def test_a_known_bend_is_recovered(template, recipe):
    picture, truth = cloth(bend=4, shift=(3, -2))
    assert rms_error(template.marks, truth) > 4
    assert error_of(template, picture, truth, recipe) < 0.5


def test_no_motion_gives_the_marks_back(template):
    assert error_of(template, *cloth(), Recipe()) < 0.01


def test_appearance_deformation_absorbs_side_light(template):
    lit = cloth(bend=4, light=70)
    assert error_of(template, *lit, VARIANTS["c"]) < min(0.5, error_of(template, *lit, VARIANTS["f"]) / 2)


def test_the_robust_likelihood_ignores_a_blot(template):
    picture, truth = cloth(bend=3)
    picture[95:125, 95:125] = 255
    assert error_of(template, picture, truth, VARIANTS["e"]) < error_of(template, picture, truth, VARIANTS["f"]) / 2


@pytest.mark.parametrize("scale", [0.5, 9])
def test_any_resolution_gives_the_same_marks(template, scale):
    picture, truth = cloth(bend=3)
    picture = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_LINEAR)
    truth, guess = ((shape + 0.5) * scale - 0.5 for shape in (truth, template.marks))
    assert error_of(template, picture, truth, Recipe(), guess) < 0.5 * scale


def test_marks_that_coincide_and_a_blank_picture_are_survived():
    picture, marks = cloth()
    template = Template(picture, np.vstack([marks, marks[7]]))
    bent, truth = cloth(bend=3)
    assert error_of(template, bent, np.vstack([truth, truth[7]]), Recipe()) < 0.5
    blank = template.look(np.zeros_like(picture), template.marks)
    (shape,) = learn_group(template, [blank], [learn_pair(template, blank, Recipe())])
    assert np.isfinite(shape).all()
    assert template.mismatch(blank, shape) == pytest.approx(1)


def test_a_step_goes_where_the_cost_falls(template):
    problem, deformation, hyperparameters = problem_of(template, THESIS, bend=4, light=20)
    deformation[:2] += 0.7
    _, _, gradient, priors, _ = problem.linearise(deformation)
    pulls = [
        weight * prior @ z for weight, prior, z in zip(hyperparameters.stiffness, priors, deformation, strict=True)
    ]
    slope = 2 * (gradient + np.concatenate(pulls))
    for field in range(3):
        nudge = np.zeros_like(deformation)
        nudge[field] = 0.2
        rise = problem.cost(deformation + nudge, hyperparameters) - problem.cost(deformation - nudge, hyperparameters)
        assert rise / 2 == pytest.approx(slope @ nudge.ravel(), rel=0.25)


def test_em_lowers_the_marginal_cost_and_forgets_its_start(template):
    problem, deformation, first = problem_of(template, THESIS, bend=4, light=20)
    linearisation, ends = problem.linearise(deformation), []
    for value in (0.01, 10.0):
        steps = [first._replace(precision=value, stiffness=np.ones(3))]
        for _ in range(200):
            steps.append(em_step(linearisation, steps[-1], from_residuals=False))
        assert (np.diff([marginal_cost(linearisation, step) for step in steps]) < 1e-6).all()
        ends.append([steps[-1].precision, *steps[-1].stiffness])
    assert ends[0] == pytest.approx(ends[1], rel=0.05)


def test_em_loosens_the_prior_for_a_stronger_bend(template):
    rates = []
    for bend in (1, 6):
        problem, *guess = problem_of(template, replace(Recipe(), em_steps=10), bend=bend)
        precision, stiffness = problem.solve(*guess)[1]
        rates.append(precision * stiffness)
    assert (rates[0] > 2 * rates[1]).all()


def test_a_group_is_aligned_without_pairwise_help(template):
    pictures, truth = zip(*(cloth(seed, bend=3) for seed in range(1, 5)), strict=True)
    views = [template.look(picture, template.marks) for picture in pictures]
    shapes = learn_group(template, views, [view.start for view in views])
    learned = np.array([template.marks_in(*pair) for pair in zip(views, shapes, strict=True)])
    assert rms_error(template.marks, np.array(truth)).min() > 2.5
    assert rms_error(learned, np.array(truth)).max() < 1


def face_template(time_s, points):
    picture, marks = puppet(time_s)
    return Template(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), marks[points])


def test_marks_find_their_partners_in_the_mirror_unless_they_have_none(template):
    face = face_template(0.0, slice(48))
    flipped = face.vertices[MIRRORED_POINTS[:48]] * [-1, 1] + [CANVAS_SIDE - 1, 0]
    assert mirrored(face).marks == pytest.approx(flipped)
    assert mirrored(face_template(0.0, np.r_[0:9, 17:22, 27:42])) is None
    assert mirrored(template) is None


def test_the_mirror_image_s_opinion_leaves_a_copy_of_the_template_its_own_marks():
    picture, truth = puppet(0.0)
    grey, marks = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), truth[:48] + np.random.default_rng(0).normal(0, 2, (48, 2))
    face = Template(grey, marks)
    views = [face.look(grey, marks + 2)] * 2
    shapes = refine_together(face, views, learn_pairs(face, views, trusts_start=False), trusts_start=False)
    assert mirrored(face) is not None
    assert rms_error(judge(face, views, shapes)[0].marks, marks) < 0.3


@pytest.mark.parametrize("unit", [1, 1 + 1j])
def test_the_m_step_recovers_a_model_from_exact_weights(unit):
    rng = np.random.default_rng(0)

    def draw(*size):
        return rng.normal(size=size) * unit.real + (1j * rng.normal(size=size) if unit.imag else 0)

    basis, gains, offsets = draw(200, 3), np.r_[1, 1 + 0.2 * draw(59)], np.r_[0, draw(59)]
    weights = np.column_stack([np.ones(60), rng.normal(size=(60, 2))])
    vectors = gains[:, None] * (weights @ basis.T) + offsets[:, None] + 0.1 * draw(60, 200)
    pictures = [
        Moments(np.outer(x, q), np.outer(q, q), np.vdot(x, x).real) for x, q in zip(vectors, weights, strict=True)
    ]
    model = Ppca(basis + 0.2 * draw(200, 3), np.ones_like(gains), np.zeros_like(offsets), 1.0)
    for _ in range(20):
        model.maximise(pictures)
    assert model.noise == pytest.approx(0.01, rel=0.1)
    assert np.corrcoef(abs(model.gains[1:]), abs(gains[1:]))[0, 1] > 0.99


def test_the_e_step_finds_a_picture_s_weights(template):
    rng, level = np.random.default_rng(0), template.levels[2]
    crop = level.crop(level.images(template.view, edges), template.vertices)
    jacobian, hessian = level.jacobian(crop), level.motion_hessian(crop)
    assert (jacobian.T @ jacobian).toarray() == pytest.approx(hessian, abs=1e-3 * hessian.max())
    shape_mode, texture_mode = as_complex(rng.normal(size=template.vertices.shape)), rng.normal(size=crop.values.size)
    shape = Ppca(np.column_stack([as_complex(template.vertices), shape_mode]), np.ones(2), np.zeros(2), 1e-3)
    move = 0.5 * np.r_[shape_mode.real, shape_mode.imag]
    mean = (crop.values.ravel() + jacobian @ move - 3) / 2 + 1.5 * texture_mode
    appearance = Ppca(np.column_stack([mean, texture_mode]), np.array([1, 2]), np.array([0, 3]), 1e-4)
    picture = Linearised(template.vertices, crop.values.ravel(), jacobian, hessian)
    shape_moments, appearance_moments = expect(picture, 1, shape, appearance)
    assert shape_moments.second[0] == pytest.approx([1, 0.5], abs=0.01)
    assert appearance_moments.second[0] == pytest.approx([1, -1.5], abs=0.01)
    assert shape_moments.cross[:, 0] == pytest.approx(as_complex(template.vertices) + 0.5 * shape_mode, abs=0.02)


def test_marks_follow_the_tracker_s_points_in_any_scheme():
    (_, closed), (_, speaking) = puppet(0.0), puppet(7.54)
    assert between_faces(closed[:68] + 1, closed, speaking) == pytest.approx(speaking[:68] + 1, abs=0.2)
    midpoints = [(shape[[36, 42, 0]] + shape[[37, 43, 1]]) / 2 for shape in (closed, speaking)]
    assert between_faces(midpoints[0], closed, speaking) == pytest.approx(midpoints[1], abs=0.01)


def test_the_line_error_forgives_sliding_only():
    truth = np.array([[[0.0, 0], [10, 0], [20, 0]]])
    lines = [(np.arange(3), False)]
    assert line_error(truth + np.array([[3, 0], [3, 0], [-3, 0]]), truth, lines) == pytest.approx(0, abs=1e-6)
    assert line_error(truth + np.array([0, 2]), truth, lines) == pytest.approx(2)
