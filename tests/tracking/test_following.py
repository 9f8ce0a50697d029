"""Finding, keeping and losing faces: rows 8, 9 and 11 to 13 of what users report of other trackers."""

import cv2
import numpy as np
import pytest

from benchmarks.clips import Head, load_clip, with_noise
from benchmarks.degradations import Shot, backlit
from benchmarks.metrics import landmark_errors
from facewire_train.demo import REST_POSE, Act, demo_act, project, render
from facewire_train.demo.puppet import shipped_puppet
from tests.tracking.acting import SIZE, demo_frames, drawn, error, play, room, shifted, shown
from tracker import Tracker
from tracker.follow.exposure import Exposure
from tracker.follow.finder import Finder
from tracker.follow.scene import Scene
from tracker.follow.schedule import whole
from tracker.model.loading import load_models
from tracker.vision.detect.detector import FAIR_SCORE
from tracker.vision.fit.records import Place
from tracker.vision.image import image_of


def test_the_demo_has_exactly_one_face_and_its_points_are_right():
    tracker = Tracker(max_faces=3)
    results = [tracker.process(frame, index / 30) for index, frame in enumerate(demo_frames())]
    assert {tuple(face.id for face in result.faces) for result in results} == {(0,)}
    truth = project(
        np.array([shipped_puppet().points(demo_act(index / 30)) for index in range(len(results))]), (640, 480)
    )
    errors = landmark_errors(np.array([result.faces[0].landmarks for result in results]), truth)
    assert np.median(errors) < 1.5
    assert errors.max() < 6


def test_nothing_is_found_in_clutter_noise_or_flat_frames():
    rng = np.random.default_rng(0)
    blobs = [
        cv2.resize(rng.integers(0, 256, (9, 12), np.uint8), SIZE, interpolation=cv2.INTER_CUBIC) for _ in range(30)
    ]
    noise = list(rng.integers(0, 256, (10, *SIZE[::-1]), np.uint8))
    flat = [np.full(SIZE[::-1], grey, np.uint8) for grey in (0, 128, 255)]
    assert not any(play([room(), *blobs, *noise, *flat], fps=3))


@pytest.mark.parametrize("empty_frames", [1, 33, 100, 901])
def test_a_face_is_found_within_nine_frames_and_dropped_within_three(empty_frames):
    empty = with_noise([room()] * 7, 2) * 140
    found = [face is not None for face in play(empty[:empty_frames] + shown(20) + empty[:20])]
    assert not any(found[:empty_frames])
    assert all(found[empty_frames + 8 : empty_frames + 20])
    assert not any(found[empty_frames + 22 :])


def test_a_small_face_is_found_when_it_enters_a_large_frame():
    empty = cv2.resize(room(), (1920, 1080))
    entered = empty.copy()
    entered[700:850, 1400:1600] = cv2.resize(drawn()[0], (200, 150), interpolation=cv2.INTER_AREA)
    assert play([empty] * 40 + [entered] * 9)[-1].box[2] < 70


def test_a_dark_room_and_hunting_exposure_lose_no_frame():
    picture, truth = drawn()
    gains = [0.12] * 20 + [3 ** np.sin(index / 4) for index in range(40)]
    faces = play(with_noise([cv2.convertScaleAbs(picture, alpha=gain) for gain in gains], 3))
    assert max(error(face, truth) for face in faces) < 10


@pytest.mark.parametrize(("brightness", "noise"), [(0.03, 3), (1, 80)])
def test_a_face_is_found_in_near_darkness_and_in_heavy_grain_but_an_empty_room_gives_none(brightness, noise):
    picture, truth = drawn()
    seen, empty = (with_noise([cv2.convertScaleAbs(each, alpha=brightness)] * 20, noise) for each in (picture, room()))
    assert max(error(face, truth) for face in play(seen)) < 10
    assert not any(play(empty, fps=3))


def test_a_dark_face_before_a_window_is_found():
    picture, truth = drawn()
    (frame,) = backlit(Shot.plain([picture], truth[None]), 6).frames
    assert error(play([frame])[0], truth) < 6


