"""`facewire track`."""

import os
import re
from pathlib import Path
from typing import Any

import click

from tracker.cli.console import prepare_for_tracking
from tracker.cli.options import settings_from, tracking_options
from tracker.offline.options import STANDARD_OUTPUT, Options
lazy from tracker.offline.batch import track_files

_TIME = r"\s*((?:[0-9]{1,6}:){0,2}(?:[0-9]{1,6}(?:\.[0-9]*)?|\.[0-9]+))\s*s?\s*"


def _span(_: click.Context, __: click.Parameter, text: str | None) -> tuple[float, float] | None:
    if text is None:
        return None
    if found := re.fullmatch(f"{_TIME}[-–]{_TIME}", text):
        start, end = (
            sum(float(part) * 60**place for place, part in enumerate(time.split(":")[::-1])) for time in found.groups()
        )
        if start < end:
            return start, end
    raise click.BadParameter("give a start and a later end, such as 0-1.5 or 1:02-1:04")


def _names(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name for text in texts for name in text.replace(",", " ").split())


def _rate(_: click.Context, __: click.Parameter, rate: float | None) -> float | None:
    if rate is not None and not 1 <= rate <= 1000:
        raise click.BadParameter("give from 1 to 1000 frames a second")
    return rate


@click.command()
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@click.option(
    "-o",
    "--output",
    metavar="OUT",
    help="A .jsonl, .csv, .glb or .vrma file, or - for standard output. {name} in it writes one file an input.",
)
@click.option("--overlay", type=click.Path(path_type=Path), metavar="FILE", help="Draw the faces into a video or PNG.")
@click.option(
    "--as",
    "variant",
    type=click.Choice(["livelink", "perfect-sync"], case_sensitive=False),
    help="Write a .csv as Live Link Face does, or a .vrma with all 52 weights.",
)
@click.option("--rate", type=float, callback=_rate, metavar="FPS", help="An animation's rate.  [default: the input's]")
@click.option("--live", is_flag=True, help="Use no later frame, and so give what the daemon would have.")
@click.option("--rest", callback=_span, metavar="START-END", help="When the faces are at rest, as 0-1.5 or 1:02-1:04.")
@click.option("--save-profile", metavar="NAME", help="Keep the primary face's rest as this profile's calibration.")
@click.option("--columns", multiple=True, callback=_names, metavar="NAMES", help="A table's columns, as frame,pose.")
@click.option("--decimals", type=click.IntRange(0, 12), metavar="N", help="Round all of a table's numbers to N places.")
@click.option("--empty-rows", is_flag=True, help="Give a table a row for each frame with no face too.")
@click.option("--jobs", type=click.IntRange(1, 256), metavar="N", help="Files at once.  [default: one a core]")
@tracking_options
def track(inputs: tuple[str, ...], output: str | None, overlay: Path | None, jobs: int | None, **flags: Any) -> None:
    """Track files as fast as possible, dropping no frame.

    Each INPUT is a video, a picture, a folder of videos and unrelated pictures, a recorded take (.jsonl), or 'demo'.
    """
    options = Options(**{name: flags.pop(name) for name in Options.__dataclass_fields__})
    if not (output or overlay or options.save_profile):
        raise click.UsageError("Missing option '-o', '--overlay' or '--save-profile'", click.get_current_context())
    prepare_for_tracking()

    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    path = STANDARD_OUTPUT if output == "-" else Path(output) if output else None
    track_files(inputs, path, overlay, settings_from(flags), jobs or cores, options)
