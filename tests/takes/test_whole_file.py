"""What `track` gains by knowing a whole file, and its tables and overlays."""

import csv
from itertools import islice

import av
import cv2
import numpy as np
import pytest

from tests.released.test_files import FILES
from tests.service.conftest import ffmpeg, write_video
from tests.takes.making import acted, messages, track, write_take
from tests.tracking.acting import drawn, room, shown
from tracker import BadInput, Result, Tracker, draw
from tracker.capture.sources import demo_path
from tracker.capture.video import VideoFile
from tracker.config.settings import Settings
from tracker.model.file import read_model, write_model
from tracker.offline.pile import Pile

SMILE = {"mouthSmileLeft": 1.0, "mouthSmileRight": 1.0, "mouthUpperUpLeft": 0.5, "mouthUpperUpRight": 0.5}


@pytest.fixture
def faces_of(tmp_path):
    def faces(video, settings=None, **options):
        return [each["faces"][0] for each in messages(track(video, tmp_path / "out.jsonl", None, settings, **options))]

    return faces


@pytest.fixture(scope="module")
def speech(tmp_path_factory):
    """Two seconds of the demo's talking, twice over."""
    with VideoFile(demo_path()) as video:
        frames = [
            cv2.resize(shot.pixels(True), (400, 300), interpolation=cv2.INTER_AREA) for shot in islice(video, 170, 230)
        ]
    return write_video(tmp_path_factory.mktemp("speech") / "speech.avi", frames * 2)


@pytest.fixture(scope="module")
def smile_then_rest(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("smile") / "smile.avi", [*shown(40, **SMILE), *shown(50)])


def weights(faces, name=None):
    return np.array([face["expression"][name] if name else list(face["expression"].values()) for face in faces])


def test_a_clip_played_twice_reads_the_same(faces_of, speech):
    whole, live = weights(faces_of(speech)), weights(faces_of(speech, live=True))
    assert whole.max() > 0.3 and np.abs(whole[:60] - whole[60:]).max() < 0.05 < np.abs(live[:60] - live[60:]).max()
    assert np.abs(whole[20:45] - whole[80:105]).max() < 0.002  # away from the seam, the fits are the very same


def test_live_is_what_a_tracker_gives(faces_of, speech):
    tracker = Tracker()
    with VideoFile(speech) as video:
        expected = [tracker.process(shot.pixels(False), shot.time_s).faces[0].to_message() for shot in video]
    assert faces_of(speech, live=True) == expected


def test_the_filter_steadies_and_does_not_lag(faces_of, tmp_path):
    sway = 3 * np.sin(np.arange(120) / 120 * 4 * np.pi)
    frames = [
        cv2.warpAffine(each, np.float32([[1, 0, x], [0, 1, 0]]), (400, 300))
        for each, x in zip(shown(120, 5), sway, strict=True)
    ]
    video = write_video(tmp_path / "sway.avi", frames)

    def lag_and_shake(*arguments, **options):
        x = np.array([np.mean(face["landmarks"], 0)[0] for face in faces_of(video, *arguments, **options)])
        terms = np.c_[sway, np.gradient(sway), np.ones(120)]
        fitted = np.linalg.lstsq(terms, x)[0]
        return -fitted[1], np.diff(x - terms @ fitted).std()

    (lag, shake), (live_lag, _), (_, raw) = (
        lag_and_shake(),
        lag_and_shake(live=True),
        lag_and_shake(Settings(smoothing=False)),
    )
    assert abs(lag) < 0.25 < 0.5 < live_lag and shake < raw


def test_a_smile_is_kept_at_the_start_and_when_there_is_nothing_else(faces_of, smile_then_rest, tmp_path):
    smiles = weights(faces_of(smile_then_rest), "mouthSmileLeft")
    assert smiles[:38].min() > 0.4 and smiles[42:].max() < 0.1
    only = write_video(tmp_path / "only.avi", shown(60, **SMILE))
    whole, live = (weights(faces_of(only, live=live), "mouthSmileLeft") for live in (False, True))
    assert whole.min() > 0.3 and whole.mean() == pytest.approx(live[40:].mean(), abs=0.1)


def test_a_named_time_is_the_rest_and_a_profile_keeps_it(faces_of, smile_then_rest, tmp_path, state_home):
    named = weights(faces_of(smile_then_rest, rest=(0.2, 1.0), save_profile="grin"), "mouthSmileLeft")
    kept = weights(faces_of(smile_then_rest, Settings(profile="grin"), live=True), "mouthSmileLeft")
    assert named.max() < 0.1 and kept[5:].max() < 0.15
    cv2.imwrite(str(tmp_path / "calm.png"), drawn()[0])
    for source in (smile_then_rest, tmp_path / "calm.png"):
        track(source, save_profile="calm")
        smiles = weights(faces_of(smile_then_rest, Settings(profile="calm")), "mouthSmileLeft")
        assert smiles[:38].min() > 0.4 and smiles[42:].max() < 0.15
    with pytest.raises(BadInput, match="no face from 20 to 21 s"):
        faces_of(smile_then_rest, rest=(20, 21))


def test_each_person_has_a_rest_pose_of_their_own(tmp_path):
    pairs = zip(shown(20, pitch=12), shown(20, pitch=-10), strict=True)
    video = write_video(tmp_path / "two.avi", [np.hstack(pair) for pair in pairs])
    last = messages(track(video, tmp_path / "out.jsonl", settings=Settings(max_faces=2, fov=20)))[-1]["faces"]
    assert abs(last[0]["pose"]["pitch"] - last[1]["pose"]["pitch"]) > 10
    assert max(abs(face["relative_pose"]["pitch"]) for face in last) < 2


