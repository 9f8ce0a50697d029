"""The Python and the config examples of the released docs, and of today's Python page, as a user would run them."""

import re
import shutil
import tomllib
from contextlib import suppress
from itertools import islice

import msgspec
import pytest

import tracker
from tests.avatars.receivers import Receiver
from tests.daemon import ROOT, Daemon, wait_for
from tests.released.test_files import FILES, PICTURE, holds
from tracker.config.reading import load_settings
from tracker.outputs.senders import Senders
from tracker.outputs.settings import OutputSettings


def blocks(path, language):
    return re.findall(f"^```{language}\n(.*?)^```", path.read_text("utf-8"), re.DOTALL | re.MULTILINE)


PYTHON, TOML = (blocks(FILES / "snippets.txt", language) for language in ("python", "toml"))
(PLUGIN,) = (code for code in PYTHON if "class Jaw" in code)
(PACKAGING,) = (text for text in TOML if "entry-points" in text)
PROGRAMS = [code for code in PYTHON if code != PLUGIN] + blocks(ROOT / "docs" / "python.md", "python")


class Enough(Exception):
    """Ends an endless loop."""


@pytest.fixture(scope="module")
def endpoint():
    with Daemon("demo") as daemon:
        daemon.wait_for_state("tracking")
        yield daemon.endpoint


@pytest.mark.parametrize("code", PROGRAMS, ids=range(len(PROGRAMS)))
def test_a_program_runs(code, endpoint, monkeypatch, tmp_path):
    def show(*values):
        printed.append(values)
        if len(printed) > 5:
            raise Enough

    subscribe, printed, running = tracker.subscribe, [], tracker.Tracker()
    monkeypatch.setattr(tracker, "subscribe", lambda *given, **named: islice(subscribe(*given, **named), 2))
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "models" / "demo.mp4", "talk.mp4")
    shutil.copy(FILES / "face.jpg", ".")
    # What the text around a snippet takes as given.
    names = {"tracker": running, "result": running.process(PICTURE, 0), "frame": PICTURE, "time_s": 0.1, "print": show}
    with suppress(Enough):
        exec(code.replace("tcp://127.0.0.1:5570", endpoint), names)
    if "socket" in names:
        names["socket"].context.destroy(linger=0)
    assert bool(printed) == ("print(" in code)
    assert names["result"].primary


@pytest.mark.parametrize("text", [text for text in TOML if text != PACKAGING], ids=lambda text: text.split()[0])
def test_a_config_example_gives_its_settings(text, tmp_path):
    (tmp_path / "facewire.toml").write_text(text)
    settings = msgspec.json.decode(msgspec.json.encode(load_settings(tmp_path / "facewire.toml", {})))
    # Key files are found beside the config file.
    paths = r'"(\w+\.key\w*|/dev/.*)"'  # on Windows, /dev is on the file's drive
    assert holds(settings, tomllib.loads(re.sub(paths, lambda name: f"'{tmp_path / name[1]}'", text)))


def test_the_output_plugin_sends(tmp_path, monkeypatch):
    ((group, entries),) = tomllib.loads(PACKAGING)["project"]["entry-points"].items()
    info = tmp_path / "my_package-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: my-package\nVersion: 1\n")
    (info / "entry_points.txt").write_text(f"[{group}]\njaw = {entries['jaw']}\n")
    (tmp_path / "my_package.py").write_text(PLUGIN)
    monkeypatch.syspath_prepend(tmp_path)
    result = tracker.Tracker().process(PICTURE, 0)
    result.primary.expression["jawOpen"] = 0.25
    with Receiver("jaw") as receiver, Senders([receiver.target], OutputSettings(0)) as senders:
        senders.send(result)
        assert wait_for(receiver.drain) == [b"0.25"]