def test_the_face_is_kept_when_the_lamp_goes_out_and_comes_on():
    picture, truth = drawn()
    faces = play(with_noise([cv2.convertScaleAbs(picture, alpha=now) for now in [1] * 5 + [0.03] * 15 + [1] * 15], 2))
    assert {face.id for face in faces} == {0}
    assert max(error(face, truth) for face in faces) < 10


def test_jumps_of_a_face_width_keep_the_face_and_its_id():
    picture, truth = drawn(z=-0.8)
    jumps = np.random.default_rng(1).integers(-45, 45, (20, 2))
    faces = play([shifted(picture, *jump) for jump in jumps])
    assert {face.id for face in faces} == {0}
    assert max(error(face, truth + jump) for face, jump in zip(faces, jumps, strict=True)) < 8


@pytest.mark.parametrize("roll", [-90, -50, 50, 90])
def test_a_face_on_its_side_is_found_on_the_first_frame(roll):
    assert play(shown(1, roll=roll))[0].pose.roll == pytest.approx(roll, abs=4)


def test_a_face_that_turned_away_is_taken_back_unaided():
    turn = [drawn(yaw=yaw)[0] for yaw in (0, 20, 40, 60)]
    faces = play(turn + [room()] * 60 + turn[::-1] + shown(12))
    assert faces[30] is None
    assert error(faces[-1], drawn()[1]) < 4
    assert faces[-1].id == faces[0].id


def test_confidence_falls_as_more_of_the_face_is_covered():
    picture, truth = drawn()
    confidences = []
    for top in (SIZE[1], truth[33, 1], truth[27, 1] - 10):
        covered = picture.copy()
        covered[int(top) :] = 90
        face = play([picture] * 3 + [covered] * 3)[-1]
        confidences.append(face.confidence if face else 0)
    assert confidences[0] > 0.95 and confidences[0] > confidences[1] > confidences[2] and confidences[2] < 0.6


def crowd(*places):
    return render([Act(REST_POSE._replace(x=x, z=z)) for x, z in places], SIZE)[0]


def ids_by_size(result):
    return [face.id for face in sorted(result.faces, key=lambda face: face.box[2])]


def test_faces_that_cross_keep_their_ids():
    tracker = Tracker(max_faces=2)
    frames = [crowd((x, -1.0), (-0.7 * x, -0.7)) for x in np.linspace(-0.3, 0.3, 26)]
    results = [tracker.process(frame, index / 30) for index, frame in enumerate(frames + frames[-1:] * 5)]
    assert len(results[0].faces) == 2
    assert ids_by_size(results[-1]) == ids_by_size(results[0])


def test_a_face_of_another_size_does_not_inherit_the_id_of_one_that_went_behind_another():
    front = (0.0, -0.6)
    hiding = [crowd((x, -0.8), front) for x in np.linspace(-0.25, 0, 16)]
    frames = hiding + [crowd(front)] * 10 + [crowd((0.33, -1.45), front)] * 40
    tracker = Tracker(max_faces=3)
    results = [tracker.process(frame, index / 30) for index, frame in enumerate(frames)]
    assert ids_by_size(results[0]) == [1, 0]
    assert ids_by_size(results[-1]) == [2, 0]


@pytest.mark.parametrize("max_faces", [1, 2])
def test_a_larger_bystander_never_takes_over_even_while_the_user_is_hidden(max_faces):
    user, bystander = (-0.25, -0.9), (0.13, -0.5)
    frames = [crowd(user)] * 10 + [crowd(user, bystander)] * 20 + [crowd(bystander)] * 10 + [crowd(user, bystander)] * 3
    tracker = Tracker(max_faces=max_faces)
    primaries = [tracker.process(frame, index / 30).primary for index, frame in enumerate(frames)]
    assert {(face.id, face.pose.x < 0) for face in primaries if face} == {(0, True)}
    assert primaries[35] is None
    assert primaries[-1] is not None


def test_the_seat_is_given_up_when_the_user_stays_away():
    faces = play([crowd((-0.25, -0.9))] * 5 + [crowd((0.13, -0.5))] * 90)
    assert faces[-1].primary and faces[-1].id == 1


def test_real_clips_without_faces_give_none(shared_data):
    for name in ("bottle-detection", "car-detection"):
        clip = load_clip(shared_data / "clips" / "intel" / f"{name}.mp4")
        assert not any(play(clip.frames, fps=clip.fps))


