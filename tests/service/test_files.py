"""Pictures and videos as people really have them."""

import os
from contextlib import closing

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from tests.conftest import not_on_windows
from tests.daemon import wait_for
from tests.service.conftest import ffmpeg, write_video
from tracker.capture.network import connect_stream
from tracker.capture.pictures import list_pictures, read_picture
from tracker.capture.playback import Playback
from tracker.capture.sources import open_feed
from tracker.capture.video import VideoFile
from tracker.config.settings import Settings
from tracker.errors import BadInput


def read_all(path):
    with VideoFile(path) as video:
        frames = list(iter(video.read, None))
        video.report_damage()
    return frames


def difference(image, picture):
    grey = image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    return np.abs(grey.astype(int) - cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)).mean()


@pytest.mark.parametrize(
    ("name", "convert"),
    [
        ("grey.PNG", lambda picture: cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)),
        ("alpha.png", lambda picture: cv2.cvtColor(picture, cv2.COLOR_BGR2BGRA)),
        ("sixteen.png", lambda picture: picture.astype(np.uint16) * 257),
        ("ten bits.tif", lambda picture: cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY).astype(np.uint16) * 4),
        ("twelve bits.png", lambda picture: picture.astype(np.uint16) * 16),
        ("twelve bits.tif", lambda picture: picture.astype(np.uint16) * 16),
        ("float.tiff", lambda picture: cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY).astype(np.float32) / 255),
        ("100% é 顔 %d.JPeG", lambda picture: picture),
    ],
)
def test_every_kind_of_picture_reads_alike(tmp_path, frames, name, convert):
    path = tmp_path / name
    path.write_bytes(cv2.imencode(path.suffix.lower(), convert(frames[0]))[1])
    grey, colour = read_picture(path), read_picture(path, colour=True)
    assert (grey.shape, grey.dtype, colour.shape, colour.dtype) == ((240, 320), np.uint8, (240, 320, 3), np.uint8)
    assert max(difference(grey, frames[0]), difference(colour, frames[0])) < 1.5


@pytest.mark.parametrize("tag", range(10))
def test_every_exif_orientation_is_applied_as_pillow_does(tmp_path, frames, tag):
    exif = Image.Exif()
    exif[0x112] = tag
    Image.fromarray(frames[0][..., 1]).save(tmp_path / "phone.jpg", exif=exif)
    with Image.open(tmp_path / "phone.jpg") as stored:
        assert np.array_equal(read_picture(tmp_path / "phone.jpg"), ImageOps.exif_transpose(stored))


def test_broken_metadata_costs_no_picture(tmp_path, frames):
    Image.fromarray(frames[0]).save(tmp_path / "odd.png", exif=b"Exif\0\0nonsense")
    assert read_picture(tmp_path / "odd.png").shape == (240, 320)


def test_a_folder_lists_its_pictures_in_name_order_without_strays(tmp_path):
    for name in ("b.JPG", "a.png", "._a.png", ".DS_Store", "Thumbs.db", "a.pts", "notes.txt"):
        (tmp_path / name).touch()
    (tmp_path / "more.jpg").mkdir()
    assert [path.name for path in list_pictures(tmp_path)] == ["a.png", "b.JPG"]
    with pytest.raises(BadInput, match="holds no pictures"):
        list_pictures(tmp_path / "more.jpg")


@pytest.mark.parametrize(("read", "suffix"), [(read_picture, ".jpg"), (read_all, ".mp4"), (read_all, ".txt")])
def test_unusable_files_are_told_apart(tmp_path, read, suffix):
    path = tmp_path / f"file{suffix}"
    for make, cause in [
        (lambda: None, "No such file|cannot find the file|File not found"),  # in the system's own words
        (path.touch, "is empty"),
        (lambda: path.write_text("a line of text\n" * 2000), "is damaged or is not a"),
        *[(lambda: (path.unlink(), os.mkfifo(path)), "not a regular file")] * hasattr(os, "mkfifo"),
    ]:
        make()
        with pytest.raises(BadInput, match=cause):
            read(path)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("limited.mp4", "-c:v libx264 -crf 8 -pix_fmt yuv420p"),
        ("full.mp4", "-c:v libx264 -crf 8 -pix_fmt yuvj420p"),
        ("mjpeg.mkv", "-c:v mjpeg -q:v 2"),
        ("ten.mkv", "-c:v ffv1 -pix_fmt yuv420p10le"),
        ("ten full.mkv", "-c:v ffv1 -vf scale=out_range=pc -color_range pc -pix_fmt yuv444p10le"),
        ("packed.avi", "-c:v rawvideo -pix_fmt yuyv422"),
        ("grey.mkv", "-c:v ffv1 -pix_fmt gray"),
        ("rgb.mkv", "-c:v png"),
    ],
)
def test_every_layout_and_range_gives_a_dim_picture_its_true_levels(tmp_path, frames, name, options):
    picture = frames[0][:, :314] // 3  # of a width for which rows are padded
    cv2.imwrite(str(tmp_path / "source.png"), picture)
    with VideoFile(ffmpeg("-i", tmp_path / "source.png", *options.split(), tmp_path / name)) as video:
        (shot,) = video
        grey, colour = shot.pixels(False), shot.pixels(True)
    assert (grey.shape, colour.shape) == ((240, 314), (240, 314, 3))
    assert max(difference(grey, picture), difference(colour, picture)) < 2


