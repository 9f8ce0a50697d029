"""The flags that `run` and `track` share, and their way into the settings."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from tracker.errors import BadInput
lazy from tracker.config.live import TUNING_KEYS, LiveSettings
lazy from tracker.config.profiles import Profile
lazy from tracker.config.reading import Table, flag_table, load_settings
lazy from tracker.config.settings import Settings

_TRACKING_OPTIONS = (
    click.option("--max-faces", type=int, metavar="N", help="Follow up to N faces.  [default: 1]"),
    click.option("--mirror/--no-mirror", default=None, help="Give every value as for a flipped picture."),
    click.option("--smoothing", type=float, metavar="STRENGTH", help="Above 1 is steadier, below is quicker."),
    click.option("--no-smoothing", is_flag=True, help="Give each frame's own reading."),
    click.option("--fov", type=float, metavar="DEGREES", help="Field of view of the longer side.  [default: 60]"),
    click.option("--gain", "gains", multiple=True, metavar="WEIGHT=FACTOR", help="Scale a weight, as mouthSmile=2."),
    click.option("--with", multiple=True, metavar="NAME", help="Add landmarks_3d, matrix or mesh. May be repeated."),
    click.option("--profile", metavar="NAME", help="Use the calibration and settings saved under this name."),
    click.option("--model", metavar="PATH", help="Use your own model."),
    click.option("--config", type=click.Path(path_type=Path), metavar="FILE", help="TOML settings; flags win."),
)


def tracking_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for option in reversed(_TRACKING_OPTIONS):
        command = option(command)
    return command


def settings_from(flags: dict[str, Any]) -> Settings:
    """Return the settings for tracking files, which take a profile's gains and responses and nothing else of it."""
    settings, given = read_flags(flags)
    kept = Profile(settings.profile).load_settings() if settings.profile else {}
    return LiveSettings.at_start(settings, {key: kept[key] for key in TUNING_KEYS if key in kept}, given).current


def read_flags(flags: dict[str, Any]) -> tuple[Settings, Table]:
    """Return the settings, and what the flags said. A flag is named as its setting, with two underscores for a dot."""
    values = {name.replace("__", "."): None if value == () else value for name, value in flags.items()}
    if values.pop("no_smoothing"):
        values["smoothing"] = False
    for gain in values.pop("gains") or ():
        weight, _, factor = gain.partition("=")
        try:
            values[f"gains.{weight}"] = float(factor)
        except ValueError:
            raise BadInput(f"--gain {gain} is not WEIGHT=FACTOR; write it like jawOpen=1.5") from None
    config = values.pop("config")
    return load_settings(config, values), flag_table(values)
