"""A face's `landmarks_3d`, `matrix` and `mesh` in Python, and the mesh's topology."""

import json
import pickle
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from msgspec.structs import replace
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from benchmarks.engines import MESH_VERTICES
from facewire_train.demo import REST_POSE
from tests.daemon import ROOT
from tests.released.test_files import FILES, PICTURE
from tests.tracking.acting import SIZE, demo_frames, drawn, play
from tracker import BadInput, Result, Tracker, mesh_topology
from tracker.model.file import read_model, shipped_path, write_model
from tracker.model.loading import SHIPPED_MODEL
from tracker.results import EXTRA_NAMES
from tracker.scheme import EYE_CORNERS, MIRRORED_POINTS
from tracker.vision.solid import solids

TURNED = {"yaw": 25, "pitch": -10, "roll": 8, "x": 0.06}


@pytest.fixture(scope="module")
def tracker():
    return Tracker()


def face_in(tracker, **values):
    return tracker.process_picture(drawn(**values)[0]).primary


def projected(points, size, fov=60):
    focal = max(size) / 2 / np.tan(np.radians(fov / 2))
    return points[:, :2] / -points[:, 2:] * [focal, -focal] + (np.array(size) - 1) / 2


def in_head_frame(face):
    return (face.landmarks_3d - face.matrix[:3, 3]) @ face.matrix[:3, :3]


@pytest.mark.parametrize(("fov", "mirror"), [(60, False), (35, True), (150, False)])
def test_the_points_project_onto_the_landmarks_of_their_own_picture(fov, mirror):
    tracker, sizes = Tracker(fov=fov, mirror=mirror), [SIZE, (300, 420)]
    faces = [face_in(tracker, size=size, yaw=25) for size in sizes]
    tracker.fov = 90  # after the frames, and before their points are read
    for face, size in zip(faces, sizes, strict=True):
        assert (face.landmarks_3d[:, 2] < 0).all()
        assert projected(face.landmarks_3d, size, fov) == pytest.approx(face.landmarks, abs=0.01)


def test_the_matrix_is_the_pose_and_takes_a_turned_head_back_to_the_front(tracker):
    ahead, turned = face_in(tracker), face_in(tracker, **TURNED)
    turn = Rotation.from_euler("YXZ", turned.pose[:3], degrees=True).as_matrix()
    assert turned.matrix == pytest.approx(np.block([[turn, np.c_[list(turned.pose[3:])]], [0, 0, 0, 1]]), abs=1e-6)
    head = in_head_frame(turned)
    assert np.linalg.norm(head - in_head_frame(ahead), axis=1).mean() < 0.004
    assert head[EYE_CORNERS].mean(0) == pytest.approx(0, abs=0.002)
    assert 0.08 < head[45, 0] - head[36, 0] < 0.095
    assert 0.02 < head[30, 2] < 0.05 and head[0, 2] < -0.04 and head[8, 1] < -0.09  # the nose, an ear and the chin
    assert ahead.landmarks_3d[EYE_CORNERS, 2].mean() == pytest.approx(REST_POSE.z, rel=0.1)


def test_the_eye_corners_keep_their_distance_through_the_demo():
    points = np.array([face.landmarks_3d for face in play(demo_frames())])
    millimetres = 1000 * np.linalg.norm(points[:, 45] - points[:, 36], axis=1)
    assert millimetres.std() < 1


@pytest.mark.parametrize("values", [{}, TURNED, {"jawOpen": 1, "eyeBlinkLeft": 1}])
def test_the_mesh_passes_through_the_landmarks(tracker, values):
    face = face_in(tracker, **values)
    assert face.mesh.shape == (478, 3) and face.mesh is face.mesh
    assert face.mesh[list(MESH_VERTICES), :2] == pytest.approx(face.landmarks, abs=0.01)
    assert face.mesh[:468, 2].mean() == pytest.approx(0, abs=0.01)
    pixels_a_metre = max(SIZE) / 2 / np.tan(np.radians(30)) / -face.pose.z
    slope, _ = np.polyfit(-face.landmarks_3d[:, 2] * pixels_a_metre, face.mesh[list(MESH_VERTICES), 2], 1)
    assert slope == pytest.approx(1, abs=0.25)


def test_the_vertices_between_the_landmarks_follow_a_wink_and_the_jaw(tracker):
    def gaps(face):
        return face.mesh[[145, 374, 178], 1] - face.mesh[[159, 386, 81], 1]  # across the right eye, the left, the lips

    resting, acting = face_in(tracker), face_in(tracker, eyeBlinkLeft=1, jawOpen=1)
    right, left, _ = gaps(acting) / gaps(resting)[0]
    assert right > 0.7 and abs(left) < 0.2
    lips = acting.landmarks[66, 1] - acting.landmarks[62, 1]
    assert gaps(resting)[2] < 0.15 * lips and 0.7 * lips < gaps(acting)[2] < lips


def test_under_mirror_all_three_are_mirror_images(tracker):
    plain, mirrored = face_in(tracker, **TURNED), face_in(Tracker(mirror=True), **TURNED)
    flip = np.diag([-1, 1, 1, 1])
    assert mirrored.matrix == pytest.approx(flip @ plain.matrix @ flip, abs=1e-5)
    assert mirrored.landmarks_3d == pytest.approx(plain.landmarks_3d[MIRRORED_POINTS] * [-1, 1, 1], abs=1e-4)
    uv = mesh_topology().uv
    others = cKDTree(uv).query(uv * [-1, 1] + [1, 0])[1]
    assert mirrored.mesh == pytest.approx(plain.mesh[others] * [-1, 1, 1] + [SIZE[0] - 1, 0, 0], abs=0.02)


