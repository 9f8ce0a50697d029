"""Setting everything up in the page, against the real daemon."""

# ruff: noqa: F811

import re
import signal
from contextlib import contextmanager

import cv2
import pytest
from playwright.sync_api import expect

from tests.avatars import rigged
from tests.avatars.receivers import Receiver
from tests.avatars.vtubestudio import VTubeStudio
from tests.browser import browser, new_page  # noqa: F401
from tests.daemon import Daemon, free_port, state_in, wait_for
from tests.firefox import firefox_tab
from tests.service.conftest import write_video
from tracker.model.file import shipped_path

# Drawing in software at the full rate would take a whole core. The avatar has its own tests.
LIGHT = """
    requestAnimationFrame = (draw) => setTimeout(draw, 230);
    const getContext = HTMLCanvasElement.prototype.getContext;
    HTMLCanvasElement.prototype.getContext = function (kind) {
        return kind === "2d" ? getContext.call(this, kind) : null;
    };
"""
PANELS = ("Camera", "Calibration", "Expression", "Programs", "Profile")


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    """Under a second, which mostly rests and briefly smiles."""
    demo = cv2.VideoCapture(str(shipped_path("demo.mp4")))
    frames = [demo.retrieve()[1] for index in range(274) if demo.grab() and (index < 17 or index >= 266)]
    small = [cv2.resize(frame, (320, 240), interpolation=cv2.INTER_AREA) for frame in frames]
    return write_video(tmp_path_factory.mktemp("setup") / "clip.avi", small)


@contextmanager
def running(*arguments, port=0, **options):
    port = port or free_port()
    with Daemon(*arguments, "--preview", port, program=rigged.PROGRAM, **options) as daemon:
        daemon.url = f"http://127.0.0.1:{port}/"
        daemon.receive()
        yield daemon
        assert "Traceback" not in daemon.log


@contextmanager
def tab_on(browser, url=None):
    with new_page(browser, 800) as tab:
        tab.add_init_script(LIGHT)
        if url:
            tab.goto(url)
            expect(button(tab, "Mirror")).to_be_enabled()
        yield tab


def button(tab, name):
    return tab.get_by_role("button", name=name, exact=True)


def opener(tab, panel):
    return tab.get_by_role("navigation").get_by_role("button", name=re.compile(f"^{panel}"))


def await_setting(daemon, key, value):
    wait_for(lambda: daemon.command("status")["settings"][key] == value)


def follow_the_main_path_by_keyboard(tab, clip, home):
    """From a face to a tuned avatar, which is the same after a restart. It takes a tab of either browser."""

    def holds(selector, condition):
        return tab.evaluate(
            f"(selector) => {{ const it = document.querySelector(selector); return it && {condition} }}", selector
        )

    def await_text(selector, text):
        wait_for(lambda: text in (holds(selector, "it.checkVisibility() && it.textContent") or ""))

    def reach(selector, *keys):
        wait_for(lambda: holds(selector, "it.checkVisibility() && it.matches(':enabled')"))
        for _ in range(40):
            if not (order := holds(selector, "document.activeElement.compareDocumentPosition(it)")):
                return [tab.keyboard.press(key) for key in keys]
            tab.keyboard.press("Tab" if order & 4 else "Shift+Tab")  # 4: it follows
        pytest.fail(f"the keyboard does not reach {selector}")

    port, options = free_port(), {"env": state_in(home)}
    with Receiver("vmc") as receiver:
        with running(clip, "--loop", port=port, **options) as daemon:
            tab.goto(daemon.url)
            await_text("#state", "Tracking")
            reach("#calibrate", "Enter")
            await_text("#calibration-summary", "Calibrated")
            reach("#mirror", "Space")

            reach("[aria-controls=expression-panel]", "Enter")
            reach("#slider-Smoothing", "ArrowRight", "ArrowRight")
            reach("#overall [type=checkbox]", "Space")
            reach("[aria-label=mouthSmile]", "ArrowDown")
            reach("#slider-Gain", "End", "Escape")
            await_setting(daemon, "gains", {"mouthFrownLeft": 4, "mouthFrownRight": 4})
            assert holds("[aria-controls=expression-panel]", "it === document.activeElement")

            reach("[aria-controls=programs-panel]", "Enter")
            reach("#program", *"snek")
            reach("#address", *str(receiver.port), "Enter")
            await_text("#programs", "Packets are going out")
            assert "blinkLeft" in receiver.frames()[0]

            reach("[aria-controls=profile-panel]", "Enter")
            await_text("#profile-state", "ends when Facewire stops")
            reach("#profile-name", *"anna", "Enter")
            await_text("#profile-summary", "anna")
            reach("#pause", "Enter")
            await_text("#pause", "Resume")
            before = daemon.command("status")["settings"]
            assert [before[key] for key in ("smoothing", "link_blinks", "mirror")] == [1.2, True, True]
        await_text("#state", "Offline")
        with running(clip, "--loop", port=port, **options) as daemon:
            await_text("#state", "Paused")
            status = daemon.command("status")
            assert (status["profile"], status["calibrated"], status["settings"]) == ("anna", True, before)
            reach("#pause", "Enter")
            await_text("#state", "Tracking")


