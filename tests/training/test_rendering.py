"""The faces with exact labels."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from facewire_train.facemodel import load_face_model, load_takes
from facewire_train.faces import load_labels, load_pictures
from facewire_train.rendering.acts import Act, Director
from facewire_train.rendering.facing import facing_table
from facewire_train.rendering.head import load_head
from facewire_train.rendering.portraits import Studio
from facewire_train.rendering.raster import draw_triangles
from facewire_train.rendering.sitters import SitterFitter, is_resting
from tests.tracking.acting import play, weights
from tracker import Tracker
from tracker.model.file import read_model, shipped_path
from tracker.model.loading import SHIPPED_MODEL
from tracker.scheme import weights_named


def act(gaze=None, turn=None, **amounts):
    row = np.zeros(52)
    for name, amount in amounts.items():
        row[weights_named(name)] = amount
    return Act(row, gaze, turn)


@pytest.fixture(scope="module")
def head(shared_data):
    return load_head(shared_data)


@pytest.fixture(scope="module")
def sittings(shared_data, head):
    """Held-out people: each one's photo, labels, and a function that draws an act."""
    labels = load_labels(shared_data, "val")
    labels, studio = labels[is_resting(labels) & (np.abs(labels.yaw_pitch_roll).max(1) < 8)][:9], Studio(head)
    fit = SitterFitter(head, read_model(shipped_path(SHIPPED_MODEL))["ispm"]["structure"].T)

    def sit(photo, points):
        sitter = fit(photo, points, np.random.default_rng(0))
        return photo, points, lambda each: studio.draw(sitter, each, photo * 0, np.random.default_rng(0))

    return list(map(sit, load_pictures(shared_data, labels.name), labels.points, strict=True))


@pytest.fixture
def sitting(sittings):
    return sittings[0]


def read_after_rest(sittings, acted):
    tracker, faces = Tracker(), []
    for _, _, draw in sittings:
        rest, posed = (np.pad(draw(each).picture, ((70, 70), (120, 120))) for each in (act((0, 0)), acted))
        tracker.forget()
        faces.append(play([rest] * 20 + [posed] * 6, tracker)[-1])
    return faces


def test_the_nearer_triangle_wins_whichever_is_drawn_first():
    corners = np.array([[0, 0], [9, 0], [0, 9]])
    vertices = np.array([[x, y, near, 0, 0, light] for near, light in ((2, 0.5), (1, 1)) for x, y in corners], float)
    for triangles in (np.array([[0, 1, 2], [3, 4, 5]]), np.array([[3, 4, 5], [0, 2, 1]])):
        canvas, nearness = np.zeros((10, 10, 1), np.uint8), np.zeros((10, 10), np.float32)
        draw_triangles(canvas, nearness, vertices, triangles, np.full((2, 2, 1), 201, np.float32))
        assert (canvas[2, 2, 0], canvas[8, 8, 0]) == (100, 0)


def test_a_sitter_at_rest_is_the_photo_with_its_labels(sitting):
    photo, labels, draw = sitting
    portrait = draw(act())
    assert portrait.points[:, :2] == pytest.approx(labels[:, :2], abs=0.01)
    assert np.abs(portrait.picture.astype(int) - photo).mean() < 4


@pytest.mark.parametrize("others", [{}, {"eyeSquint": 0.6, "eyeLookDown": 0.5}])
def test_a_blink_is_its_share_of_the_gap_that_other_weights_leave(sitting, others):
    points = np.array([sitting[2](act(eyeBlink=blink, **others)).points for blink in (0, 0.5, 1)])
    gaps = (points[:, [41, 40], 1] - points[:, [37, 38], 1]).mean(1)
    assert gaps / gaps[0] == pytest.approx([1, 0.5, 0], abs=0.08)


@pytest.mark.parametrize("gaze", [(-25, 0), (25, 0), (0, -12)])
def test_the_pupil_s_label_lies_on_the_drawn_iris(sitting, gaze):
    ahead, portrait = (sitting[2](act(each, eyeWide=1)) for each in ((0, 0), gaze))
    assert np.sign((portrait.points - ahead.points)[68, :2].round()) == pytest.approx(np.sign(gaze))
    x, y = portrait.points[68, :2].round().astype(int)
    assert portrait.picture[y, x] < 0.75 * portrait.picture[y, x - 7 : x + 8].max()


def test_a_profile_has_its_nose_at_its_outline(sitting):
    portrait = sitting[2](act(turn=Rotation.from_euler("Y", 90, degrees=True).as_matrix()))
    x, y = portrait.points[30, :2]
    assert np.flatnonzero(portrait.picture[round(y)] > 5).max() == pytest.approx(x, abs=3)


def test_no_act_pushes_the_lips_through_each_other(shared_data):
    model, rng = load_face_model(shared_data), np.random.default_rng(0)
    director = Director(model, load_takes(shared_data))
    rows = np.array([director.draw(rng).weights for _ in range(1000)])
    points = model.shapes(np.zeros(len(model.identity)), rows)
    assert rows.min() >= 0 and rows.max() <= 1 and (rows.max(0) > 0.3).sum() > 44
    assert np.percentile(points[:, 62, 1] - points[:, 66, 1], 1) > -0.0005


def test_a_turn_hides_the_far_eye_and_jaw_but_not_the_near_ones(head):
    level = facing_table(head)[5]
    assert level[7, 17:].min() > 0.9
    assert level[13, [45, 15, 13]].min() > 0.9 and level[13, [36, 1, 3]].max() < 0.1


@pytest.mark.parametrize("lid", [0.25, 0.5, 0.75])
def test_the_tracker_reads_how_far_a_lid_is_shut(sittings, lid):
    faces = read_after_rest(sittings, act((0, 0), eyeBlink=lid))
    assert np.median(weights(faces, "eyeBlinkLeft")) == pytest.approx(lid, abs=0.15)


def test_the_tracker_reads_lowered_brows(sittings):
    faces = read_after_rest(sittings, act((0, 0), browDown=1))
    assert np.median(weights(faces, "browDownLeft", "browDownRight"), 0).min() > 0.5


@pytest.mark.xfail(strict=True, raises=AssertionError, reason="the fitter sees half of one brow's move alone")
@pytest.mark.parametrize(("down", "up"), [("Left", "Right"), ("Right", "Left")])
def test_the_tracker_reads_one_brow_down_while_the_other_is_up(sittings, down, up):
    faces = read_after_rest(sittings, act((0, 0), **{f"browDown{down}": 1, f"browOuterUp{up}": 1}))
    lowered, raised, *others = np.median(
        weights(faces, f"browDown{down}", f"browOuterUp{up}", f"browDown{up}", f"browOuterUp{down}"), 0
    )
    assert min(lowered, raised) > 0.5 and max(others) < 0.15


@pytest.mark.parametrize(("pitch", "lids"), [(-18, {"eyeLookUp": 0.5}), (18, {"eyeLookDown": 0.5})])
def test_the_tracker_reads_a_look_up_or_down_within_four_degrees(sittings, pitch, lids):
    faces = read_after_rest(sittings, act((0, pitch), **lids))
    assert np.median([face.gaze.pitch for face in faces]) == pytest.approx(pitch, abs=4)
