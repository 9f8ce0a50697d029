"""``facewire train models``: make the shipped model from the data folder."""

from pathlib import Path

import click


@click.command()
@click.option(
    "--data",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    required=True,
    help="The folder that holds faces/ and the six other folders that the model card lists.",
)
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    default="models/facewire-70.fwm",
    show_default=True,
)
@click.option(
    "--checkpoints",
    type=click.Path(file_okay=False, path_type=Path),
    default="checkpoints",
    show_default=True,
    help="A run with the same settings resumes from here.",
)
@click.option(
    "--start",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    metavar="MODEL",
    help="Go on from a model that this command made, in half the time.",
)
@click.option(
    "--effort",
    type=click.FloatRange(1e-4, 1000),
    default=1.0,
    show_default=True,
    help="Scales the number of samples. At 1, two cores take under three hours.",
)
@click.option("--device", type=click.Choice(["cpu", "cuda"]), default="cpu", show_default=True)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
def command(
    data: Path, output: Path, checkpoints: Path, start: Path | None, effort: float, device: str, seed: int
) -> None:
    """Train the detector, the fitter, ISPM and the expression networks."""
    from facewire_train.standard_model.recipe import train_model

    train_model(data, output, checkpoints, start, effort=effort, device_name=device, seed=seed)
    click.echo(f"wrote {output}")
