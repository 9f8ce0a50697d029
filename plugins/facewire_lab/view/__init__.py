"""`facewire lab view`: a page with a slider for each mode of a model."""

from contextlib import suppress
from pathlib import Path

import click

_PORT = 5575


@click.command()
@click.argument("model", type=click.Path(dir_okay=False, path_type=Path), required=False)
@click.option("--address", default=f"127.0.0.1:{_PORT}", show_default=True, metavar="HOST:PORT", help="Loopback only.")
@click.option("--open", "launch", is_flag=True, help="Open the page in the browser.")
def command(model: Path | None, address: str, launch: bool) -> None:
    """Move a model's pose, shape and appearance with sliders. MODEL defaults to the built-in one."""
    from facewire_lab.view.server import make_app
    from facewire_lab.view.synthesis import Synthesiser
    from tracker.address import parse_address
    from tracker.modelfile import shipped_path
    from tracker.preview.web import LocalServer

    place = parse_address(address, _PORT)
    with LocalServer(make_app(Synthesiser.load(model or shipped_path("facewire-70.fwm"))), place) as server:
        click.echo(f"Open {server.url} and stop with Ctrl-C")
        if launch:
            click.launch(server.url)
        with suppress(KeyboardInterrupt):
            server.wait()
