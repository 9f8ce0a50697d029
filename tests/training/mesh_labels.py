"""Labels for `facewire train mesh` that need no peer. The benchmarks use this too."""

import numpy as np
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from tracker import mesh_topology
from tracker.model.loading import load_models
from tracker.vision.solid.mesh import mesh_of, shipped_mesh_model


def made_up_labels(count: int) -> dict:
    """Return what the shipped mesh makes of random faces."""
    shape_model = load_models(None)[0].head.shape_model
    rng, (_, uv, groups) = np.random.default_rng(0), mesh_topology()
    shapes = rng.normal(0, 0.6, (count, len(shape_model.modes)))
    heads = shape_model.structure + np.tensordot(shapes, shape_model.modes, 1)
    turns = Rotation.from_euler("YXZ", rng.normal(0, 12, (count, 3)), degrees=True).as_matrix()
    landmarks = (turns @ heads).mT[..., :2] * [80, -80] + 80
    meshes = np.array([mesh_of(shape_model, shipped_mesh_model(), points) for points in landmarks])
    mirrored = meshes[:, cKDTree(uv).query(uv * [-1, 1] + [1, 0])[1]] * [-1, 1, 1] + [159, 0, 0]
    return {"version": 1, "points": meshes[:, groups["landmarks"]], "meshes": np.stack([meshes, mirrored], axis=1)}
