"""The web avatar, started as the docs say and fed by the preview's stream."""

import re
import shutil
import subprocess

import psutil
import pytest
from playwright.sync_api import expect

from tests.avatars.gltf import as_vrm0, as_vrm1, flat_head
from tests.avatars.looking import assert_follows, decode
from tests.avatars.scenes import feeding, installed_example
from tests.browser import browser, new_page  # noqa: F401
from tracker.preview.server import Preview
from tracker.preview.settings import PreviewSettings


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The origin of a running copy, and its public folder."""
    example, copy = installed_example("web-avatar"), tmp_path_factory.mktemp("web-avatar")
    shutil.copytree(example, copy, ignore=shutil.ignore_patterns("node_modules"), dirs_exist_ok=True)
    (copy / "node_modules").symlink_to(example / "node_modules")
    command = ["npm", "--no-update-notifier", "start", "--", "--serve=127.0.0.1:0"]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=copy, text=True, **pipes) as server:
        try:
            origin = next(found[0] for line in server.stderr if (found := re.search(r"http://[\d.:]+", line)))
            yield origin, copy / "public"
        finally:
            for child in psutil.Process(server.pid).children(recursive=True)[-1:]:
                child.kill()  # esbuild, after which npm and its shell end


@pytest.fixture(scope="module")
def tab(browser):  # noqa: F811
    with new_page(browser, 200, 200) as opened:
        # Drawing sixty frames a second in software would take a whole core.
        opened.add_init_script("requestAnimationFrame = (draw) => setTimeout(() => draw(performance.now()), 150)")
        yield opened


def visit(tab, site, preview, model):
    tab.goto(f"{site[0]}/?model={model}&stream={preview.url.replace('http', 'ws')}stream")


@pytest.mark.parametrize(
    ("head", "name", "convert"),
    [
        ("flat", "flat.glb", bytes),
        ("flat", "flat1.vrm", as_vrm1),
        ("flat", "flat0.vrm", as_vrm0),
        ("human", "human.glb", bytes),
        ("human", "human.vrm", as_vrm1),
    ],
)
def test_jaw_lids_and_head_follow_the_stream(request, site, tab, head, name, convert):
    if head == "flat":
        glb = flat_head()
    else:
        glb = (request.getfixturevalue("shared_data") / "avatar" / "head-arkit52.glb").read_bytes()
    (site[1] / name).write_bytes(convert(glb))

    def look():
        return decode(tab.screenshot(omit_background=True))

    with Preview(PreviewSettings("0", origins=(site[0],)), dict) as preview, feeding(preview) as results:
        visit(tab, site, preview, name)
        tab.wait_for_selector("body[data-ready]")
        opacity = look()[..., 3]
        assert (opacity[0, 0], opacity[100, 100]) == (0, 255)
        assert_follows(look, results)


def test_an_unlisted_origin_and_a_missing_model_are_explained(site, tab):
    (site[1] / "flat.glb").write_bytes(flat_head())
    with Preview(PreviewSettings("0"), dict) as preview:
        visit(tab, site, preview, "flat.glb")
        expect(tab.get_by_role("alert")).to_contain_text(f"--preview-origin {site[0]}")
        visit(tab, site, preview, "<b>.vrm")
        expect(tab.get_by_role("alert")).to_contain_text("Cannot show <b>.vrm")
