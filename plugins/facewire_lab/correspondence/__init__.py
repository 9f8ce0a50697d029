"""`facewire lab correspondence`: the experiments of chapter 3 of Saragih (2008)."""

from facewire_lab.experiment import Lab, Row, experiment


@experiment
def command(lab: Lab) -> list[Row]:
    """Learn marks from one marked picture, and compare them with IMM's own and with dense optical flow."""
    from facewire_lab.correspondence.trials import run

    return run(lab)
