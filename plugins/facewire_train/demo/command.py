"""`facewire train demo`."""

import shutil
import subprocess
from pathlib import Path

import click
from tqdm import trange

from facewire_train.demo.averaging import average_face
from facewire_train.demo.face import FACE_FILE, DemoFace
from facewire_train.demo.puppet import Puppet, render
from facewire_train.demo.script import DEMO_SECONDS, demo_act
from tracker.errors import FacewireError
from tracker.files import replacing

CLIP_FILE = "demo.mp4"
CLIP_SIZE = (640, 480)
CLIP_FPS = 30


@click.command("demo")
@click.option(
    "--data",
    required=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The folder that holds faces/ and face-model/.",
)
@click.option(
    "--out",
    default="models",
    show_default=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder to write to.",
)
def command(data: Path, out: Path) -> None:
    """Average a synthetic face and render the demo clip. Needs ffmpeg."""
    if not shutil.which("ffmpeg"):
        raise FacewireError("ffmpeg is not on the PATH; install it to encode the demo clip")
    face = average_face(data)
    out.mkdir(parents=True, exist_ok=True)
    face.save(out / FACE_FILE)
    _write_clip(out / CLIP_FILE, Puppet(DemoFace.load(out / FACE_FILE)))
    click.echo(f"wrote {out / FACE_FILE} and {out / CLIP_FILE}")


def _write_clip(path: Path, puppet: Puppet) -> None:
    # OpenCV's wheels decode H.264 but cannot encode it.
    source = f"-f rawvideo -pix_fmt bgr24 -s {CLIP_SIZE[0]}x{CLIP_SIZE[1]} -r {CLIP_FPS} -i -"
    encoding = "-c:v libx264 -preset slow -crf 17 -bf 0 -pix_fmt yuv420p -threads 1 -movflags +faststart"
    frames = b"".join(
        render([demo_act(frame / CLIP_FPS)], CLIP_SIZE, puppet=puppet)[0].tobytes()
        for frame in trange(DEMO_SECONDS * CLIP_FPS, unit="frame", disable=None)
    )
    with replacing(path) as scratch:
        arguments = ["ffmpeg", "-v", "error", "-y", *source.split(), *encoding.split(), f"file:{scratch}"]
        if subprocess.run(arguments, input=frames).returncode:
            raise FacewireError(f"ffmpeg could not write {path}; check that it has libx264 and that the disk has room")
