"""`facewire train mesh`, on labels that the shipped mesh makes of random faces."""

import numpy as np
import pytest
from click.testing import CliRunner

from facewire_train.mesh.command import command
from tests.training.mesh_labels import made_up_labels
from tracker import BadInput, mesh_topology
from tracker.model.file import read_model, shipped_path
from tracker.model.loading import SHIPPED_MODEL
from tracker.vision.ispm import load_ispm
from tracker.vision.solid.mesh import load_mesh_model, mesh_of


@pytest.fixture(scope="module")
def shape_model():
    return load_ispm(read_model(shipped_path(SHIPPED_MODEL))["ispm"])


@pytest.fixture(scope="module")
def labels():
    return made_up_labels(260)


def train(folder):
    arguments = [str(folder / "labels.npz"), "-o", str(folder / "mesh.fwm")]
    return CliRunner().invoke(command, arguments, catch_exceptions=False)


def test_the_vertices_and_their_order_are_learned_from_the_labels(labels, shape_model, tmp_path):
    order = np.r_[np.random.default_rng(1).permutation(468), 468:478]
    np.savez(tmp_path / "labels.npz", **labels | {"meshes": labels["meshes"][:, :, order]})
    assert "from 234 faces" in train(tmp_path).output
    stored = read_model(tmp_path / "mesh.fwm")
    held_out = mesh_of(shape_model, load_mesh_model(stored["regression"]), labels["points"][0, :, :2])
    assert held_out == pytest.approx(labels["meshes"][0, 0, order], abs=0.5)
    for name in ("landmarks", "face_oval", "right_eye", "inner_lips", "midline"):
        assert order[stored["topology"]["groups"][name]].tolist() == mesh_topology().groups[name].tolist()
    assert len(stored["topology"]["triangles"]) == len(mesh_topology().triangles)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda labels: {"points": labels["points"]}, "not a file of mesh labels"),
        (lambda labels: labels | {"meshes": labels["meshes"][:, :, :468]}, "not a file of mesh labels"),
        (lambda labels: labels | {"points": labels["points"][:20], "meshes": labels["meshes"][:20]}, "20 sure faces"),
        (lambda labels: labels | {"points": np.roll(labels["points"], 1, axis=1)}, "mirror images"),
    ],
)
def test_unusable_labels_are_refused(labels, tmp_path, change, cause):
    np.savez(tmp_path / "labels.npz", **change(labels))
    with pytest.raises(BadInput, match=cause):
        train(tmp_path)
    assert not (tmp_path / "mesh.fwm").exists()
