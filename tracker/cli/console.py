"""The state of the process: its standard streams, its signals, and its libraries' settings."""

import faulthandler
import gc
import os
import signal
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from glob import glob


def fill_closed_streams() -> None:
    """The next file to be opened would take a closed stream's number, and get what is meant for that."""
    # Standard output is opened for reading, so that results printed to it fail instead of vanishing.
    for name, access, mode in (("stdin", os.O_RDONLY, "r"), ("stdout", os.O_RDONLY, "w"), ("stderr", os.O_WRONLY, "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, access), mode, errors="backslashreplace"))


def drop_unwritten_output() -> None:
    """Python would try again at its exit, and add a traceback to the error that was already told."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            with suppress(OSError):
                stream.close()


def with_wildcards_expanded(arguments: Iterable[str]) -> Iterator[str]:
    """Windows' shells leave * ? and ~ to the program. Click would also rewrite [1], $$ and %% in names and logins."""
    for argument in map(os.path.expanduser, arguments):
        pattern = argument.replace("[", "[[]")
        yield from sorted(glob(pattern, recursive=True)) or [argument]  # noqa: PTH207


def unwind_on_signals() -> None:
    """Treat a request to end, or a closed terminal, as Ctrl-C, so that unfinished files are removed."""
    for name in ("SIGTERM", "SIGHUP", "SIGBREAK"):
        number = getattr(signal, name, None)
        if number and signal.getsignal(number) == signal.SIG_DFL:  # nohup is obeyed
            signal.signal(number, signal.default_int_handler)


def prepare_for_tracking() -> None:
    """Call before NumPy or OpenCV is imported. The caller turns the garbage collector back on once loaded."""
    gc.disable()  # imports make many objects and no garbage
    # Pools of threads cost more to wake than a frame's work takes.
    for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ[variable] = "1"
    os.environ.setdefault("OPENCV_VIDEOIO_V4L_SELECT_TIMEOUT", "5")
    if not os.environ.get("FACEWIRE_DEBUG"):
        os.environ["OPENCV_LOG_LEVEL"] = "FATAL"
    with suppress(OSError):  # standard error may be no real file
        faulthandler.enable()  # shows where the loop hung when the watchdog aborts it
