"""Whose face is primary, and whose calibration applies: portraits, passers-by, cuts and coming back."""

from functools import cache

import cv2
import numpy as np
import pytest
from msgspec.structs import replace

from benchmarks.clips import Head, load_clip, with_noise
from facewire_train.demo import REST_POSE, Act, render
from tests.tracking.acting import SIZE, drawn, play, room, shifted, shown
from tracker import Tracker
from tracker.calibration import Calibration
from tracker.follow.life import Life
from tracker.model.loading import load_models
from tracker.vision.image import image_of

PORTRAIT = (-0.55, -1.6)
TURNED = Calibration(pose=(40, 0, 0, 0, 0, -0.6), gaze=(0, 0), expression={})


@cache
def scene(*places, jaw=0.0):
    """The last face is the one whose jaw opens."""
    acts = [Act(REST_POSE._replace(x=x, z=z), {"jawOpen": jaw * ((x, z) == places[-1])}) for x, z in places]
    return render(acts, SIZE)[0]


def talking(count, *places):
    return [scene(*places, jaw=0.6 * (index // 4 % 2)) for index in range(count)]


def primaries(frames, tracker=None):
    return [face if face and face.primary else None for face in play(frames, tracker)]


@pytest.mark.parametrize("max_faces", [1, 2])
@pytest.mark.parametrize("alone", [0, 60])
def test_a_portrait_gives_way_to_a_live_face_even_if_it_is_larger(max_faces, alone):
    poster, user = (-0.16, -0.55), (0.25, -0.9)
    faces = primaries(with_noise([scene(poster)] * alone + talking(70, poster, user), 2), Tracker(max_faces))
    assert all(face.pose.x < 0 for face in faces[: max(alone, 1)])
    assert all(face.pose.x > 0 for face in faces[alone + (30 if alone else 60) :])


def shaken(picture, index):
    return shifted(picture, 2.3 * np.sin(index), 1.4 * np.cos(index / 2))


def flickering(picture, index):
    return cv2.convertScaleAbs(picture, alpha=1.3 ** np.sin(index / 3))


def crossed(picture, index):
    return cv2.rectangle(picture.copy(), (3 * index, 0), (3 * index + 12, SIZE[1]), (40, 40, 40), cv2.FILLED)


@pytest.mark.parametrize("disturb", [shaken, flickering, crossed])
def test_a_disturbed_portrait_does_not_pass_for_a_live_face(disturb):
    before = [disturb(scene(PORTRAIT), index) for index in range(60)]
    assert primaries(with_noise(before + talking(30, PORTRAIT, (0.1, -0.7)), 3))[-1].pose.x > 0


@pytest.mark.parametrize(("later", "is_live"), [({}, False), ({"jawOpen": 0.3}, True)])
def test_lips_that_part_are_a_sign_of_life_only_if_the_picture_shows_it(later, is_live):
    model, (picture, points) = load_models(None)[0], drawn()
    life, first = Life(model.verifier, 0.0), image_of(picture)
    fit = model.fitter.settle(first, model.fitter.place_of((points @ [1, 1j]).astype(np.complex64)))
    parted = fit.points.copy()
    parted[66] += 0.06j * fit.place.width
    life.watch(first, fit, 0.0)
    life.watch(image_of(shown(1, **later)[0]), replace(fit, points=parted), 0.1)
    assert life.is_live(0.1) == is_live


def test_a_user_who_only_sways_a_little_keeps_the_seat_from_a_talking_bystander():
    user, bystander = (-0.25, -0.9), (0.13, -0.5)
    swaying = [scene((user[0] + 0.002 * (index // 10), user[1])) for index in range(20)]
    assert {face.id for face in primaries(swaying + talking(70, user, bystander))} == {0}


def test_a_picture_that_was_chosen_stays_primary():
    tracker = Tracker()
    tracker.make_primary(play([scene(PORTRAIT)], tracker)[0].id)
    assert primaries(talking(70, PORTRAIT, (0.1, -0.7)), tracker)[-1].pose.x < 0


@pytest.mark.parametrize("phase", [0, 1, 2])
def test_after_a_cut_another_face_is_primary_at_once_under_a_new_id(phase):
    faces = primaries([scene((-0.25, -0.9))] * (20 + phase) + [scene((0.13, -0.5))] * 2)
    assert [face.id for face in faces[-3:]] == [0, 1, 1]


def test_a_loaded_calibration_passes_over_a_portrait_and_stays_with_the_first_live_face():
    tracker, user, other = Tracker(), (0.05, -0.55), (-0.3, -1.0)
    tracker.calibration = TURNED
    frames = [scene(PORTRAIT)] * 50 + talking(30, PORTRAIT, user) + [room()] * 200 + talking(30, other)
    faces = primaries(frames + talking(30, other, user), tracker)
    assert faces[79].relative_pose.yaw < -30
    assert faces[309].pose.x < 0 and abs(faces[309].relative_pose.yaw) < 10
    assert faces[-1].id == faces[79].id and faces[-1].relative_pose.yaw < -30


@pytest.mark.parametrize("pose", [{"roll": 90}, {"z": -2.2, "x": 0.6}, {"yaw": 60}])
@pytest.mark.parametrize("empty_frames", [20, 23])
def test_a_running_search_finds_within_nine_frames_what_a_fresh_tracker_finds(pose, empty_frames):
    picture = drawn(**pose)[0]
    assert play([picture])[0]
    assert play(with_noise([room()] * empty_frames + [picture] * 9, 2))[-1]


@pytest.fixture(scope="module")
def speakers(shared_data):
    return [shared_data / "clips" / "grid" / f"{name}.mpg" for name in ("bbaf2n", "lbax4n")]


def test_a_calibration_stays_with_a_real_person_when_another_takes_the_same_seat(speakers):
    first, second = (load_clip(path, count=30).frames for path in speakers)
    tracker = Tracker()
    tracker.calibration = TURNED
    faces = primaries(first + second * 6 + first, tracker)
    assert [faces[at].id for at in (29, 30, 209, 210)] == [0, 1, 1, 0]
    assert [faces[at].relative_pose.yaw < -25 for at in (29, 30, 209, 210)] == [True, False, False, True]


@pytest.mark.parametrize("width", [110, 150])
def test_a_real_passer_by_in_front_does_not_carry_the_only_seat_away(speakers, width):
    user, passer, frames = Head(speakers[0], 100, 20), Head(speakers[1], width, 20), []
    for index, x in enumerate([0] * 20 + list(range(120, 521, 10)) + [520] * 10):
        frames.append(np.full((480, 640, 3), 110, np.uint8))
        user.paste(frames[-1], (320, 250), index)
        if x:
            passer.paste(frames[-1], (x, 230), index)
    faces = primaries(frames)
    assert faces[-1].id == 0
    assert all(abs(face.landmarks[:, 0].mean() - 320) < 80 for face in faces if face)
