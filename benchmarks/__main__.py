"""The command that runs the sections."""

import os
import platform
import re
import time
from contextlib import closing
from importlib import import_module
from pathlib import Path
from typing import Any

import click
import cv2

from benchmarks.bench import Bench, Unavailable
from benchmarks.options import SETTINGS, bench_options
from benchmarks.report import record_released
from tracker.errors import FacewireError

# Each is a module of benchmarks.sections, whose `run(bench)` yields tables.
SECTIONS = (
    "speed", "scaling", "avx2", "daemon", "outputs",
    "marked", "labels", "pose", "turned", "depth", "steadiness", "shrunk",
    "rig", "vowels", "posed", "eyes", "rendered", "restraint",
    "presence", "identity", "primary", "rooms", "hard", "robustness",
)  # fmt: skip


@click.command(context_settings=SETTINGS)
@click.argument("sections", nargs=-1, type=click.Choice(SECTIONS))
@bench_options
@click.option(
    "--core",
    type=click.Choice(sorted(os.sched_getaffinity(0))),
    default=min(os.sched_getaffinity(0)),
    help="The core that timed programs are kept on.",
)
@click.option("--quick", is_flag=True, help="Use part of the data: rough figures, sooner.")
@click.option("--plots", type=click.Path(exists=True, file_okay=False, path_type=Path), help="Put plots here.")
@click.option("--record", is_flag=True, help="Keep the figures as those of the last release, in released.json.")
def main(sections: tuple[str, ...], record: bool, **options: Any) -> None:
    """Measure Facewire beside MediaPipe, in the SECTIONS named or in all. Exits with 1 if a target is missed."""
    if record and (options["quick"] or options["model"]):
        raise click.UsageError("only a full run of the shipped model is kept: give no --quick or --model")
    cv2.setNumThreads(1)
    bench = Bench(**options)
    missed: list[str] = []
    click.echo(f"{_machine()} Half: {bench.half}.")
    try:
        with closing(bench):
            for section in sections or SECTIONS:
                missed += _run(section, bench, record)
    except FacewireError as error:
        click.echo(f"Error: {error}", err=True)
        raise SystemExit(error.exit_status) from None
    if missed:
        click.echo("\n## Missed\n\n" + "\n".join(f"- {name}" for name in missed))
        raise SystemExit(1)


def _run(section: str, bench: Bench, record: bool) -> list[str]:
    click.echo(f"\n## {section}")
    tables, start = [], time.process_time()
    try:
        for table in import_module(f"benchmarks.sections.{section}").run(bench):
            click.echo("\n" + table.markdown())
            tables.append(table)
    except Unavailable as reason:
        click.echo(f"\nNot measured: {reason}.")
    else:
        click.echo(f"\n{time.process_time() - start:.0f} s of CPU, without other processes.")
        if record:
            record_released(bench.half, tables)
    return [name for table in tables for name in table.missed]


def _machine() -> str:
    described = Path("/proc/cpuinfo").read_text()
    processor = re.search(r"model name\s*: (.*)", described)
    vectors = " with AVX-512" if "avx512f" in described else ""
    name = processor[1] if processor else platform.machine()
    return f"Machine: {name}{vectors}, {os.cpu_count()} cores, Linux, Python {platform.python_version()}."


if __name__ == "__main__":
    main(prog_name="python -m benchmarks")
