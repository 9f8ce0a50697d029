"""What every `facewire lab` experiment shares: its flags, its table, its JSON and its plots."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click
import msgspec

from tracker.errors import BadInput, FacewireError
from tracker.files import replacing

Row = dict[str, Any]  # has a "method"; values are text, numbers, None or lists

_STANDARD_OUTPUT = Path("-")


@dataclass(frozen=True)
class Lab:
    data: Path  # holds imm/, face-model/ and the others
    quick: bool
    plots: Path

    def folder(self, name: str) -> Path:
        if not (self.data / name).is_dir():
            raise BadInput(f"{self.data} has no folder {name}/; give --data the folder that holds it")
        return self.data / name

    @contextmanager
    def plot(self, name: str, columns: int = 1, rows: int = 1) -> Iterator[Any]:
        """Yield matplotlib axes (an array of them, if several), and then save them as `name`.png."""
        from matplotlib.figure import Figure

        figure = Figure(figsize=(4.6 * columns, 3.4 * rows), dpi=80, layout="constrained")
        yield figure.subplots(rows, columns)
        with replacing(self.plots / f"{name}.png") as scratch:
            figure.savefig(scratch)
        click.echo(f"Drew {self.plots / name}.png", err=True)


def experiment(run: Callable[..., list[Row]]) -> click.Command:
    """Make a command of `run(lab, **its own options)`. Put this above the function's own `click.option`s."""

    @click.command()
    @click.option(
        "--data",
        type=click.Path(exists=True, file_okay=False, path_type=Path),
        default="../shared/data",
        show_default=True,
        help="The folder that holds imm/ and the other data.",
    )
    @click.option("--quick", is_flag=True, help="Run a smaller version, in under five minutes.")
    @click.option(
        "--json",
        "json_path",
        type=click.Path(dir_okay=False, writable=True, allow_dash=True, path_type=Path),
        help="Write the rows to this file, or with - to standard output.",
    )
    @click.option(
        "--plots",
        type=click.Path(file_okay=False, writable=True, path_type=Path),
        default="lab-plots",
        show_default=True,
        help="The folder for plots.",
    )
    @functools.wraps(run)
    def command(data: Path, quick: bool, json_path: Path | None, plots: Path, **options: Any) -> None:
        require_lab_extra()
        for folder in (plots, *([json_path.parent] if json_path else [])):  # fail now, not after the work
            try:
                folder.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise BadInput(f"cannot make the folder {folder}: {error.strerror}; choose another") from None
        rows = run(Lab(data, quick, plots), **options)
        click.echo(format_tables(rows), err=json_path == _STANDARD_OUTPUT)
        encoded = msgspec.json.format(msgspec.json.encode(rows, enc_hook=lambda value: value.tolist())) + b"\n"
        if json_path == _STANDARD_OUTPUT:
            click.echo(encoded, nl=False)
        elif json_path:
            with replacing(json_path) as scratch:
                scratch.write_bytes(encoded)

    return command


def require_lab_extra() -> None:
    if not find_spec("matplotlib"):
        raise FacewireError("experiments need matplotlib; install it with: pip install 'facewire[lab]'")


def format_tables(rows: list[Row]) -> str:
    """Return one Markdown table for each set of columns. Lists, such as curves, are left to the JSON."""
    tables: dict[tuple[str, ...], list[list[str]]] = {}
    for row in rows:
        cells = {name: _cell(value) for name, value in row.items() if not _is_series(value)}
        tables.setdefault(tuple(cells), [list(cells)]).append(list(cells.values()))
    return "\n\n".join(map(_table, tables.values()))


def _is_series(value: Any) -> bool:
    return isinstance(value, list | tuple | dict) or getattr(value, "ndim", 0) > 0


def _cell(value: Any) -> str:
    value = value.item() if hasattr(value, "item") else value
    if isinstance(value, float):
        return f"{value:.2f}" if abs(value) >= 1 else f"{value:.3g}"
    return "" if value is None else str(value)


def _table(lines: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines = [lines[0], ["-" * width for width in widths], *lines[1:]]
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths, strict=True)) + " |" for line in lines)
