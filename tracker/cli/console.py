"""What reaches standard error, and the state of the process in which frames are tracked."""

import faulthandler
import gc
import logging
import os
import re
import sys


def print_error(message: str, status: int) -> int:
    """Print one line, and return `status`."""
    print(f"facewire: error: {_one_line(message)}", file=sys.stderr)
    return status


def set_up_logging() -> None:
    for package in ("tracker", "facewire_train", "facewire_lab"):
        logger = logging.getLogger(package)
        logger.handlers, logger.propagate = [_Handler()], False
        logger.setLevel(logging.INFO)


def prepare_for_tracking() -> None:
    """Call before NumPy or OpenCV is imported. The caller turns the garbage collector back on once loaded."""
    gc.disable()  # imports make many objects and no garbage
    # Pools of threads cost more to wake than a frame's work takes.
    for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ[variable] = "1"
    os.environ.setdefault("OPENCV_VIDEOIO_V4L_SELECT_TIMEOUT", "5")
    if not os.environ.get("FACEWIRE_DEBUG"):
        os.environ.update(OPENCV_LOG_LEVEL="SILENT", OPENCV_FFMPEG_LOGLEVEL="-8")
        _silence_libraries()


def _silence_libraries() -> None:
    """FFmpeg prints URLs with their passwords, and libjpeg a line for each frame of some cameras."""
    original = sys.__stderr__
    if original is None or original is not sys.stderr:
        return
    sys.stderr = os.fdopen(os.dup(2), "w", buffering=1, encoding=original.encoding, errors="backslashreplace")
    null = os.open(os.devnull, os.O_WRONLY)
    os.dup2(null, 2)
    os.close(null)
    faulthandler.enable(sys.stderr)  # shows where the loop hung when the watchdog aborts it


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        level = f"{record.levelname.lower()}: " if record.levelno > logging.INFO else ""
        line = f"facewire: {level}{_one_line(record.getMessage())}"
        try:
            if progress := sys.modules.get("tqdm"):  # keeps a progress bar below the text
                progress.tqdm.write(line, sys.stderr)
            else:
                print(line, file=sys.stderr)
        except OSError:  # a closed terminal is no reason to stop tracking
            pass


def _one_line(message: str) -> str:
    """Also hides the passwords of URLs, however mistyped, that an error quotes."""
    message = re.sub(r"(?<=\w):(?!\\)(/*)\S*:\S*@|(?<=\w):(?![\\/])\S*@", r":\1***@", " ".join(message.splitlines()))
    return re.sub(r"(?i)\b(pass\w*|pwd|token|key|secret|auth)=[^\s&]+", r"\1=***", message)
