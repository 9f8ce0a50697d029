"""Working out which files `track` writes, and checking that nothing would be lost by it."""

import logging
from collections.abc import Collection
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from tracker.errors import BadInput
from tracker.files import replacing
from tracker.offline.inputs import Input
from tracker.offline.options import EACH_NAME, STANDARD_OUTPUT
lazy from tracker.offline.overlay import check_overlay, is_overlay

log = logging.getLogger(__name__)


class Job(NamedTuple):
    """Inputs whose results go to the same files."""

    inputs: list[Input]
    output: Path | None
    overlay: Path | None


def plan_jobs(inputs: list[Input], output: Path | None, overlay: Path | None) -> list[Job]:
    """Return one job for all inputs, or one for each if the names ask for that."""
    names = [path for path in (output, overlay) if path]
    is_each = [EACH_NAME in path.name for path in names]
    if any(is_each) and not all(is_each) and len(inputs) > 1:
        raise BadInput(f"only one of -o and --overlay has {EACH_NAME}; put it in both or in neither")
    if overlay:
        inputs = _without_overlays(inputs, overlay)
    groups = [[item] for item in inputs] if any(is_each) else [inputs]
    jobs = [Job(group, *(path and _named(path, group[0]) for path in (output, overlay))) for group in groups]
    read, written = {_identity(item.path) for item in inputs} - {None}, set()
    for job in jobs:
        for path in (job.output, job.overlay):
            if path and path is not STANDARD_OUTPUT:
                _check_destination(path, read)
                if (folded := str(path).casefold()) in written:
                    raise BadInput(f"{path} would be written twice; rename an input, or track them into two folders")
                written.add(folded)
        if job.overlay:
            _check_overlay(job.overlay, job.inputs)
    return jobs


def _named(path: Path, item: Input) -> Path:
    return path.with_name(path.name.replace(EACH_NAME, item.path.stem)) if EACH_NAME in path.name else path


def _check_destination(path: Path, read: Collection[object]) -> None:
    if path.is_dir():
        raise BadInput(f"{path} is a folder; give the name of a file to write, such as {path / EACH_NAME}.csv")
    if not path.parent.is_dir():
        raise BadInput(f"there is no folder {path.parent} to write {path.name} in; make it first")
    if _identity(path) in read:
        raise BadInput(f"{path} is also an input, which would be lost; write to another name")


def _without_overlays(inputs: list[Input], overlay: Path) -> list[Input]:
    """Leave out the overlays that this run replaces: a second run's `*.mp4` finds them."""
    earlier = {
        _identity(path) for path in {_named(overlay, item) for item in inputs} if _has_data(path) and is_overlay(path)
    }
    others = [item for item in inputs if _identity(item.path) not in earlier]
    if 0 < len(others) < len(inputs):
        log.info("%s is the overlay of an earlier run, so it is replaced and not tracked", overlay)
    return others or inputs


def _check_overlay(path: Path, inputs: list[Input]) -> None:
    if _has_data(path) and not is_overlay(path):
        raise BadInput(
            f"--overlay would replace {path}, which is not marked as an overlay; give it a new name to write"
        )
    check_overlay(path, inputs)


def create(path: Path, stack: ExitStack) -> Path:
    """Return where to write what becomes `path` if `stack` closes without an error."""
    try:
        return stack.enter_context(replacing(path))
    except OSError as error:
        raise BadInput(f"cannot write {path}: {error.strerror}; choose another folder") from None


def _has_data(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def _identity(path: Path) -> tuple[int, int] | None:
    """The same for all names of one file."""
    return ((found := path.stat()).st_dev, found.st_ino) if path.exists() else None
