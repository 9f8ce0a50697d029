"""`facewire train mesh`."""

from pathlib import Path

import click

from tracker.errors import BadInput

_FILE = click.Path(dir_okay=False, path_type=Path)
_HELD_OUT = 10  # one face in this many


@click.command("mesh")
@click.argument("labels", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("-o", "--output", type=_FILE, required=True, help="The file to write, as models/mesh-478.fwm.")
def command(labels: Path, output: Path) -> None:
    """Learn the mesh from the 70 points, and derive its triangles.

    LABELS is a file from 'python -m benchmarks.label_meshes'.
    """
    import numpy as np

    from facewire_train.mesh.labels import eye_distances, load_mesh_labels
    from facewire_train.mesh.regression import fit_mesh_model, in_head_frame
    from facewire_train.mesh.topology import derive_topology
    from tracker.model.file import read_model, shipped_path, write_model
    from tracker.model.loading import SHIPPED_MODEL
    from tracker.vision.ispm import load_ispm
    from tracker.vision.solid.mesh import load_mesh_model, mesh_of

    if output.suffix != ".fwm" or not output.parent.is_dir():
        raise BadInput(f"cannot write {output}; give a name that ends in .fwm, in a folder that exists")
    shape_model = load_ispm(read_model(shipped_path(SHIPPED_MODEL))["ispm"])
    meshes, landmarks, mirror = every = load_mesh_labels(labels)
    held_out = np.arange(len(meshes)) % _HELD_OUT == 0
    examples = in_head_frame(shape_model, every._replace(meshes=meshes[~held_out]).with_mirror_images())
    regression = fit_mesh_model(examples, landmarks)
    model = load_mesh_model(regression)
    write_model(output, {"regression": regression, "topology": derive_topology(examples.heads, landmarks, mirror)})

    truth = meshes[held_out]
    errors = np.array([mesh_of(shape_model, model, mesh[landmarks, :2]) for mesh in truth]) - truth
    errors *= 100 / eye_distances(truth[:, landmarks])[:, None, None]
    click.echo(
        f"Wrote {output} from {(~held_out).sum()} faces. From the true points of {len(truth)} others, the mean error "
        f"is {np.linalg.norm(errors[..., :2], axis=-1).mean():.2f}% of the eye distance in the picture, "
        f"and {np.abs(errors[..., 2]).mean():.2f}% in depth."
    )
