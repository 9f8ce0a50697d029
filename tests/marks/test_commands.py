import json
import os
import subprocess
import sys

import cv2
import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from facewire_lab import convert, correspondence
from facewire_train.annotations import read_contours, read_points, write_points
from facewire_train.correspondence import command as correspond
from facewire_train.correspondence import marking
from facewire_train.correspondence.folders import new_marks_paths, read_doubts
from facewire_train.linear import rms_error
from facewire_train.marked import find_marks
from tests.conftest import needs_lazy_imports
from tests.marks.photos import MOMENTS_S, cloth, puppet, save_puppets
from tracker.errors import BadInput


def run(module, *arguments):
    result = CliRunner().invoke(module.command, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.mark.parametrize(("start", "most_px"), [("tracker", 2.5), ("box", 5.5)])
def test_a_folder_of_faces_is_marked(tmp_path, start, most_px, caplog):
    truth = save_puppets(tmp_path, 4, marked=[1])
    cv2.imwrite(str(tmp_path / "wall.png"), np.full((200, 300), 90, np.uint8))
    (tmp_path / "broken.jpg").write_text("not a picture")
    assert "Marked 3 of 5" in run(correspond, tmp_path / "001.jpg", tmp_path, "--start", start)
    for picture, points in truth.items():
        # In a turn the jaw's true points pass behind the cheek, where no picture shows them.
        assert rms_error(read_points(picture.with_suffix(".pts"))[17:], points[17:]) < most_px
    assert sorted(read_doubts(tmp_path)) == ["002.jpg", "003.jpg", "004.jpg"]
    assert not (tmp_path / "wall.pts").exists()
    assert "no face was found in" in caplog.text and "broken.jpg is damaged" in caplog.text


def test_any_object_is_marked_the_odd_one_is_doubted_and_no_marks_are_replaced(tmp_path, monkeypatch):
    monkeypatch.setattr(marking, "GROUP_SIZE", 3)
    truth = {}
    for seed, name in enumerate(["first.png", "b.png", "b.bmp", "c.png", "kept.png", "odd.png"]):
        picture, truth[tmp_path / name] = cloth(seed, bend=3)
        cv2.imwrite(str(tmp_path / name), picture[::-1] if name == "odd.png" else picture)
    write_points(tmp_path / "first.asf", truth[tmp_path / "first.png"], (240, 240))
    (tmp_path / "kept.PTS").write_text("work in progress")

    report = run(correspond, tmp_path / "first.png", tmp_path, "--start", "place")
    assert "odd.png" in report.splitlines()[1]
    assert next(iter(read_doubts(tmp_path))) == "odd.png"
    assert (tmp_path / "kept.PTS").read_text() == "work in progress"
    files = find_marks(truth)
    for name in ("b.png", "b.bmp", "c.png"):
        assert rms_error(read_points(files[tmp_path / name]), truth[tmp_path / name]) < 1
    assert "Every picture" in run(correspond, tmp_path / "first.png", tmp_path)


@pytest.mark.parametrize(
    ("marks", "cause"),
    [
        (None, "has no .pts or .asf file"),
        ([[50, 50], [90, 90]], "between 3 and 500"),
        ([[50, 50], [70, 70], [90, 90]], "on one line"),
        ([[950, 50], [970, 90], [990, 50]], "do not fit"),
        ([[50, 50], [70, 90], [90, 50]], "use --start place"),
    ],
)
def test_a_template_that_cannot_be_used_is_refused(tmp_path, marks, cause):
    for name in ("a.png", "b.png"):
        cv2.imwrite(str(tmp_path / name), np.zeros((200, 200), np.uint8))
    if marks:
        write_points(tmp_path / "a.pts", np.array(marks, float))
    with pytest.raises(BadInput, match=cause):
        run(correspond, tmp_path / "a.png", tmp_path)
    assert not (tmp_path / "b.pts").exists()


@given(st.sets(st.from_regex(r"[ab](\.[a1])?\.(jpg|png|JPG)", fullmatch=True), min_size=1))
def test_each_picture_finds_its_own_new_marks(tmp_path_factory, names):
    folder = tmp_path_factory.mktemp("names")
    paths = new_marks_paths(list({folder / name for name in names}))  # on Windows, a.jpg and a.JPG are one file
    for path in paths.values():
        path.touch(exist_ok=False)
    assert find_marks(paths) == paths


def test_conversion_goes_both_ways(tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), np.zeros((100, 200), np.uint8))
    (tmp_path / "a.asf").write_text("2\n0 4 0.5 0.25 0 0 1\n0 4 0.1 0.9 1 0 1\na.png\n")
    run(convert, tmp_path / "a.asf")
    assert (tmp_path / "a.pts").read_text().split("{")[1].split()[:4] == ["101.0000", "26.0000", "21.0000", "91.0000"]
    run(convert, tmp_path / "a.pts", tmp_path / "new" / "back.asf")
    assert read_points(tmp_path / "new" / "back.asf", (1, 1)) == pytest.approx(np.array([[0.5, 0.25], [0.1, 0.9]]))
    run(convert, tmp_path / "new", "--size", 400, 200)
    assert read_points(tmp_path / "new" / "back.pts")[0] == pytest.approx([200, 50])


