"""The commands that talk to a running daemon."""

import logging
import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import count as count_up
from pathlib import Path
from typing import Any

import click
import msgspec
lazy import zmq

from tracker.errors import BadInput, FacewireError
from tracker.net.commands import COMMANDS
from tracker.net.endpoints import DEFAULT_ENDPOINT, control_endpoint
lazy from tracker.config.reading import nested
lazy from tracker.net.client import connected, receive_map, send_command
lazy from tracker.net.keys import create_keys

log = logging.getLogger(__name__)

_control_option = click.option(
    "--control", "endpoint", default=control_endpoint(DEFAULT_ENDPOINT), show_default=True, metavar="ENDPOINT"
)


def _key_options(command: Callable[..., Any]) -> Callable[..., Any]:
    command = click.option("--key", metavar="FILE", help="For CURVE: this client's .key_secret file.")(command)
    return click.option("--server-key", metavar="FILE", help="For CURVE: the daemon's .key file.")(command)


@click.command()
@click.argument("endpoint", default=DEFAULT_ENDPOINT)
@click.option("--count", type=click.IntRange(0), metavar="N", help="Stop after N messages.")
@_key_options
def listen(endpoint: str, count: int | None, server_key: str | None, key: str | None) -> None:
    """Print a daemon's stream as JSON lines."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), connected(zmq.SUB, endpoint, server_key, key) as socket:
        for _ in count_up() if count is None else range(count):
            if not socket.poll(3000):
                log.info("waiting for 'facewire run' to publish on %s", endpoint)
                while not socket.poll(500):
                    pass
            try:
                sys.stdout.buffer.write(msgspec.json.encode(receive_map(socket, endpoint)) + b"\n")
                sys.stdout.buffer.flush()
            except BrokenPipeError:  # the reader has had enough, as `head` does
                os._exit(0)


@click.command()
@_control_option
@click.option("--guided", is_flag=True, help="Also learn how far your face moves, in under a minute.")
@click.option("--reset", is_flag=True, help="Drop the calibration, and learn the resting face afresh.")
@_key_options
def calibrate(endpoint: str, guided: bool, reset: bool, **keys: Any) -> None:
    """Take your present face and pose as the resting ones.

    Sit as you normally do, look at the screen and relax for a second first.
    """

    def ask(command: str) -> dict[str, Any]:
        return send_command(endpoint, {"command": command}, **keys)

    profile = (ask("reset") if reset else _follow_guide(ask) if guided else ask("calibrate")).get("profile")
    if reset:
        click.echo("Calibration dropped" + (f", also from profile '{profile}'." if profile else "."))
    elif profile:
        click.echo(f"Calibrated, and saved as profile '{profile}'.")
    else:
        click.echo("Calibrated until the daemon stops. Keep it with 'facewire control create NAME'.")


def _follow_guide(ask: Callable[[str], dict[str, Any]]) -> dict[str, Any]:
    """Print each step's prompt, and return the status at the end."""
    status, prompt = ask("guide"), None
    try:
        while step := status["guide"]:
            if step["prompt"] != prompt:
                click.echo(prompt := step["prompt"])
            time.sleep(0.1)
            status = ask("status")
    except KeyboardInterrupt:
        ask("cancel")
        raise
    outcome = status["guided"] or {"failure": "the calibration was cancelled; start it again"}
    if outcome["failure"]:
        raise FacewireError(outcome["failure"])
    if outcome["unseen"]:
        click.echo(f"Not seen, so left at their defaults: {', '.join(outcome['unseen'])}.")
    return status


@click.command()
@click.argument("command", type=click.Choice(COMMANDS, False), metavar="COMMAND")
@click.argument("arguments", nargs=-1)
@_control_option
@_key_options
def control(command: str, arguments: tuple[str, ...], endpoint: str, **keys: Any) -> None:
    """Send a daemon a command, as from a hotkey, and print its status.

    \b
    status, mirror, pause, resume
    calibrate, guide, cancel, reset, undo
    record              start a take, or stop the one that is running
    set KEY=VALUE...    change settings, as in: set smoothing=2 gains.mouthSmile=1.5
    primary ID          let this face drive the avatars
    create NAME         make a profile of the present settings
    rename NAME         rename the present profile
    choices             list the cameras and the profiles
    """
    request: dict[str, Any] = {"command": command}
    match command, arguments:
        case "set", [_, *_]:
            request["settings"] = nested(dict(map(_setting, arguments)))
        case "primary", [face] if face.isdecimal() and len(face) < 19:
            request["face"] = int(face)
        case "create" | "rename", [name]:
            request["name"] = name
        case _ if arguments or command in ("set", "primary", "create", "rename"):
            raise click.UsageError(f"wrong arguments for {command}", click.get_current_context())
    click.echo(msgspec.json.format(msgspec.json.encode(send_command(endpoint, request, **keys))))


def _setting(argument: str) -> tuple[str, Any]:
    """Read KEY=VALUE. The daemon reads numbers and booleans from text, as it does in a config file."""
    key, equals, value = argument.partition("=")
    if not equals:
        raise BadInput(f"{argument[:80]!r} is not KEY=VALUE; write it like smoothing=2")
    if value.startswith("["):
        return key, [item.strip(" \"'") for item in value.strip("[]").split(",") if item.strip()]
    return key, value or None


@click.command()
@click.argument("name", type=click.Path(path_type=Path))
def keygen(name: Path) -> None:
    """Make a CURVE key pair: NAME.key and NAME.key_secret."""
    public, secret = create_keys(name)
    click.echo(f"Hand out {public}, and keep {secret} private.")
