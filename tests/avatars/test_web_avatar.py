"""The web avatar, started as the docs say and fed by the preview's stream."""

import json
import re
import shutil
import subprocess

import psutil
import pytest
from playwright.sync_api import expect

from tests.avatars.gltf import as_vrm0, as_vrm1, flat_head, pack, renamed, unpack, with_bones
from tests.avatars.looking import assert_follows, changed, decode
from tests.avatars.scenes import face, feeding, installed_example, result
from tests.browser import browser, new_page  # noqa: F401
from tests.daemon import wait_for
from tracker.preview.server import Preview
from tracker.preview.settings import PreviewSettings
from tracker.scheme import EXPRESSION_NAMES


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
        tab.evaluate("() => document.getElementById('findings').remove()")
        opacity = look()[..., 3]
        assert (opacity[0, 0], opacity[100, 100]) == (0, 255)
        assert_follows(look, results)


def test_an_unlisted_origin_and_a_missing_model_are_explained(site, tab):
    (site[1] / "flat.glb").write_bytes(flat_head())
    with Preview(PreviewSettings("0"), dict) as preview:
        visit(tab, site, preview, "flat.glb")
        expect(tab.get_by_role("alert")).to_contain_text(f"--preview-origin {site[0]}")
        visit(tab, site, preview, "<b>.vrm")
        expect(tab.get_by_role("alert")).to_contain_text("Cannot show <b>.vrm: there is no such file")


def show(tab, site, name, content):
    (site[1] / name).write_bytes(content)
    with Preview(PreviewSettings("0", origins=(site[0],)), dict) as preview:
        visit(tab, site, preview, name)


def test_a_file_that_is_no_avatar_gets_advice_that_fits(site, tab):
    document, binary = unpack(flat_head())
    draco = {key: ["KHR_draco_mesh_compression"] for key in ("extensionsUsed", "extensionsRequired")}
    for content, advice in [
        (flat_head()[:-100], "it is cut off"),
        (b"", "it is cut off"),
        (b"PK\3\4" + bytes(40), "it is a zip archive. Unpack it"),
        (b"Kaydara FBX Binary  \0" + bytes(40), "it is an FBX file. Export it"),
        (b"\x89PNG" + bytes(40), "it is not a VRM or glTF file"),
        (pack(document | draco, binary), "Draco or KTX2 compression"),
        (flat_head().replace(b'"asset"', b"?????? "), "it is damaged"),
    ]:
        show(tab, site, "odd.vrm", content)
        expect(tab.get_by_role("alert")).to_contain_text(advice)


def test_it_says_how_many_expressions_it_found(site, tab):
    show(tab, site, "spelt.glb", renamed(flat_head(), ["Jaw_Open", "eyeBlink.L", "Eye_Blink_R"]))
    expect(tab.get_by_role("status")).to_contain_text("Found 3 of the 52 ARKit expressions.")
    show(tab, site, "none.glb", renamed(flat_head(), ["Key 1", "Key 2", "Key 3"]))
    expect(tab.get_by_role("status")).to_contain_text("Found 0 of the 52 ARKit expressions. The face cannot move")


def test_the_usual_spellings_of_every_weight_and_of_the_head():
    def spellings(name):
        short = re.sub("(?<=[a-z])(L)eft$|(?<=[a-z])(R)ight$", r"\1\2", name)
        split = re.sub("(?=[A-Z])", "_", short)
        dotted = re.sub("([LR])$", r".\1", short)
        return [name, name.lower(), name.upper(), short, split.title(), dotted, f"{dotted}.001", f"blendShape1.{name}"]

    names = {spelt: name for name in EXPRESSION_NAMES for spelt in spellings(name)}
    names |= {"cheekPuff_L": "cheekPuff", "L_eye_blink": "eyeBlinkLeft", "Fcl_EYE_Close": None, "smile": None}
    bones = dict.fromkeys(["Head_06", "mixamorigHead", "J_Bip_C_Head", "head.001", "Head_jnt"], True)
    bones |= dict.fromkeys(["Forehead", "HeadTop_End", "Headband"], False)
    script = f"""
        import {{ isBoneOf, weightCalled }} from "./names.js";
        const weights = {json.dumps(list(names))}.map(weightCalled);
        console.log(JSON.stringify([weights, {json.dumps(list(bones))}.map((name) => isBoneOf("head", name))]));
    """
    command = ["node", "--input-type=module", "-e", script]
    weights, heads = json.loads(subprocess.check_output(command, cwd=installed_example("web-avatar")))
    assert (dict(zip(names, weights, strict=True)), dict(zip(bones, heads, strict=True))) == (names, bones)


def test_a_numbered_head_bone_turns_the_head_and_not_the_body(site, tab):
    (site[1] / "bones.glb").write_bytes(with_bones(flat_head(), "Spine_02", "Head_06"))
    with Preview(PreviewSettings("0", origins=(site[0],)), dict) as preview, feeding(preview) as results:
        visit(tab, site, preview, "bones.glb")
        tab.wait_for_selector("body[data-ready]")
        assert tab.locator("#findings").text_content() == "Found 3 of the 52 ARKit expressions."
        tab.evaluate("() => document.getElementById('findings').remove()")
        rest = decode(tab.screenshot(omit_background=True))
        results.append(result(face(roll=25)))
        wait_for(lambda: len(changed(rest, decode(tab.screenshot(omit_background=True)))) > 200)
        turned = decode(tab.screenshot(omit_background=True))
    assert (rest[100, :, 3] > 0).mean() > 0.4  # the head fills the view, however high the tail is
    assert rest[-10:, :, 3].any()  # the body
    assert (turned[-10:] == rest[-10:]).all()
