from importlib import import_module

import numpy as np
import pytest
from click.testing import CliRunner

from benchmarks.__main__ import SECTIONS, main
from benchmarks.degradations import LADDERS, Shot
from benchmarks.worker import ROOT
from facewire_train.demo import Act, render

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
def test_each_section_has_code_and_a_place_in_the_manual(section):
    assert callable(import_module(f"benchmarks.sections.{section}").run)
    assert f"<!-- {section} -->" in (ROOT / "docs" / "performance.md").read_text("utf-8")


def test_a_quick_run_is_never_written_to_the_manual(tmp_path):
    result = CliRunner().invoke(main, ["--data", str(tmp_path), "--write", "--quick"])
    assert (result.exit_code, "full run" in result.output) == (2, True)


def test_a_wrong_data_folder_gets_one_line(tmp_path):
    result = CliRunner().invoke(main, ["labels", "--data", str(tmp_path)])
    assert result.exit_code == 2
    assert result.stderr.count("\n") == 1
    assert "labels.npz is missing" in result.stderr