@pytest.mark.parametrize(("pace", "rise"), [(8, 0), (6, 25), (4, 50)])
def test_real_people_of_one_size_are_told_apart_after_crossing(shared_data, pace, rise):
    heads = [Head(shared_data / "clips" / "grid" / f"{name}.mpg", 100, 20) for name in ("bbaf2n", "lrwp9a")]
    tracker, ids = Tracker(max_faces=2), []
    for index, x in enumerate([150] * 12 + list(range(150, 490, pace)) + [490] * 8):
        frame = np.full((480, 640, 3), 110, np.uint8)
        for head, centre in zip(heads, ((x, 240 - rise), (640 - x, 240)), strict=True):
            head.paste(frame, centre, index)
        ids.append([face.id for face in sorted(tracker.process(frame, index / 30).faces, key=lambda face: face.box[0])])
    assert len(ids[0]) == 2 and ids[-1] == ids[0][::-1]


def test_dark_frames_are_averaged_except_where_something_has_moved():
    dark = np.full((96, 128), 10, np.uint8)
    moved = dark.copy()
    moved[32:64, 32:64] = 16
    frames, exposure = with_noise([dark] * 11 + [moved], 2), Exposure()
    exposure.meter(image_of(frames[0]))
    seen = [exposure.applied_to(image_of(frame), index / 30).picture for index, frame in enumerate(frames)]
    assert seen[-1][:, 90:].std() < 0.6 * seen[0][:, 90:].std()
    assert seen[-1][32:64, 32:64].mean() / seen[-1][:, 90:].mean() == pytest.approx(1.6, abs=0.1)


def test_a_cut_to_a_curtain_is_seen_but_fresh_noise_is_no_cut():
    rng = np.random.default_rng(0)
    curtain = np.tile(rng.integers(0, 256, SIZE[0], np.uint8), (SIZE[1], 1))
    before, after, *noise = (
        Scene(image_of(each)) for each in (room(), curtain, *rng.integers(0, 256, (2, *SIZE[::-1]), np.uint8))
    )
    assert after.is_cut_from(before)
    assert not noise[1].is_cut_from(noise[0])


def test_faint_proposals_only_fill_a_short_list():
    detector, image = load_models(None)[0].detector, image_of(drawn()[0])
    fair = detector.propose(image, whole(image), 22, np.inf)
    filled = detector.propose(image, whole(image), 22, np.inf, at_least=len(fair) + 2)
    assert detector.propose(image, whole(image), 22, np.inf, at_least=1) == fair == filled[:-2]
    assert filled[-2].score < FAIR_SCORE <= fair[-1].score


def test_the_verifier_sees_in_its_mirror_what_it_sees_in_a_flipped_picture():
    verifier, picture = load_models(None)[0].verifier, np.random.default_rng(1).integers(0, 256, (12, 12), np.uint8)
    picture, place = cv2.resize(picture, (144, 144)), Place(71.5 + 71.5j, 1 + 0j)
    own, flipped = (verifier.look(image_of(each), place)[0] for each in (picture, picture[:, ::-1]))
    assert abs(verifier.look_in_mirror(image_of(picture), place) - flipped) < 0.3 * abs(own - flipped)


@pytest.mark.parametrize(("mirror_gain", "loses"), [(-3, True), (3, False)])
def test_a_new_face_loses_the_evidence_that_its_mirror_image_lacks_and_gains_none(monkeypatch, mirror_gain, loses):
    model, image = load_models(None)[0], image_of(drawn()[0])
    finder = Finder(model)
    found = finder.try_at(image, model.fitter.place_of((drawn()[1] @ [1, 1j]).astype(np.complex64)))
    closer = finder.look_closer(image, found)
    monkeypatch.setattr(model.verifier, "look_in_mirror", lambda *_: closer.faceness + mirror_gain)
    loss = closer.evidence - finder.examine(image, found).evidence
    assert loss > 0.5 if loses else loss == pytest.approx(0, abs=1e-3)


def test_a_small_blurred_face_is_found_in_a_still():
    picture = cv2.GaussianBlur(drawn()[0], (0, 0), 0.05 * np.ptp(drawn()[1][:, 0]))
    scale = 24 / np.ptp(drawn()[1][:, 0])
    assert Tracker().process_picture(cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)).faces
