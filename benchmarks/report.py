"""Figures beside their targets, as Markdown tables."""

import json
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from benchmarks.engines import LANDMARKER, MESH, OURS
from tracker.files import replacing

RELEASED = Path(__file__).with_name("released.json")
NOT_AVAILABLE = "not available"

_RELATIONS: dict[str, Callable[[float, float], bool]] = {
    "≤": operator.le,
    "<": operator.lt,
    "≥": operator.ge,
    "±": lambda value, bound: abs(value) <= bound,
}


class Target(NamedTuple):
    relation: Literal["≤", "<", "≥", "±"]
    bound: float

    def is_met(self, value: float) -> bool:
        return bool(_RELATIONS[self.relation](value, self.bound))


@dataclass
class Table:
    header: Sequence[str]
    rows: list[Sequence[str]] = field(default_factory=list)
    missed: list[str] = field(default_factory=list)  # the names of the figures that miss their target

    def markdown(self) -> str:
        """Columns that are empty in every row are left out."""
        columns = [column for column in zip(self.header, *self.rows, strict=True) if any(column[1:])]
        padded = []
        for index, column in enumerate(columns):
            width = max(4, *map(len, column))
            cells = [cell.rjust(width) if index else cell.ljust(width) for cell in column]
            padded.append([cells[0], "-" * (width - 1) + (":" if index else "-"), *cells[1:]])
        return "\n".join(f"| {' | '.join(row)} |" for row in zip(*padded, strict=True))


class Figures(Table):
    """One measure a row: each tracker's value, that of the last release, and our target."""

    def __init__(self, title: str, released: Mapping[str, float] | None = None) -> None:
        super().__init__([title, OURS, "Released", LANDMARKER, MESH, "Target", "Met"])
        self.released = released or {}
        self.ours: dict[str, float] = {}

    def add(
        self, name: str, values: Mapping[str, Any] | float | np.number, target: Target | None = None, digits: int = 2
    ) -> None:
        """`values` is by tracker, or a bare number for ours."""
        by_column: dict[str, Any] = dict(values) if isinstance(values, Mapping) else {OURS: values}
        self.ours[name] = float(by_column[OURS])
        if name in self.released:
            by_column["Released"] = self.released[name]
        cells = [number(by_column[column], digits) if column in by_column else "" for column in self.header[1:5]]
        self._add_row(name, cells, target, self.ours[name])

    def add_output(
        self,
        name: str,
        values: np.ndarray,
        summary: Callable[[np.ndarray], Any],
        target: Target | None = None,
        digits: int = 2,
    ) -> None:
        """Add a summary of values that are all NaN if a release or a model lacks an output. That misses the target."""
        if np.isfinite(values).any():
            self.add(name, summary(values), target, digits)
        else:
            self._add_row(name, [NOT_AVAILABLE, "", "", ""], target, np.nan)

    def against_release(self, name: str, share: float = 1, margin: float = 0) -> Target | None:
        """At most `share` of the released figure's size, plus `margin`."""
        return Target("≤", share * abs(self.released[name]) + margin) if name in self.released else None

    def _add_row(self, name: str, cells: list[str], target: Target | None, ours: float) -> None:
        if target is None:
            self.rows.append([name, *cells, "", ""])
            return
        met = target.is_met(ours)
        self.rows.append([name, *cells, f"{target.relation} {target.bound:.3g}", "yes" if met else "**no**"])
        if not met:
            self.missed.append(f"{self.header[0]}: {name}")


def read_released() -> dict[str, dict[str, dict[str, float]]]:
    """The last release's figures, by half, table and row."""
    return json.loads(RELEASED.read_text("utf-8"))


def record_released(half: str, tables: Sequence[Table]) -> None:
    released = read_released()
    for table in tables:
        if isinstance(table, Figures):
            finite = {name: round(value, 4) for name, value in table.ours.items() if np.isfinite(value)}
            released.setdefault(half, {})[table.header[0]] = finite
    with replacing(RELEASED) as scratch:
        scratch.write_text(json.dumps(released, indent=1, ensure_ascii=False) + "\n", "utf-8")


def number(value: float, digits: int = 2) -> str:
    return f"{value:.{digits}f}" if np.isfinite(value) else "none"
