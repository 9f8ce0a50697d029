"""`python -m benchmarks.first_start`: from the launch to the first face, with no kernel compiled yet."""

import sys
import tempfile
import time
from pathlib import Path

import click
import numpy as np
import psutil

from benchmarks.checkouts import before_option, environment_for
from benchmarks.report import Table, Target, number
from benchmarks.worker import ROOT
from tests.daemon import Daemon

_TARGET = Target("≤", 0.7)


def _launches(checkout: Path) -> list[float]:
    """Return the seconds and the CPU seconds of a first start, and those of the second."""
    figures = []
    with tempfile.TemporaryDirectory() as scratch:
        environment = environment_for(checkout, Path(scratch)) | {"NUMBA_CACHE_DIR": scratch}
        for _ in range(2):
            started = time.monotonic()
            with Daemon("demo", env=environment, program=[sys.executable, "-P", "-m", "tracker"]) as daemon:
                daemon.wait_for_state("tracking")
                figures += [time.monotonic() - started, sum(psutil.Process(daemon.process.pid).cpu_times()[:4])]
    return figures


@click.command()
@before_option
@click.option("--turns", type=click.IntRange(1), default=2, show_default=True, help="Starts to take the median of.")
def main(before: Path | None, turns: int) -> None:
    """Time `facewire run demo`. Exits with 1 if its first start takes over 0.7 of the earlier checkout's."""
    checkouts = {"This checkout": ROOT} | ({"The earlier one": before} if before else {})
    medians = np.median([[_launches(checkout) for checkout in checkouts.values()] for _ in range(turns)], 0)
    table = Table(["To the first face", "First start, s", "CPU, s", "Next start, s", "CPU, s"])
    table.rows += [[name, *map(number, row)] for name, row in zip(checkouts, medians, strict=True)]
    if before:
        table.rows.append([f"Ratio; target {_TARGET.relation} {_TARGET.bound}", *map(number, medians[0] / medians[1])])
    click.echo(table.markdown())
    raise SystemExit(bool(before) and not _TARGET.is_met(medians[0, 0] / medians[1, 0]))


if __name__ == "__main__":
    main(prog_name="python -m benchmarks.first_start")
