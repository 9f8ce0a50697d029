"""The kernels' cache, on a small package of its own, and what else rests on numba's private parts."""

import subprocess
import sys

import numpy as np
import pytest
from numba.core.errors import NumbaError

from tests.conftest import not_on_windows
from tests.daemon import environment
from tracker.kernels import cache
from tracker.kernels.compiled import cache_folder, hot_kernel, kernel

CALLER = """
from callee import value
from tracker.kernels.compiled import kernel

@kernel
def caller():
    return value()

print(caller(), "cached" if caller.stats.cache_hits else "compiled")
"""
CALLEE = "from tracker.kernels.compiled import hot_kernel\n@hot_kernel\ndef value():\n    return {}\n"


def test_it_notices_an_edited_callee_and_survives_damage(tmp_path):
    def run():
        command = [sys.executable, "-B", tmp_path / "caller.py"]
        return subprocess.check_output(command, env=environment({"NUMBA_CACHE_DIR": tmp_path}), text=True).strip()

    (tmp_path / "caller.py").write_text(CALLER)
    (tmp_path / "callee.py").write_text(CALLEE.format(1))
    assert [run(), run()] == ["1 compiled", "1 cached"]
    for entry in tmp_path.rglob("*.kernel"):
        data = bytearray(entry.read_bytes())
        data[len(data) // 3] ^= 1
        entry.write_bytes(data)
    assert run() == "1 compiled"
    (tmp_path / "callee.py").write_text(CALLEE.format(2))
    assert run() == "2 compiled"


@not_on_windows("permission bits")
@pytest.mark.parametrize("fault", ["no folder", "shared folder"])
def test_it_uses_only_a_private_writable_folder(tmp_path, monkeypatch, fault):
    (tmp_path / "file").touch()
    (tmp_path / "facewire").mkdir()
    (tmp_path / "facewire").chmod(0o777)
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "file" if fault == "no folder" else tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    home = cache_folder.__wrapped__().parent
    assert (home.parent, home.name.startswith("facewire-kernels-"), home.stat().st_mode & 0o077) == (tmp_path, True, 0)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "file"))
    assert cache_folder.__wrapped__() is None


@pytest.mark.parametrize("name", ["kernels/a.py", "kernels/deep/a.py", "vision/describe/deep/a.py", "rotations.py"])
def test_an_edit_in_any_folder_of_kernels_is_noticed(tmp_path, monkeypatch, name):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(cache, "_TRACKER", tmp_path / "tracker")
    source, folders = tmp_path / "tracker" / name, []
    source.parent.mkdir(parents=True)
    for text in ("A = 1", "A = 2", "A = 1"):
        source.write_text(text)
        folders.append(cache_folder.__wrapped__(tmp_path / "tracker"))
    assert folders[0] == folders[2] != folders[1]


def test_another_llvmlite_gets_another_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    before = cache_folder.__wrapped__()
    monkeypatch.setattr("llvmlite.__version__", "0.0")
    assert cache_folder.__wrapped__() != before


@kernel
def doubled(value):
    return 2 * value


def test_a_kernel_is_compiled_once_for_all_constants(monkeypatch):
    monkeypatch.setattr(cache, "cache_folder", lambda package: None)
    assert kernel(lambda: doubled(1) + doubled(2))() == 6
    assert [str(types[0]) for types in doubled.signatures] == ["int64"]


def test_a_hot_kernel_cannot_allocate(monkeypatch):
    monkeypatch.setattr(cache, "cache_folder", lambda package: None)
    with pytest.raises(NumbaError, match="NRT"):
        hot_kernel(lambda: np.empty(3).size)()
