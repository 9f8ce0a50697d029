"""`python -m benchmarks.twice [CLIP]...`: whether `track` reads a clip alike when one file plays it twice."""

import tempfile
from pathlib import Path
from typing import Any

import click
import msgspec
import numpy as np

from benchmarks.bench import Bench
from benchmarks.clips import grid_clips
from benchmarks.files import FFMPEG, run
from benchmarks.options import SETTINGS, bench_options
from benchmarks.report import Table, Target, number
from tracker.capture.sources import demo_path
from tracker.config.settings import Settings
from tracker.offline.batch import track_files
from tracker.scheme import EXPRESSION_NAMES

_TARGET = Target("≤", 0.05)
_MOST_FRAMES = 300
_RESEARCH_CLIPS = "d6", "d9", "d10", "d11", "retalking", "xportrait", "skyreels"


def doubled(clip: Path, folder: Path) -> Path:
    """Write the clip's first frames twice over, without loss."""
    once, twice = folder / "once.avi", folder / "twice.avi"
    run([*FFMPEG, "-i", clip, "-an", "-frames:v", _MOST_FRAMES, "-pix_fmt", "gray", "-c:v", "rawvideo", once])
    run([*FFMPEG, "-stream_loop", 1, "-i", once, "-c", "copy", twice])
    return twice


def weights_of(video: Path, settings: Settings) -> np.ndarray:
    """Return (2 passes, frames, 52), with NaN where there is no face."""
    track_files([str(video)], output := video.with_suffix(".jsonl"), None, settings, 1)
    frames = [message["faces"] for message in msgspec.json.Decoder().decode_lines(output.read_bytes())]
    none = [np.nan] * len(EXPRESSION_NAMES)
    return np.array(np.split(np.array([[*each[0]["expression"].values()] if each else none for each in frames]), 2))


@click.command(context_settings=SETTINGS)
@click.argument("clips", nargs=-1, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@bench_options
def main(clips: tuple[Path, ...], **options: Any) -> None:
    """Measure on CLIPS, or on all that show one face. Exits with 1 if a weight differs by more than the target."""
    bench = Bench(**options)
    usual = [demo_path(), *grid_clips(bench), *sorted((bench.data / "clips" / "webcam").glob("*.mp4"))]
    usual += [bench.extra / "clips" / f"{name}.mp4" for name in _RESEARCH_CLIPS] if bench.extra else []
    table = Table(["Clip", "Frames", "With a face once", "Largest difference", "In", "At frame", "Target", "Met"])
    for clip in clips or usual:
        with tempfile.TemporaryDirectory() as folder:
            first, second = weights_of(
                doubled(clip, Path(folder)), Settings(model=str(bench.model) if bench.model else None)
            )
        apart, once = np.abs(first - second), (np.isnan(first) != np.isnan(second))[:, 0].sum()
        frame, weight = np.unravel_index(np.nanargmax(apart), apart.shape)
        is_met = _TARGET.is_met(apart[frame, weight])
        figures = str(len(first)), str(once), number(apart[frame, weight], 3), EXPRESSION_NAMES[weight], str(frame)
        table.rows.append([clip.stem, *figures, f"{_TARGET.relation} {_TARGET.bound}", "yes" if is_met else "**no**"])
        click.echo(" ".join(table.rows[-1]), err=True)
        table.missed += [] if is_met else [clip.stem]
    click.echo(table.markdown())
    raise SystemExit(bool(table.missed))


if __name__ == "__main__":
    main(prog_name="python -m benchmarks.twice")