def test_the_main_path_in_firefox(clip, tmp_path):  # first, as it needs an event loop while Playwright has none
    with firefox_tab() as tab:
        tab.add_init_script(LIGHT)
        follow_the_main_path_by_keyboard(tab, clip, tmp_path)


def test_the_main_path_in_chromium(browser, clip, tmp_path):
    with tab_on(browser) as tab:
        follow_the_main_path_by_keyboard(tab, clip, tmp_path)


@pytest.fixture(scope="module")
def shared(browser, clip):
    with running(clip, "--loop") as daemon, tab_on(browser, daemon.url) as tab, tab_on(browser, daemon.url) as other:
        yield daemon, tab, other


@pytest.fixture
def two_tabs(shared):
    """A daemon with nothing set, and two tabs with no panel open."""
    daemon, *tabs = shared
    assert not daemon.set(profile=None)["changed"]
    for tab in tabs:
        tab.evaluate("() => document.querySelector('nav [aria-expanded=true]')?.click()")
        expect(opener(tab, "Profile")).to_contain_text("None")
    daemon.catch_up()
    return shared


def test_a_camera_its_mode_and_the_primary_face(two_tabs):
    daemon, tab, other = two_tabs
    opener(tab, "Camera").click()
    source = tab.get_by_role("combobox", name="Source")
    expect(source.locator("option")).to_have_text(
        ["0: Desk <b>camera", "2: Wide camera", "The demo clip", re.compile("clip.avi")]
    )
    first = daemon.receive()["frame"]
    source.select_option("2")
    assert daemon.receive(lambda message: message["size"] == [640, 240])["frame"] > first
    expect(opener(other, "Camera")).to_contain_text("Wide camera")
    tab.get_by_role("combobox", name="Mode").select_option(label="1280 × 720 at 60 fps, MJPG")
    wait_for(lambda: "not MJPG 1280x720 at 60" in daemon.log)  # the stand-in keeps its own size

    tab.get_by_role("combobox", name="Faces to follow").select_option("2")
    one, two = daemon.receive(lambda message: len(message["faces"]) == 2)["faces"]
    tab.evaluate(
        "() => { labels = new Set(); CanvasRenderingContext2D.prototype.fillText = (text) => labels.add(text) }"
    )
    tab.get_by_role("button", name=f"Face {two['id']}", pressed=False).click()
    daemon.receive(lambda message: message["faces"][0]["id"] == two["id"] and message["faces"][0]["primary"])
    wait_for(lambda: tab.evaluate("(text) => labels.has(text)", f"Face {two['id']} · primary"))
    box = other.locator("#camera").bounding_box()
    across = (one["box"][0] + one["box"][2] / 2) / 640
    other.mouse.click(box["x"] + across * box["width"], box["y"] + box["height"] / 2)
    expect(tab.get_by_role("button", name=f"Face {one['id']}", pressed=True)).to_be_visible()

    daemon.set(source=7)
    expect(other.get_by_role("status")).to_have_text("No source")
    expect(other.locator("#hint")).to_contain_text("Camera 7 is missing; plug it in")
    source.select_option(label="As Facewire was started")
    daemon.receive(lambda message: message["faces"] and message["size"] == [320, 240])


