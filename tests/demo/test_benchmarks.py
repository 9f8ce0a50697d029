from importlib import import_module
from importlib.metadata import entry_points

import numpy as np
import pytest
from click.testing import CliRunner

pytest.importorskip("resource", reason="the benchmarks need Linux")

from benchmarks.__main__ import SECTIONS, main
from benchmarks.bench import DATA, HALVES, Bench
from benchmarks.commands import COMMANDS
from benchmarks.degradations import LADDERS, Shot, framed
from benchmarks.engines import OURS
from benchmarks.head import RiggedHead
from benchmarks.rig import LIPS, driven_points, lengths
from benchmarks.worker import ROOT
from facewire_train.demo import Act, render
from tracker.scheme import EXPRESSION_INDEX

needs_face_model = pytest.mark.skipif(not (DATA / "face-model").exists(), reason="needs ../shared/data/face-model")

GEOMETRIC = ("shrunk", "distant", "swinging", "tiny_and_jumping", "tilting", "tilted")


@pytest.fixture(scope="module")
def shot():
    picture, points = render([Act()], (320, 240))
    return Shot.plain([picture] * 4, np.repeat(points, 4, axis=0))


@pytest.mark.parametrize("ladder", LADDERS, ids=lambda ladder: ladder.degrade.__name__)
def test_a_degradation_is_repeatable_and_spares_its_source(ladder, shot):
    source = shot.frames[0].copy()
    first, again = (ladder.degrade(shot, ladder.steps[-1]) for _ in range(2))
    assert np.array_equal(first.frames, again.frames)
    assert not np.array_equal(first.frames, shot.frames)
    assert np.array_equal(shot.frames[0], source)


@pytest.mark.parametrize("ladder", [each for each in LADDERS if each.degrade.__name__ in GEOMETRIC])
def test_reference_points_move_with_the_picture(ladder, shot):
    x, y = np.meshgrid(np.arange(320), np.arange(240))
    spot = 255 * np.exp(-((x - shot.points[0, 45, 0]) ** 2 + (y - shot.points[0, 45, 1]) ** 2) / 128)
    spotted = Shot.plain([np.dstack([spot] * 3).astype(np.uint8)] * 4, shot.points)
    degraded = ladder.degrade(spotted, ladder.steps[-1])
    for frame, points in zip(degraded.frames, degraded.moved(shot.points), strict=True):
        mass = np.maximum(frame.mean(2) - 30, 0)
        centre = (np.indices(mass.shape) * mass).sum((1, 2))[::-1] / mass.sum()
        assert centre == pytest.approx(points[45], abs=0.15)


@pytest.mark.parametrize("section", SECTIONS)
def test_each_section_has_code_and_a_description(section):
    assert callable(import_module(f"benchmarks.sections.{section}").run)
    assert f"`{section}`" in (ROOT / "benchmarks" / "README.md").read_text("utf-8")


def test_the_halves_share_out_every_item_and_no_person():
    photos = ["b1", "a1", "c1", "a2", "d1", "b2", "c2"]
    halves = [Bench(half=half).half_of(photos, lambda photo: photo[0]) for half in HALVES]
    assert halves == [["a1", "c1", "a2", "c2"], ["b1", "d1", "b2"]]


def test_a_framed_crop_is_tracked_where_its_points_are(shot):
    crop = framed(shot.frames[0][30:210, 70:250], shot.points[0] - (70, 30), 3)
    readings = Bench().follow(OURS, crop.frames, 30)
    assert np.abs(readings["points"] - crop.points)[:, 17:].mean() < 2
    assert np.isnan(readings["mesh"]).all()  # not asked for


@needs_face_model
def test_an_open_jaw_parts_the_lips_of_the_rig():
    weights = np.zeros((2, 52))
    weights[1, EXPRESSION_INDEX["jawOpen"]] = 1
    shut, opened = lengths(driven_points(Bench(), weights))[LIPS]
    assert shut < 1
    assert opened > 25


@needs_face_model
def test_the_drawn_irises_follow_the_signs_of_the_gaze():
    head = RiggedHead(DATA)

    def irises(*gaze):
        blue, _, red = head.draw(np.zeros(52), np.zeros(3), np.array(gaze), 200).astype(int).transpose(2, 0, 1)
        return np.argwhere(blue > red + 30).mean(0)[::-1]

    assert (irises(20, 0) - irises(0, 0))[0] > 2
    assert (irises(0, 20) - irises(0, 0))[1] > 1


def test_a_quick_run_is_never_kept_as_a_release_s(tmp_path):
    result = CliRunner().invoke(main, ["--data", str(tmp_path), "--record", "--quick"])
    assert (result.exit_code, "full run" in result.output) == (2, True)


def test_a_wrong_data_folder_gets_one_line(tmp_path):
    result = CliRunner().invoke(main, ["labels", "--data", str(tmp_path)])
    assert result.exit_code == 2
    assert result.stderr.count("\n") == 1
    assert "labels.npz is missing" in result.stderr


def test_every_train_and_lab_command_is_timed():
    offered = {(group, entry.name) for group in ("train", "lab") for entry in entry_points(group=f"facewire.{group}")}
    assert {tuple(command.split()[:2]) for command in COMMANDS.values()} == offered
