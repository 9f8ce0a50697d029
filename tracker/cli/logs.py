"""What reaches standard error: one line a message, with no password in it."""

import logging
import re
import sys
from contextlib import suppress


def print_error(message: str, status: int) -> int:
    """Print one line, and return `status`."""
    with suppress(OSError):  # the terminal may have gone
        print(f"facewire: error: {_one_line(message)}", file=sys.stderr)
    return status


def set_up_logging() -> None:
    for package in ("tracker", "facewire_train", "facewire_lab", "libav"):
        logger = logging.getLogger(package)
        logger.handlers, logger.propagate = [_Handler()], False
        logger.setLevel(logging.INFO)


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        level = f"{record.levelname.lower()}: " if record.levelno > logging.INFO else ""
        line = f"facewire: {level}{_one_line(record.getMessage())}"
        try:
            if progress := sys.modules.get("tqdm"):  # keeps a progress bar below the text
                progress.tqdm.write(line, sys.stderr, nolock=True)  # its lock would start a process
            else:
                print(line, file=sys.stderr)
        except OSError:  # a closed terminal is no reason to stop tracking
            pass


def _one_line(message: str) -> str:
    """Also hides the passwords of URLs, however mistyped, that an error quotes."""
    message = re.sub(r"(?<=\w):(?!\\)(/*)\S*:\S*@|(?<=\w):(?![\\/])\S*@", r":\1***@", " ".join(message.splitlines()))
    return re.sub(r"(?i)\b(pass\w*|pwd|token|key|secret|auth)=[^\s&]+", r"\1=***", message)
