"""The processes that fill the kernel cache: `python -m tracker.service.compiling SHARE [MODEL [EXTRA]...]`.

The one whose share is `all` leaves that of `describing` to a second, if there is a core for it.
"""

import gc
import os
import subprocess
import sys
import threading
from contextlib import suppress
from typing import Literal

lazy import numpy as np

from tracker.errors import FacewireError
lazy from tracker.model.loading import load_models
lazy from tracker.pipeline import Tracker
lazy from tracker.vision.describe.describer import Describer
lazy from tracker.vision.describe.description import Description
lazy from tracker.vision.describe.mirroring import Mirror
lazy from tracker.vision.detect.detector import Region
lazy from tracker.vision.fit.movement import largest_change
lazy from tracker.vision.fit.records import Fit, Place
lazy from tracker.vision.image import image_of

_SIDE = 64  # of a blank picture
_OWN_GROUP_ON_WINDOWS = getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)


def start_compiler(share: Literal["all", "describing"], *arguments: str) -> subprocess.Popen:
    """Start a process that ends with this one, at the latest. Ctrl-C does not reach it."""
    command = [sys.executable, "-P", "-m", "tracker.service.compiling", share, *arguments]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    return subprocess.Popen(
        command, env=environment, stdin=subprocess.PIPE, start_new_session=True, creationflags=_OWN_GROUP_ON_WINDOWS
    )


def _compile_fitting() -> None:
    model, image = load_models(None)[0], image_of(np.zeros((_SIDE, _SIDE), np.uint8))
    model.detector.propose(image, Region(0j, _SIDE, _SIDE), _SIDE / 2, _SIDE)
    model.verifier.look(image, model.fitter.follow(image, Place(0j, 1 + 0j)).place)
    largest_change(model.fitter.mean_shape, model.fitter.mean_shape)
    Mirror(model.mirror_signs)(Description(), _SIDE)  # as this is the smaller share


def _compile_describing() -> None:
    model, image = load_models(None)[0], image_of(np.zeros((_SIDE, _SIDE), np.uint8))
    describer = Describer(model, None, {}, 60.0, 1.0)
    fit = Fit(Place(0j, 1 + 0j), model.fitter.mean_shape, np.zeros(model.fitter.reading_count, np.int16), 1.0)
    describer.describe(fit, image, describer.new_memory(), 0.0)


def _end_with_the_parent(pipe: int) -> None:
    """The parent never writes, and the system closes its end of the pipe however it dies."""
    os.read(pipe, 1)
    os._exit(1)


def _main(share: str, model: str = "", *extras: str) -> None:
    threading.Thread(target=_end_with_the_parent, args=(os.dup(0),), daemon=True).start()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # on Windows, loading a library waits for a read of standard input
    gc.set_threshold(100_000)  # the compiler makes millions of objects, and collecting them less often saves a second
    with suppress(FacewireError):  # the daemon meets the same fault, and reports it
        if share == "describing":
            _compile_describing()
        else:
            if (os.process_cpu_count() or 1) > 1:
                with start_compiler("describing") as helper:
                    _compile_fitting()
                    helper.wait()
            Tracker(model=model or None, extras=extras)
    os._exit(0)  # tearing the compiler down would take most of a second


if __name__ == "__main__":
    _main(*sys.argv[1:])
