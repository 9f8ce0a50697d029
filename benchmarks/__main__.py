"""The command that runs the sections."""

import os
import platform
import re
from contextlib import closing
from importlib import import_module
from pathlib import Path
from typing import Any

import click
import cv2
import platformdirs

from benchmarks.bench import Bench, Unavailable
from benchmarks.report import write_section
from benchmarks.worker import ROOT
from tracker.errors import FacewireError

# Each is a module of benchmarks.sections, whose `run(bench)` yields tables.
SECTIONS = (
    "speed", "scaling", "avx2", "daemon", "outputs", "marked", "labels", "pose", "solids", "presence", "identity",
    "eyes", "expression", "steadiness", "robustness",
)  # fmt: skip

_PAGE = ROOT / "docs" / "performance.md"
_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command(context_settings={"auto_envvar_prefix": "FACEWIRE_BENCH", "show_default": True})
@click.argument("sections", nargs=-1, type=click.Choice(SECTIONS))
@click.option("--data", type=_FOLDER, default=ROOT.parent / "shared" / "data", help="The project's data folder.")
@click.option("--extra", type=_FOLDER, help="The research data: helen/, lfpw/, aflw/ and clips/.")
@click.option("--peer", type=_FILE, help="The Python of an environment with MediaPipe 0.10.21.")
@click.option(
    "--cache",
    type=click.Path(file_okay=False, path_type=Path),
    default=platformdirs.user_cache_path("facewire") / "benchmarks",
    help="Where the peers' readings are kept. Timings never are.",
)
@click.option("--model", type=_FILE, help="Measure this model instead of the shipped one.")
@click.option(
    "--core",
    type=click.Choice(sorted(os.sched_getaffinity(0))),
    default=min(os.sched_getaffinity(0)),
    help="The core that timed programs are kept on.",
)
@click.option("--quick", is_flag=True, help="Use part of the data: rough figures, sooner.")
@click.option("--write", is_flag=True, help="Put the tables and the plot into docs/.")
def main(sections: tuple[str, ...], write: bool, peer: Path | None, **options: Any) -> None:
    """Measure Facewire beside MediaPipe, in the SECTIONS named or in all. Exits with 1 if a target is missed."""
    if write and (options["quick"] or options["model"] or not peer):
        raise click.UsageError(
            "--write records a full run of the shipped model: give --peer, and no --quick or --model"
        )
    cv2.setNumThreads(1)
    # Not resolved: the link is what ties a Python to its environment.
    bench = Bench(peer=peer.absolute() if peer else None, plots=_PAGE.parent / "images" if write else None, **options)
    missed: list[str] = []
    click.echo(_machine())
    try:
        with closing(bench):
            for section in sections or SECTIONS:
                missed += _run(section, bench, write)
        if write:
            write_section(_PAGE, "machine", _machine())
    except FacewireError as error:
        click.echo(f"Error: {error}", err=True)
        raise SystemExit(error.exit_status) from None
    if missed:
        click.echo("\n## Missed\n\n" + "\n".join(f"- {name}" for name in missed))
        raise SystemExit(1)


def _run(section: str, bench: Bench, write: bool) -> list[str]:
    click.echo(f"\n## {section}")
    tables = []
    try:
        for table in import_module(f"benchmarks.sections.{section}").run(bench):
            click.echo("\n" + table.markdown())
            tables.append(table)
    except Unavailable as reason:
        click.echo(f"\nNot measured: {reason}.")
    else:
        if write:
            write_section(_PAGE, section, "\n\n".join(table.markdown() for table in tables))
    return [name for table in tables for name in table.missed]


def _machine() -> str:
    described = Path("/proc/cpuinfo").read_text()
    processor = re.search(r"model name\s*: (.*)", described)
    vectors = " with AVX-512" if "avx512f" in described else ""
    name = processor[1] if processor else platform.machine()
    return f"Machine: {name}{vectors}, {os.cpu_count()} cores, Linux, Python {platform.python_version()}."


if __name__ == "__main__":
    main(prog_name="python -m benchmarks")
