"""Takes as people and other programs leave them."""

import json

import pytest

from tests.released.test_files import FILES
from tests.takes.making import acted, messages, track, write_take
from tests.tracking.acting import drawn
from tracker import BadInput, Tracker
from tracker.takes.reading import Take


def read(path, **options):
    with Take(path, **options) as take:
        moments = list(take.moments())
        take.report_damage()
    return moments


def plain(path):
    return [(moment.number, moment.time_s, json.dumps(moment.result.to_message())) for moment in read(path)]


@pytest.fixture
def take(tmp_path):
    return write_take(tmp_path / "take.jsonl", [acted(jawOpen=0.5, browInnerUp=0.2), None, acted(yaw=5)])


@pytest.mark.parametrize(
    ("encoding", "end"),
    [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\n\n"), ("utf-8", "\r\n"), ("utf-8", "\r")],
)
def test_a_shell_s_encoding_and_sorted_keys_change_nothing(take, encoding, end):
    text = "".join(json.dumps(message, sort_keys=True) + end for message in messages(take))
    (other := take.with_name("other.jsonl")).write_bytes(text.encode(encoding))
    assert plain(other) == plain(take)


def test_a_take_that_was_cut_off_keeps_its_whole_lines(take, caplog):
    whole = plain(take)
    take.write_bytes(take.read_bytes()[:-900] + bytes(4096))
    assert plain(take) == whole[:2] and "1 damaged or unfinished lines" in caplog.text


def test_joined_takes_run_on(take):
    take.write_text(take.read_text() * 2)
    assert [(moment.number, round(moment.time_s * 30, 3)) for moment in read(take)] == [(at, at) for at in range(6)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("\n", "blank"),
        ('{"a": 1}', "not a take"),
        ("[" * 9999, "not a take"),
        ('{"version": 2}', "upgrade"),
    ],
    ids=range(5),
)
def test_another_file_is_refused(tmp_path, text, cause):
    (tmp_path / "other.jsonl").write_text(text)
    with pytest.raises(BadInput, match=cause):
        track(tmp_path / "other.jsonl", tmp_path / "out.glb")


def test_takes_of_the_first_release_get_the_tracker_s_own_vowels(tmp_path):
    message = Tracker().process_picture(drawn(jawOpen=0.7)[0]).to_message()
    visemes, _ = (message["faces"][0].pop(key) for key in ("visemes", "visibility"))
    (tmp_path / "old.jsonl").write_text(json.dumps(message))
    for motion_only in (False, True):
        (moment,) = read(tmp_path / "old.jsonl", motion_only=motion_only)
        assert sum(visemes.values()) > 0.5 and moment.result.primary.visemes == pytest.approx(visemes, abs=1e-4)
    for name in ("stream", "own"):
        for suffix in (".csv", ".vrma"):
            assert track(FILES / f"{name}.jsonl", tmp_path / f"{name}{suffix}").stat().st_size > 1000


def test_a_mirrored_take_is_what_a_mirrored_tracker_gives(tmp_path):
    picture = drawn(yaw=20, eyeBlinkLeft=1.0)[0]
    (tmp_path / "take.jsonl").write_text(json.dumps(Tracker().process_picture(picture).to_message()))
    (moment,) = read(tmp_path / "take.jsonl")
    assert moment.replayed(False, True).to_message() == Tracker(mirror=True).process_picture(picture).to_message()
