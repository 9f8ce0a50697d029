"""`python -m benchmarks.commands`: every `train` and `lab` command, by default and on one thread."""

import os
import resource
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np

from benchmarks.report import Table
from tests.daemon import FACEWIRE, ROOT
lazy from tests.training.mesh_labels import made_up_labels

ONE_THREAD = dict.fromkeys(
    ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1"
)
MOST_RATIO, START_UP_NOISE_S = 1.15, 0.3  # two runs of one command differ by about this much

# Each runs in a fresh folder that holds small/imm/ (marked photos) and photos/ (the same, with only the first marked).
COMMANDS = {
    "train-correspond": "train correspond photos/01-1m.jpg photos --start box",
    "train-demo": "train demo --data {data} --out .",
    "train-fitter": "train fitter small/imm -o mine.fwm --quick",
    "train-fitter-patch": "train fitter small/imm -o mine.fwm --quick --method patch",
    "train-head": "train head --data {data} --out .",
    "train-ispm": "train ispm small/imm -o mine.fwm",
    "train-mesh": "train mesh labels.npz -o mesh.fwm",
    "train-models": "train models --data {data} -o mine.fwm --effort 0.0001",
    "lab-convert": "lab convert small/imm converted",
    "lab-correspondence": "lab correspondence --data small --quick",
    "lab-fitting": "lab fitting --data small --quick --method sic --method cotlid --method gradient",
    "lab-ispm": "lab ispm --data {data} --quick",
    "lab-mark": "lab mark photos --address 127.0.0.1:0",
    "lab-robust": "lab robust --data small --quick --method rbiid --trials 1",
    "lab-view": "lab view --address 127.0.0.1:0",
}
_MESH_LABELS = 2400  # as many as the shipped mesh was learned from
_PHOTOS = "0[1578]-[135]*"  # three views of four people in colour, two of them with a beard


class Times(NamedTuple):
    wall_s: float
    cpu_s: float


@click.command(context_settings={"show_default": True})
@click.argument("names", nargs=-1, type=click.Choice(list(COMMANDS)))
@click.option("--skip", multiple=True, type=click.Choice(list(COMMANDS)), metavar="NAME", help="Leave this one out.")
@click.option(
    "--data",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    default=ROOT.parent / "shared" / "data",
    help="The project's data folder.",
)
@click.option("--runs", type=click.IntRange(1), default=1, help="Keep the fastest of this many.")
def main(names: tuple[str, ...], skip: tuple[str, ...], data: Path, runs: int) -> None:
    """Time the commands NAMES, or all, on small inputs. Exits with 1 if any is slower by default than on one thread.

    A page is timed until it is served. The first run after an install also compiles, so give it --runs 2.
    """
    default = {name: value for name, value in os.environ.items() if name not in ONE_THREAD}
    table = Table(["Command", "Default, s", "CPU, s", "One thread, s", "CPU, s", "No slower"])
    for name in (name for name in names or COMMANDS if name not in skip):
        pairs = [[_time(name, data, variables) for variables in (default | ONE_THREAD, default)] for _ in range(runs)]
        single, usual = map(min, zip(*pairs, strict=True))
        # Threads that get in each other's way cost both. Other programs add only to the wall time.
        met = any(one <= MOST_RATIO * other + START_UP_NOISE_S for one, other in zip(usual, single, strict=True))
        table.rows.append([name, *(f"{seconds:.1f}" for seconds in (*usual, *single)), "yes" if met else "**no**"])
        table.missed += [] if met else [name]
        click.echo(" ".join(table.rows[-1]), err=True)
    click.echo(table.markdown())
    raise SystemExit(bool(table.missed))


def _time(name: str, data: Path, variables: dict[str, str]) -> Times:
    arguments = [word.format(data=data) for word in shlex.split(COMMANDS[name])]
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as errors:
        _lay_out(Path(folder), data)
        if "labels.npz" in arguments:
            np.savez(Path(folder, "labels.npz"), **made_up_labels(_MESH_LABELS))
        began, cpu_before = time.perf_counter(), _children_cpu_s()
        with subprocess.Popen(
            [*FACEWIRE, *arguments], cwd=folder, env=variables, stdout=subprocess.PIPE, stderr=errors, text=True
        ) as process:
            for line in process.stdout or ():
                if line.startswith("Open http"):
                    process.terminate()
        if process.returncode not in (0, -signal.SIGTERM):
            errors.seek(0)
            raise click.ClickException(f"{name} failed: {errors.read().strip()}")
        return Times(time.perf_counter() - began, _children_cpu_s() - cpu_before)


def _lay_out(folder: Path, data: Path) -> None:
    marked, photos = folder / "small" / "imm", folder / "photos"
    marked.mkdir(parents=True)
    photos.mkdir()
    for path in (data / "imm").glob(_PHOTOS):
        shutil.copyfile(path, marked / path.name)
        if path.suffix == ".jpg" or path.stem == "01-1m":
            shutil.copyfile(path, photos / path.name)


def _children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


if __name__ == "__main__":
    main()