def test_an_own_model_is_mirrored_and_drawn_with_its_lines(faces_of, smile_then_rest, tmp_path):
    model = read_model(FILES / "own.fwm")
    write_model(tmp_path / "own.fwm", model | {"ispm": model["ispm"] | {"lines": [list(range(8))]}})
    settings = Settings(model=str(tmp_path / "own.fwm"), mirror=True)
    whole, live = (
        np.array([face["landmarks"] for face in faces_of(smile_then_rest, settings, live=live)])
        for live in (False, True)
    )
    assert whole.shape == (90, 8, 2) and np.abs(whole - live).mean() < 1
    pictures = []
    for path in (FILES / "own.fwm", tmp_path / "own.fwm"):
        track(FILES / "face.jpg", None, tmp_path / "drawn.png", Settings(model=str(path)))
        pictures.append(cv2.imread(str(tmp_path / "drawn.png")).astype(int))
    assert (np.abs(pictures[0] - pictures[1]).max(2) > 30).sum() > 100


def test_a_pile_gives_back_more_than_it_keeps_in_memory():
    pile, items = Pile(bytes, None), [bytes([number % 256]) * 3000 for number in range(1000)]
    for item in items:
        pile.push(item)
    assert list(pile.drain()) == items[::-1]
    pile.close()


def test_a_table_has_the_chosen_columns_and_empty_rows(tmp_path):
    take = write_take(tmp_path / "take.jsonl", [None, acted(jawOpen=0.123456, yaw=-1e-9)])
    columns = ("frame", "relative_pose.yaw", "expression.jaw*n", "gaze", "visibility.0")
    table = track(take, tmp_path / "a.csv", columns=columns, empty_rows=True).read_text().splitlines()
    assert table[0] == "frame,relative_pose.yaw,expression.jawOpen,gaze.yaw,gaze.pitch,visibility.0"
    assert table[1:] == ["0,,,,,", "1,0.0,0.1235,0.0,0.0,"]
    assert track(take, tmp_path / "a.csv", columns=columns[2:3], decimals=6).read_text().split()[1:] == ["0.123456"]
    with pytest.raises(BadInput, match=r"did you mean expression\.jawOpen"):
        track(take, tmp_path / "a.csv", columns=("jawopen",))


def test_pictures_get_a_table_and_an_overlay_each_and_a_crowd_is_told_once(tmp_path, caplog):
    (photos := tmp_path / "photos").mkdir()
    pair = np.hstack([drawn()[0]] * 2)
    for name, picture in {"a": drawn()[0], "b": pair, "c": pair, "d": room()}.items():
        cv2.imwrite(str(photos / f"{name}.png"), picture)
    for _ in range(2):  # the second run finds the first one's overlays in the folder
        caplog.clear()
        track(photos, tmp_path / "{name}.csv", photos / "{name}-drawn.png", cores=2)
        assert caplog.text.count("more faces than the 1 asked for") == 1
    tables = [list(csv.DictReader((tmp_path / f"{name}.csv").read_text().splitlines())) for name in "abcd"]
    assert list(map(len, tables)) == [1, 1, 1, 0] and len(list(photos.iterdir())) == 8
    assert len(",".join(tables[0][0].values())) < 2500
    with pytest.raises(BadInput, match="not marked as an overlay"):
        track(photos / "a.png", None, photos / "b.png")
    with pytest.raises(BadInput, match="only one picture"):
        track(photos, None, tmp_path / "all.png")
    with pytest.raises(BadInput, match="written twice"):
        track([photos / "a.png"] * 2, tmp_path / "{name}.jsonl")


def test_an_overlay_keeps_each_input_s_sound_in_step(tmp_path):
    silent = write_video(tmp_path / "silent.avi", shown(15))
    beep = ffmpeg(
        "-i",
        silent,
        "-f",
        "lavfi",
        "-i",
        "sine=duration=2,adelay=200",
        "-c:v",
        "copy",
        "-c:a",
        "pcm_s16le",
        tmp_path / "beep.mkv",
    )
    track([beep, silent, beep], None, tmp_path / "drawn.mp4")
    with av.open(tmp_path / "drawn.mp4") as container:
        sound = np.concatenate([frame.to_ndarray()[0] for frame in container.decode(audio=0)])
    tenths = np.abs(sound[: 15 * 4800]).reshape(15, 4800)[:, 1200:-1200].max(1)
    assert "".join("x" if loudness > 0.03 else "." for loudness in tenths) == "..xxx.......xxx"


def test_drawing_leaves_the_frame_alone_in_either_order_of_colours():
    frame = drawn(jawOpen=0.8)[0].copy()
    found = Tracker().process_picture(frame)
    picture = draw(frame, found)
    assert (frame == drawn(jawOpen=0.8)[0]).all() and (
        draw(frame[..., ::-1], found, rgb=True)[..., ::-1] == picture
    ).all()
    plain, corner = draw(frame, found, labels=False), np.s_[:24, :100]
    assert (plain[corner] == frame[corner]).all() and (picture[corner] != frame[corner]).mean() > 0.9
    assert draw(frame[..., 0], Result.from_message(found.to_message())).shape == frame.shape
    with pytest.raises(BadInput, match="uint8"):
        draw(frame / 255, found)
