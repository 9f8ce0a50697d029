"""Running another checkout's Facewire under this Python."""

from pathlib import Path

import click

from benchmarks.worker import ROOT

before_option = click.option(
    "--before",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help="An earlier checkout, whose daemon is timed too.",
)


def environment_for(checkout: Path, scratch: Path) -> dict[str, str]:
    """Return the variables with which `python -P` imports that checkout's product, and this one's benchmarks."""
    links = {"tracker": checkout / "tracker", "facewire_models": checkout / "models", "benchmarks": ROOT / "benchmarks"}
    for name, target in links.items():
        (scratch / name).symlink_to(target)
    return {"PYTHONPATH": str(scratch), "XDG_STATE_HOME": str(scratch)}
