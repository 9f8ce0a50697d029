"""`facewire lab ispm`: the experiments of the ISPM thesis's chapter 6."""

import click

from facewire_lab.experiment import Lab, Row, experiment

METHODS = ("ispm", "fsm", "coupled")


@experiment
@click.option("--method", "methods", type=click.Choice(METHODS), multiple=True, help="Run only this one; repeatable.")
def command(lab: Lab, methods: tuple[str, ...]) -> list[Row]:
    """Compare the ISPM with the flexible shape model and the coupled-view model."""
    from facewire_lab.ispm.experiments import run

    return run(lab, [method for method in METHODS if method in (methods or METHODS)])
