"""Storing the parts of a fitter. A part is a frozen dataclass of arrays, numbers and other parts."""

from abc import ABC
from dataclasses import dataclass, fields
from inspect import isabstract
from typing import Any, ClassVar, Self, get_args

import numpy as np

from tracker.model.file import Section, array_of


class Axes:
    """Annotates an array. Axes of one part that have the same name must have the same length."""

    def __init__(self, *shape: int | str, dtype: type = np.float32) -> None:
        self.shape, self.dtype = shape, dtype


def require(condition: Any, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def within(values: np.ndarray | int, stop: np.ndarray | int) -> bool:
    """Tell whether all values can index something of length `stop`."""
    return bool(np.all((values >= 0) & (values < stop)))


@dataclass(frozen=True, eq=False)
class Part(ABC):  # noqa: B024 (its families have the abstract methods)
    """Checks and converts its fields, whether it is trained or loaded, so that kernels can trust them."""

    _kinds: ClassVar[dict[str, type[Part]]] = {}

    def __init_subclass__(cls) -> None:
        Part._kinds[cls.__name__] = cls

    def __post_init__(self) -> None:
        lengths: dict[int | str, int] = {}
        for entry in fields(self):
            if isinstance(entry.type, type):
                require(isinstance(getattr(self, entry.name), entry.type), f"{entry.name} has the wrong type")
                continue
            _, axes = get_args(entry.type)
            wanted = [axis if isinstance(axis, int) else lengths.get(axis) for axis in axes.shape]
            array = array_of(vars(self), entry.name, axes.dtype, wanted)
            lengths.update(zip(axes.shape, array.shape, strict=True))
            object.__setattr__(self, entry.name, array)
        self.check()

    def check(self) -> None:  # noqa: B027 (most parts have nothing more to check)
        """Raise ValueError for any index or count that is out of bounds."""

    def to_section(self) -> Section:
        values = {entry.name: getattr(self, entry.name) for entry in fields(self)}
        stored = {name: value.to_section() if isinstance(value, Part) else value for name, value in values.items()}
        return {"part": type(self).__name__, **stored}

    @classmethod
    def from_section(cls, section: Section) -> Self:
        kind = Part._kinds.get(section["part"])
        if kind is None or isabstract(kind) or not issubclass(kind, cls):
            raise ValueError(f"{section['part']!r} is not a kind of {cls.__name__}")
        values = {entry.name: section[entry.name] for entry in fields(kind)}
        for entry in fields(kind):
            if isinstance(entry.type, type) and issubclass(entry.type, Part):
                values[entry.name] = entry.type.from_section(values[entry.name])
        return kind(**values)
