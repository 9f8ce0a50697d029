"""Command groups that other packages fill, by the entry points `facewire.train` and `facewire.lab`."""

import os
lazy from importlib.metadata import EntryPoints, entry_points

import click


class PluginGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(self._entry_points().names)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        # NumPy, SciPy and OpenCV each bring their own OpenBLAS, whose idle threads spin on the cores that the others
        # need. It reads this variable as it loads, which the command's module causes.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        points = self._entry_points()
        return points[cmd_name].load() if cmd_name in points.names else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        rows = []
        for point in sorted(self._entry_points(), key=lambda point: point.name):
            try:
                rows.append((point.name, point.load().get_short_help_str(formatter.width - 20)))
            except ModuleNotFoundError as error:
                rows.append((point.name, f"Needs {error.name}, which is not installed."))
        with formatter.section("Commands"):
            formatter.write_dl(rows)

    def _entry_points(self) -> EntryPoints:
        return entry_points(group=f"facewire.{self.name}")