def test_a_response_for_both_sides_and_for_one(two_tabs):
    daemon, tab, other = two_tabs
    for each in (tab, other):
        opener(each, "Expression").click()
    for name, value in {"Starts at": 0.05, "Full at": 0.9, "Dead zone": 0.1, "Curve": 1.5, "Gain": 0.5}.items():
        tab.get_by_role("slider", name=name).fill(str(value))
    tab.get_by_role("radio", name="Right", exact=True).check()
    tab.get_by_role("slider", name="Gain").fill("0")
    await_setting(daemon, "gains", {"mouthSmileLeft": 0.5, "mouthSmileRight": 0})
    response = {"low": 0.05, "high": 0.9, "dead_zone": 0.1, "curve": 1.5}
    assert daemon.command("status")["settings"]["responses"]["mouthSmileRight"] == response
    expect(other.get_by_role("slider", name="Gain")).to_have_value("0.5")
    daemon.catch_up()
    smiling = daemon.receive(lambda message: message["faces"][0]["expression"]["mouthSmileLeft"] > 0.1)
    assert smiling["faces"][0]["expression"]["mouthSmileRight"] == 0

    # What the daemon sends lies on the curve that the page draws.
    on_the_curve = """() => {
        const [line, dot] = document.querySelector("#graph .first").children;
        const { e: x, f: y } = dot.transform.baseVal[0].matrix;
        return x > 30 && y > 49 && Math.abs(y - line.points[Math.round(x)].y) < 1;
    }"""
    wait_for(lambda: other.evaluate(on_the_curve))

    other.get_by_role("slider", name="Head movement").fill("0")
    other.get_by_role("slider", name="Mouth in speech").fill("2")
    daemon.receive(lambda message: not any(message["faces"][0]["relative_pose"].values()))
    expect(tab.get_by_role("slider", name="Mouth in speech")).to_have_value("2")
    button(other, "Back to default").click()
    await_setting(daemon, "responses", {})
    expect(opener(tab, "Expression")).to_contain_text("2 changes")


def test_the_guide_and_taking_a_calibration_back(two_tabs):
    daemon, tab, other = two_tabs
    daemon.command("create", name="Guided")
    opener(tab, "Calibration").click()
    expect(button(tab, "Reset")).to_be_hidden()
    button(tab, "Start the guide").press("Enter")
    expect(other.get_by_role("region", name="Guided calibration")).to_contain_text("of 6")
    expect(button(tab, "Cancel")).to_be_focused()
    tab.keyboard.press("Enter")
    expect(button(tab, "Start the guide")).to_be_focused()
    assert not daemon.command("status")["calibrated"]

    tab.keyboard.press("Enter")
    expect(tab.get_by_text(re.compile("^Learned:.*smile"))).to_be_visible()
    expect(tab.get_by_text(re.compile("^Not seen:.*puckered lips"))).to_be_visible()
    expect(opener(other, "Calibration")).to_contain_text("Calibrated, with ranges")
    reach = daemon.command("status")["settings"]["reach"]
    daemon.catch_up()
    daemon.receive(lambda message: message["faces"][0]["expression"]["mouthSmileLeft"] == 1)

    button(tab, "Reset").click()
    expect(tab.get_by_role("dialog")).to_contain_text("deleted from the profile “Guided”")
    tab.keyboard.press("Enter")  # on Cancel
    assert daemon.command("status")["calibrated"]
    button(tab, "Reset").click()
    button(tab, "Drop the calibration").click()
    expect(opener(other, "Calibration")).to_contain_text("Automatic")
    assert daemon.command("status")["settings"]["reach"] == {}
    button(tab, "Undo the last change").click()
    expect(opener(other, "Calibration")).to_contain_text("Calibrated, with ranges")
    daemon.set(profile=None)
    status = daemon.set(profile="Guided")
    assert (status["calibrated"], status["settings"]["reach"]) == (True, reach)


