"""`facewire cameras`."""

from collections.abc import Iterator

import click

from tracker.cli.console import prepare_for_tracking
lazy from tracker.capture import devices, v4l2
lazy from tracker.capture.cameras import Camera
lazy from tracker.config.settings import CameraSettings


@click.command()
def cameras() -> None:
    """List the cameras by number and name, on Linux with their stable paths and their modes."""
    prepare_for_tracking()

    if devices.SYSTEM == "linux":
        lines = list(_described_by_linux())
    else:
        lines = [f"{camera.number}: {camera.name}" for camera in devices.list_cameras()]
    click.echo("\n".join(lines) or "No camera found. Plug one in, or try 'facewire run demo', which needs none.")


def _described_by_linux() -> Iterator[str]:
    for device in v4l2.list_devices():
        number = device.name.removeprefix("video")
        try:
            camera = v4l2.describe(device)
        except OSError:
            yield f"{number}: {Camera(device, CameraSettings()).diagnose()}"
            continue
        if camera:
            yield f"{number}: {camera.name} ({device})"
            yield from (f"   {path}" for path in v4l2.stable_paths(device))
            for mode in camera.modes:
                rates = ", ".join(f"{rate:.4g}" for rate in mode.rates) or "unknown"
                yield f"   {mode.format:4} {f'{mode.width}x{mode.height}':>9} at {rates}"
