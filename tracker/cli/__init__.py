"""The `facewire` command. Its modules import what is slow to load only when a command runs."""

import errno
import os
import sys
import threading
from typing import NoReturn

import click

from tracker.cli import cameras, remote, run, track
from tracker.cli.console import drop_unwritten_output, fill_closed_streams, unwind_on_signals, with_wildcards_expanded
from tracker.cli.logs import print_error, set_up_logging
from tracker.cli.plugins import PluginGroup
from tracker.errors import FacewireError


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(package_name="facewire", message="facewire %(version)s")
def facewire() -> None:
    """Turn a webcam into a live stream of face landmarks, head pose and expression.

    No camera? Try: facewire run demo --open
    """


for command in (run.run, track.track, cameras.cameras, remote.listen, remote.calibrate, remote.control, remote.keygen):
    facewire.add_command(command)
facewire.add_command(PluginGroup("train", help="Train models."))
facewire.add_command(PluginGroup("lab", help="Mark, convert and inspect data, and repeat the theses' experiments."))


def main() -> NoReturn:
    fill_closed_streams()
    unwind_on_signals()
    set_up_logging()
    status = _run_command()
    drop_unwritten_output()
    if any(thread.name.startswith("facewire-") for thread in threading.enumerate()):
        # A thread that is stuck in a read or in the compiler would crash the interpreter's shutdown.
        os._exit(status)
    sys.exit(status)


def _run_command() -> int:
    try:
        arguments = with_wildcards_expanded(sys.argv[1:]) if sys.platform == "win32" else sys.argv[1:]
        status = facewire.main(list(arguments), prog_name="facewire", standalone_mode=False)
        return status if isinstance(status, int) else 0
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return error.exit_code
    except click.UsageError as error:
        command_path = error.ctx.command_path if error.ctx else "facewire"
        return print_error(f"{error.format_message().rstrip('.')}; see '{command_path} --help'", error.exit_code)
    except click.ClickException as error:
        return print_error(error.format_message(), error.exit_code)
    except click.Abort:
        return print_error("interrupted before the work was done", 1)
    except FacewireError as error:
        return print_error(str(error), error.exit_status)
    except ModuleNotFoundError as error:
        if not (extra := {"torch": "train", "matplotlib": "lab"}.get(str(error.name).split(".")[0])):
            raise
        return print_error(f"this command needs {error.name}; install Facewire with its extra: facewire[{extra}]", 1)
    except OSError as error:
        if error.errno == errno.EBADF:
            return print_error("standard output is closed; send it to a file or a pipe", 2)
        subject = f"{error.filename}: " if error.filename else ""
        return print_error(f"{subject}{error.strerror or error}; check the path, its permissions and the free space", 1)
    except MemoryError:
        return print_error("out of memory; use smaller pictures, or fewer at once", 1)
