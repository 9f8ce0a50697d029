"""`facewire run`."""

import re
import signal
from pathlib import Path
from typing import Any

import click
lazy from msgspec.structs import replace

from tracker.cli.console import prepare_for_tracking
from tracker.cli.options import read_flags, tracking_options
from tracker.net.endpoints import DEFAULT_ENDPOINT
from tracker.preview.settings import DEFAULT_ADDRESS
lazy from tracker.service.daemon import Daemon

_ADDRESS = re.compile(r"[^/\\]*:[0-9]+|[0-9]{4,5}|localhost|[0-9]+(\.[0-9]+){3}")


@click.command()
@click.argument("source", required=False)
@click.option("--publish", metavar="ENDPOINT", help=f"Where subscribers connect.  [default: {DEFAULT_ENDPOINT}]")
@click.option("--control", metavar="ENDPOINT", help="Where commands go.  [default: the next port, on loopback]")
@click.option(
    "--send",
    multiple=True,
    metavar="NAME[=HOST:PORT]",
    help="Drive an avatar program, such as vtubestudio, vseeface or warudo, or send a protocol: vmc, openseeface, "
    "opentrack, ifacialmocap or livelink. May be repeated.",
)
@click.option(
    "--preview",
    "preview__address",
    is_flag=False,
    flag_value=DEFAULT_ADDRESS,
    metavar="[HOST:PORT]",
    help=f"Serve the page that shows the tracking and sets it up.  [default: {DEFAULT_ADDRESS}]",
)
@click.option("--open", "preview__open", is_flag=True, default=None, help="Open the preview in a browser.")
@click.option("--preview-origin", "preview__origins", multiple=True, metavar="URL", help="Let this page read faces.")
@click.option("--record", type=click.Path(path_type=Path), metavar="FILE.jsonl", help="Keep the stream as a new take.")
@click.option("--metrics", metavar="HOST:PORT", help="Serve /metrics for Prometheus, and /health.")
@click.option("--loop/--no-loop", default=None, help="Play a file again and again.")
@click.option("--wait/--no-wait", "wait_for_source", default=None, help="Wait for a source that is absent at start.")
@click.option("--size", "camera__size", metavar="WxH", help="The camera's picture size.  [default: 640x480]")
@click.option("--rate", "camera__rate", type=float, metavar="FPS", help="The camera's frame rate.  [default: 30]")
@click.option("--format", "camera__format", metavar="CODE", help="The camera's format, such as MJPG or YUYV.")
@tracking_options
def run(record: Path | None, **flags: Any) -> None:
    """Track faces and publish them until stopped.

    SOURCE is a camera's number (default 0) or name, a device path, a video, a take (.jsonl), a stream URL, or 'demo'.
    """
    signals: list[int] = []
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"):
        if hasattr(signal, name) and (name != "SIGHUP" or signal.getsignal(signal.SIGHUP) != signal.SIG_IGN):  # nohup
            signal.signal(getattr(signal, name), lambda number, _: signals.append(number))
    prepare_for_tracking()

    if flags["source"] is None and not _ADDRESS.fullmatch(flags["preview__address"] or DEFAULT_ADDRESS):
        flags["source"], flags["preview__address"] = flags["preview__address"], DEFAULT_ADDRESS  # --preview demo
    settings, given = read_flags(flags)
    if settings.preview.address is None and (settings.preview.open or settings.preview.origins):
        settings = replace(settings, preview=replace(settings.preview, address=DEFAULT_ADDRESS))

    Daemon(settings, given, lambda: bool(signals), record).serve()