def test_conversion_never_drops_a_first_point(tmp_path):
    (tmp_path / "a.pts").write_text("n/a 308\n10 20\n30 40\n")
    with pytest.raises(BadInput, match=r"a\.pts, line 1: .*n/a 308"):
        run(convert, tmp_path, "--size", 640, 480)
    assert not (tmp_path / "a.asf").exists()


def test_only_the_standard_points_get_the_standard_lines(tmp_path):
    for time_s in MOMENTS_S:
        points = puppet(time_s)[1]
        for marks, lines in [(points, 9), (points[:68], 9), (np.roll(points, -1, axis=0), 0), (points[2:], 0)]:
            write_points(tmp_path / "a.pts", marks)
            run(convert, tmp_path / "a.pts", "--size", 640, 480, "--overwrite")
            assert sum(len(line) > 1 for line, _ in read_contours(tmp_path / "a.asf")) == lines


@needs_lazy_imports
def test_commands_run_on_one_blas_thread():
    script = (
        "from tracker.cli import facewire; facewire(['lab', 'robust', '--help'], standalone_mode=False);"
        "import scipy.linalg, threadpoolctl;"
        "print({pool['num_threads'] for pool in threadpoolctl.threadpool_info() if pool['internal_api'] == 'openblas'})"
    )
    plain = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    assert subprocess.check_output([sys.executable, "-c", script], env=plain, text=True).splitlines()[-1] == "{1}"


def test_a_folder_converts_whole_or_not_at_all(tmp_path):
    truth = save_puppets(tmp_path, 2, marked=[1, 2])
    (tmp_path / "003.pts").write_text("1 2\n3 4\n")
    with pytest.raises(BadInput, match=r"003\.pts has no picture"):
        run(convert, tmp_path)
    assert not list(tmp_path.glob("*.asf"))
    (tmp_path / "003.pts").unlink()
    run(convert, tmp_path)
    assert read_points(tmp_path / "002.asf", (640, 480)) == pytest.approx(truth[tmp_path / "002.jpg"], abs=1e-3)
    assert read_contours(tmp_path / "002.asf")[0][0].tolist() == list(range(17))
    for arguments, cause in [([], "holds both"), (["--to", "pts"], "--overwrite")]:
        with pytest.raises(BadInput, match=cause):
            run(convert, tmp_path, *arguments)
    assert "2 files" in run(convert, tmp_path, "--to", "pts", "--overwrite")


def test_the_experiment_reports_every_setting(tmp_path):
    (tmp_path / "imm").mkdir()
    for name, time_s in {"01-1m": 0.0, "01-5m": 7.0, "02-1m": 5.0}.items():
        picture, points = puppet(time_s)
        cv2.imwrite(str(tmp_path / "imm" / f"{name}.jpg"), picture)
        write_points(tmp_path / "imm" / f"{name}.asf", points[17:48], (640, 480))
    rows = json.loads(run(correspondence, "--data", tmp_path, "--quick", "--json", "-", "--plots", tmp_path / "plots"))
    boxed = [row for row in rows if row.get("start") == "box" and "variant" not in row]
    errors = {(row["setting"], row["method"]): row["median_px"] for row in boxed}
    for setting in ("person", "pose", "generic"):
        assert max(errors[setting, "pairwise"], errors[setting, "groupwise"]) < errors[setting, "none"] / 2
        assert {row["variant"] for row in rows if "variant" in row and row["setting"] == setting} >= set("abcdef")
    assert len(list((tmp_path / "plots").glob("*.png"))) == 4
