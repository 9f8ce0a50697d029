"""Figures beside their targets, as Markdown tables."""

import operator
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from benchmarks.engines import LANDMARKER, MESH, OURS
from tracker.errors import BadInput
from tracker.files import replacing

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
    """One measure a row: each tracker's value, and our target."""

    def __init__(self, title: str) -> None:
        super().__init__([title, OURS, LANDMARKER, MESH, "Target", "Met"])

    def add(self, name: str, values: Mapping[str, Any] | float, target: Target | None = None, digits: int = 2) -> None:
        """`values` is by tracker, or a bare number for ours."""
        by_engine = values if isinstance(values, Mapping) else {OURS: values}
        cells = [number(by_engine[engine], digits) if engine in by_engine else "" for engine in self.header[1:4]]
        if target is None:
            self.rows.append([name, *cells, "", ""])
            return
        met = target.is_met(by_engine[OURS])
        self.rows.append([name, *cells, f"{target.relation} {target.bound:.3g}", "yes" if met else "**no**"])
        if not met:
            self.missed.append(f"{self.header[0]}: {name}")


def number(value: float, digits: int = 2) -> str:
    return f"{value:.{digits}f}" if np.isfinite(value) else "none"


def write_section(page: Path, section: str, markdown: str) -> None:
    """Replace what stands between `<!-- SECTION -->` and `<!-- end -->` in a page."""
    block = re.compile(rf"(<!-- {re.escape(section)} -->\n).*?(<!-- end -->)", re.DOTALL)
    text, count = block.subn(lambda match: f"{match[1]}\n{markdown}\n\n{match[2]}", page.read_text("utf-8"))
    if not count:
        raise BadInput(f"{page} has no place for {section}; add the lines <!-- {section} --> and <!-- end -->")
    with replacing(page) as scratch:
        scratch.write_text(text, "utf-8")