@pytest.mark.parametrize(
    "name",
    [
        "a %d é 顔.AVI",
        *[pytest.param(name, marks=not_on_windows("such names")) for name in ("a:b.avi", "latin \udce9.avi")],
    ],
)
def test_any_name_opens(tmp_path, clip, name, monkeypatch):
    (tmp_path / name).write_bytes(clip.read_bytes())
    monkeypatch.chdir(tmp_path)
    assert len(read_all(type(tmp_path)(name))) == 30


def test_sound_that_runs_on_is_not_called_truncation(tmp_path, clip, caplog):
    path = ffmpeg("-i", clip, "-f", "lavfi", "-i", "sine=d=3", "-c:v", "copy", "-c:a", "mp2", tmp_path / "song.mkv")
    assert len(read_all(path)) == 30
    assert not caplog.records


def test_a_clip_trimmed_without_encoding_is_not_called_truncated(tmp_path, frames, caplog):
    trimmed = ffmpeg("-ss", 0.3, "-i", write_video(tmp_path / "whole.mp4", frames), "-c", "copy", tmp_path / "cut.mp4")
    assert len(read_all(trimmed)) == 21
    assert not caplog.records


@pytest.mark.parametrize(("suffix", "options"), [(".avi", []), (".mkv", []), (".mov", ["-movflags", "+faststart"])])
def test_a_truncated_video_gives_what_it_has_and_says_so(tmp_path, clip, caplog, suffix, options):
    path = ffmpeg("-i", clip, "-c", "copy", *options, tmp_path / f"cut{suffix}")
    os.truncate(path, path.stat().st_size // 3)
    assert 7 <= len(read_all(path)) <= 11
    assert "ended early" in caplog.text


def test_a_damaged_frame_is_skipped_and_leaves_a_gap(tmp_path, clip, caplog):
    data = bytearray(clip.read_bytes())
    start = data.index(b"\xff\xd8\xff", len(data) // 2)
    data[start : start + 700] = bytes(700)
    (tmp_path / "hole.avi").write_bytes(data)
    numbers = [frame.number for frame in read_all(tmp_path / "hole.avi")]
    assert (len(numbers), numbers[-1]) == (29, 29)
    assert "1 damaged frames" in caplog.text


def test_playback_keeps_the_rate_counts_through_loops_and_loses_nothing(tmp_path, frames):
    with closing(Playback(write_video(tmp_path / "short.avi", frames[:4], rate=20), "short", loop=True)) as feed:
        played = []
        for _ in range(10):
            frame = wait_for(lambda: feed.next(0.2))
            played.append((frame.number, frame.time_s, feed.capture_time_ns / 1e9))
    numbers, positions, clock = np.transpose(played)
    assert numbers.tolist() == list(range(10))
    assert positions == pytest.approx(numbers / 20)
    assert clock[-1] - clock[0] > 0.3


def test_a_recording_behind_a_url_does_not_race(clip, tmp_path):
    with closing(open_feed(Settings(source=clip.copy(tmp_path / "a b.avi").as_uri()), wait=False)) as feed:
        first = wait_for(lambda: feed.next(0.2))
        later = wait_for(lambda: (frame := feed.next(0.2)) and frame.number >= first.number + 20 and frame)
    assert later.time_s - first.time_s > 0.2


def test_a_stream_is_shown_as_a_file_is(tmp_path, clip, frames):
    parts = [
        ffmpeg("-i", clip, "-vf", f"scale={size}", "-frames:v", 6, "-c:v", "libx264", tmp_path / f"{size[:3]}.ts")
        for size in ("160:240,setdar=4/3", "640:360,setsar=1")
    ]
    (tmp_path / "joined.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    connection = connect_stream((tmp_path / "joined.ts").as_uri())
    with closing(connection):
        images = [received.format.pixels(received.data, False) for received in connection.frames]
    assert [image.shape for image in images] == [(240, 320)] * 6 + [(360, 640)] * 6
    assert difference(images[0], frames[0]) < 4