@given(arrays(np.float32, (70, 2), elements=st.floats(-1e6, 1e6, width=32)))
def test_any_landmarks_give_a_finite_mesh(tracker, landmarks):
    assert np.isfinite(replace(face_in(tracker), landmarks=landmarks).mesh).all()


def test_landmarks_of_another_shape_are_refused(tracker):
    face = face_in(tracker)
    with pytest.raises(ValueError, match="70 landmarks"):
        _ = replace(face, landmarks=face.landmarks[:68]).mesh


def test_a_message_has_what_was_asked_for_whatever_was_read(tracker):
    unasked = face_in(tracker)
    assert unasked.mesh is not None and not unasked.to_message().keys() & {*EXTRA_NAMES, "extras"}

    result = Tracker(extras=["mesh", "matrix"]).process_picture(drawn()[0])
    sent = json.dumps(result.to_message(), allow_nan=False)
    received = Result.from_message(json.loads(sent))
    assert json.dumps(received.to_message()) == sent and received.primary.landmarks_3d is None
    assert np.array_equal(received.primary.mesh, unasked.mesh)
    assert np.array_equal(received.primary.matrix, unasked.matrix)
    assert np.array_equal(pickle.loads(pickle.dumps(result)).primary.mesh, unasked.mesh)
    with pytest.raises(BadInput, match="landmarks_3d, matrix, mesh"):
        Tracker(extras=["meshes"])


def test_a_model_with_its_own_points_has_only_the_matrix(tracker, caplog):
    solids._warn_once.cache_clear()  # an earlier test may have had the warning
    face = Tracker(model=FILES / "own.fwm", extras=EXTRA_NAMES).process_picture(PICTURE).primary
    assert face.mesh is None and face.landmarks_3d is None
    assert face.to_message().keys() & set(EXTRA_NAMES) == {"matrix"}
    assert np.array_equal(face.matrix, tracker.process_picture(PICTURE).primary.matrix)
    assert caplog.text.count("leaving out landmarks_3d and mesh") == 1


def test_a_model_with_only_its_own_shape_parameters_has_all_three(tracker, tmp_path):
    section = read_model(shipped_path(SHIPPED_MODEL))["ispm"]
    fewer = section | {"modes": section["modes"][5:9], "reader": section["reader"][5:9]}
    write_model(tmp_path / "own.fwm", {"name": "own", "ispm": fewer})
    own, standard = face_in(Tracker(model=tmp_path / "own.fwm"), **TURNED), face_in(tracker, **TURNED)
    assert len(own.ispm.shape) == 4
    assert all(np.array_equal(getattr(own, name), getattr(standard, name)) for name in EXTRA_NAMES)


def test_tracking_does_not_load_the_mesh(monkeypatch):
    monkeypatch.setattr("tracker.vision.solid.solids.shipped_mesh_model", lambda: pytest.fail("loaded"))
    assert Tracker(extras=["landmarks_3d", "matrix"]).process(drawn()[0], 0).to_message()["faces"]


def test_the_topology_needs_no_compiler():
    program = "import sys, tracker; tracker.mesh_topology(); sys.exit('numba' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], cwd=ROOT, check=True)


def test_the_triangles_are_one_skin_whose_borders_are_the_outline_the_eyes_and_the_mouth():
    triangles, _, groups = mesh_topology()
    edges = Counter(zip(triangles.ravel().tolist(), np.roll(triangles, -1, axis=1).ravel().tolist(), strict=True))
    assert set(edges.values()) == {1} and np.unique(triangles).tolist() == list(range(468))
    borders = {frozenset(edge) for edge in edges if edge[::-1] not in edges}
    rings = [groups[name] for name in ("face_oval", "right_eye", "left_eye", "inner_lips")]
    assert borders == {frozenset(edge) for ring in rings for edge in zip(ring, np.roll(ring, 1), strict=True)}
    assert [len(ring) for ring in rings] == [36, 16, 16, 20]


def test_the_triangles_face_the_camera_and_the_texture_has_no_fold(tracker):
    def areas(points):
        a, b, c = (points[corner, 0] - 1j * points[corner, 1] for corner in triangles.T)
        return ((b - a).conj() * (c - a)).imag

    triangles, uv, _ = mesh_topology()
    assert uv.min() > 0 and uv.max() < 1 and (areas(uv) > 0).all()
    assert (areas(face_in(tracker, jawOpen=0.3).mesh) > 0).mean() > 0.97


def test_the_groups_hold_the_landmarks_of_their_names():
    groups = mesh_topology().groups
    assert tuple(groups["landmarks"]) == MESH_VERTICES
    for name, start, stop in [
        ("jaw", 0, 17), ("right_brow", 17, 22), ("left_brow", 22, 27), ("nose_ridge", 27, 31), ("midline", 27, 31),
        ("right_eye", 36, 42), ("left_eye", 42, 48), ("outer_lips", 48, 60), ("inner_lips", 60, 68),
    ]:  # fmt: skip
        wanted = MESH_VERTICES[start:stop]
        assert tuple(vertex for vertex in groups[name] if vertex in wanted) == wanted
    uv = mesh_topology().uv
    for name, pupil in (("right_iris", 68), ("left_iris", 69)):
        assert uv[groups[name]].mean(0) == pytest.approx(uv[MESH_VERTICES[pupil]], abs=0.003)