def test_programs_are_added_and_removed(two_tabs):
    daemon, tab, other = two_tabs
    studio = VTubeStudio()
    for each in (tab, other):
        opener(each, "Programs").click()
    tab.get_by_role("textbox", name="Address").fill("<b>")
    button(tab, "Add").click()
    expect(tab.get_by_role("alert")).to_contain_text("'<b>' is not an address")
    tab.get_by_role("textbox", name="Address").fill(str(studio.port))
    button(tab, "Add").click()
    item = other.get_by_role("listitem").first
    expect(item).to_contain_text(f"start the plugin API on port {studio.port}")
    expect(item).to_contain_text("It does not answer")
    with studio:
        expect(item).to_contain_text("Packets are going out")
        assert studio.frames[-1]["faceFound"]
        button(other, "Remove VTube Studio").click()
        expect(opener(tab, "Programs")).to_contain_text("None yet")
        wait_for(lambda: not studio.frames[-1]["faceFound"])
    assert daemon.command("status")["sending"] == []


def test_profiles_are_created_renamed_and_switched(two_tabs):
    daemon, tab, other = two_tabs
    for each in (tab, other):
        opener(each, "Profile").click()
    daemon.set(fov=80)
    for name, action in (("Ben", "Create profile"), ("Benjamin", "Rename this one")):
        tab.get_by_role("textbox", name="Name").fill(name)
        button(tab, action).click()
        expect(opener(other, "Profile")).to_have_text(f"Profile {name}")
    expect(button(other, "Ben")).to_have_count(0)
    button(other, "No profile").click()
    await_setting(daemon, "fov", 60)
    button(tab, "Mirror").click()
    expect(other.get_by_role("button", name="Mirror", pressed=True)).to_be_visible()
    button(other, "Benjamin").click()
    button(other, "Switch anyway").click()
    await_setting(daemon, "fov", 80)
    expect(tab.get_by_role("button", name="Mirror", pressed=False)).to_be_visible()


def test_a_stopped_daemon_is_noticed(two_tabs):
    daemon, tab, _ = two_tabs
    daemon.process.send_signal(signal.SIGSTOP)
    try:
        expect(tab.get_by_role("status")).to_have_text("Not responding")
        assert tab.evaluate("() => !camera.getContext('2d').getImageData(0, 0, 999, 999).data.some(Boolean)")
    finally:
        daemon.process.send_signal(signal.SIGCONT)
    expect(tab.get_by_role("status")).to_have_text("Tracking")


def test_a_browser_too_busy_to_draw_does_not_blame_the_daemon(shared):
    daemon, tab, _ = shared
    tab.goto(daemon.url)
    expect(tab.get_by_role("status")).to_have_text("Tracking")
    stall = """() => new Promise((resolve) => {
        const usual = requestAnimationFrame;
        requestAnimationFrame = (draw) => setTimeout(() => {
            resolve(document.querySelector("#state").textContent);
            requestAnimationFrame = usual;
            draw();
        }, 3300);
    })"""
    assert tab.evaluate(stall) == "Tracking"


def test_requests_that_fail_at_load_are_made_again(shared):
    daemon, tab, _ = shared
    for path in ("scheme", "static/dom.js", "control"):
        tab.route(daemon.url + path, lambda route: route.abort(), times=1)
    tab.goto(daemon.url)
    expect(tab.get_by_role("status")).to_have_text("Tracking")
    expect(button(tab, "Mirror")).to_be_enabled()


def test_nothing_overflows_or_is_tiny_at_320_pixels(two_tabs):
    daemon, tab, _ = two_tabs
    tab.set_viewport_size({"width": 320, "height": 800})
    with Receiver("vmc") as receiver:
        daemon.set(profile="W" * 60, send=[f"vseeface-perfect-sync={receiver.port}"])
        expect(opener(tab, "Programs")).to_contain_text("VSeeFace")
        for panel in PANELS:
            opener(tab, panel).click()
            assert (
                tab.evaluate("""() => [...document.body.querySelectorAll("*")].filter((each) =>
                each.checkVisibility() && (each.getBoundingClientRect().right > 320 ||
                (each.matches("button") && each.scrollWidth > each.clientWidth) ||
                parseFloat(getComputedStyle(each).fontSize) < 12)).map((each) => each.outerHTML)""")
                == []
            )
        daemon.set(profile=None)
