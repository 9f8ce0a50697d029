"""`facewire lab correspondence`: the experiments of chapter 3 of Saragih (2008)."""

import click

from facewire_lab.experiment import Lab, Row, experiment

PARTS = ("box", "tracker", "thesis")


@experiment
@click.option(
    "--part",
    "parts",
    type=click.Choice(PARTS),
    multiple=True,
    default=PARTS,
    help="Only the trials from a box, those from the tracker, or the thesis's own variants. Repeatable.",
)
def command(lab: Lab, parts: tuple[str, ...]) -> list[Row]:
    """Learn marks from one marked picture, and compare them with IMM's own and with dense optical flow."""
    from facewire_lab.correspondence.trials import run

    return run(lab, parts)
