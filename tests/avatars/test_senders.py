"""Easing, addresses, the handshake, other packages' outputs, and receivers that are not there."""

import json
import socket
import threading
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.avatars.receivers import PROTOCOLS, Receiver
from tests.avatars.scenes import face, result
from tests.daemon import ROOT, wait_for
from tracker.errors import BadInput, FacewireError
from tracker.net.address import parse_address
from tracker.outputs import senders as module
from tracker.outputs import udp
from tracker.outputs.motion import Easing
from tracker.outputs.programs import PROGRAMS
from tracker.outputs.senders import Senders
from tracker.outputs.settings import IFacialMocapSettings, OutputSettings, VmcSettings
from tracker.outputs.targets import parse_target

INSTANT = OutputSettings(ease_seconds=0)
TURNED = result(face(yaw=30, gaze=(30, 0), jawOpen=0.5, oh=0.5))


class Clock:
    """Stands in for the time module."""

    now = 100.0

    def monotonic(self):
        return self.now

    def time_ns(self):
        return round(self.now * 1e9)

    def sleep(self, seconds):
        self.now += seconds


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(module, "time", Clock())
    return module.time


def test_a_lost_face_eases_to_rest_and_a_found_one_eases_back():
    easing = Easing(0.6)
    motions = [easing.step(each, 0, index / 30) for index, each in enumerate([TURNED, *[result()] * 30, *[TURNED] * 9])]
    yaws = np.array([motion.pose.yaw for motion in motions])
    assert (yaws[0], yaws[10], yaws[20], yaws[-1]) == pytest.approx((30, 15, 0, 30))
    assert (np.diff(yaws[1:20]) < 0).all()
    assert [motion.gaze.yaw for motion in motions] == pytest.approx(yaws)
    assert [motion.weights["jawOpen"] for motion in motions] == pytest.approx(yaws / 60)
    assert [motion.visemes["oh"] for motion in motions] == pytest.approx(yaws / 60)


@given(st.lists(st.sampled_from([result(), TURNED, result(face(id=1, yaw=-30)), result(face(), mirrored=True)])))
def test_no_coming_or_going_makes_the_avatar_jump(scenes):
    easing = Easing(0.6)
    frames = [scene for count, scene in enumerate(scenes) for _ in range(1 + count % 8)]
    motions = [easing.step(frame, 0, index / 30) for index, frame in enumerate(frames)]
    assert all(abs(b.pose.yaw - a.pose.yaw) < 15 and b.time_ns > a.time_ns for a, b in pairwise(motions))


def test_a_stalled_source_is_bridged_and_then_eased_to_rest(clock):
    with Receiver("opentrack") as receiver, Senders([receiver.target], OutputSettings()) as senders:
        senders.send(TURNED)
        counts = []
        for _ in range(60):
            clock.sleep(1 / 30)
            senders.idle()
            counts.append(len(receiver.drain()))
        turns = [-frame["yaw"] for frame in receiver.frames()]
    assert counts[5] == 1  # nothing is added between the frames of a slow source
    assert all(later > earlier for earlier, later in zip(counts, counts[14:], strict=False))  # never silent for 0.5 s
    assert (turns[2], turns[-1]) == (30, 0)
    assert all(0 <= a - b < 3 for a, b in pairwise(turns))


def test_closing_eases_to_rest(clock):
    with Receiver("opentrack") as receiver:
        with Senders([receiver.target], OutputSettings(ease_seconds=30)) as senders:
            senders.send(TURNED)
        turns = [-frame["yaw"] for frame in receiver.frames()]
    assert (turns[0], turns[-1]) == (30, 0)
    assert all(0 <= a - b < 6 for a, b in pairwise(turns))
    assert clock.now < 100.25


def test_openseeface_falls_silent_once_at_rest(clock):
    with Receiver("openseeface") as receiver, Senders([receiver.target], OutputSettings()) as senders:
        for each in [result(), *[TURNED] * 4, *[result()] * 20]:
            senders.send(each)
            clock.sleep(0.11)
        frames = receiver.frames()
    assert len(frames) == 4 + 7
    assert frames[-1]["euler_y"] == 0
    assert all(b["time"] > a["time"] for a, b in pairwise(frames))


@pytest.mark.parametrize("protocol", ["vmc", "ifacialmocap", "livelink"])
def test_a_still_face_never_repeats_a_frame(protocol):
    with Receiver(protocol) as receiver, Senders([receiver.target], INSTANT) as senders:
        for _ in range(4):
            senders.send(TURNED)
        wait_for(lambda: len(receiver.drain()) == 4)
        assert all(a != b for a, b in pairwise(receiver.datagrams))


def test_each_protocol_has_its_usual_port_on_loopback(caplog):
    with caplog.at_level("INFO"), Senders(PROTOCOLS, INSTANT):
        ports = [39539, 11573, 4242, 49983, 11111]
        assert caplog.messages == [f"sending {a} to 127.0.0.1:{b}" for a, b in zip(PROTOCOLS, ports, strict=True)]


@pytest.mark.parametrize(
    ("text", "address"),
    [
        ("9", "127.0.0.1:9"),
        (":9", "127.0.0.1:9"),
        (" LocalHost:9 ", "127.0.0.1:9"),
        ("Gaming-PC.local", "gaming-pc.local:7"),
        ("[::1]:9", "[::1]:9"),
    ],
)
def test_addresses_as_people_type_them(text, address):
    assert str(parse_address(text, 7)) == address


@pytest.mark.parametrize(
    ("target", "words"),
    [
        ("vcm", "livelink, openseeface, opentrack, vmc"),
        ("vmc:39539", "NAME=HOST:PORT"),
        ("vmc=127.0.0.1:0", "usually 39539"),
        ("vmc=127.0.0.1:70000", "not an address"),
        ("vmc=127.0.1", "not an address"),
        ("vmc=udp://localhost:1", "not an address"),
    ],
)
def test_a_bad_target_is_named(target, words):
    with pytest.raises(BadInput, match=words):
        Senders([target], INSTANT)


def test_one_protocol_goes_to_several_receivers_and_to_each_once():
    with Receiver("opentrack") as first, Receiver("opentrack") as second:
        with Senders([first.target, second.target, f"OpenTrack = localhost:{first.port}"], INSTANT) as senders:
            senders.send(result())
            wait_for(second.drain)
            assert len(wait_for(first.drain)) == 1
        assert senders.errors == {"opentrack": 0}


@pytest.mark.parametrize(
    ("typed", "place"),
    [
        ("VSeeFace", "openseeface 127.0.0.1:11573"),
        ("snekstudio", "vmc 127.0.0.1:39570"),
        ("Warudo=gaming-pc", "vmc gaming-pc:39539"),
        ("VTube Studio", "vtubestudio 127.0.0.1:8001"),
    ],
)
def test_a_program_brings_its_protocol_and_port(typed, place):
    assert " ".join(map(str, parse_target(typed).place)) == place


def test_a_program_brings_its_settings_unless_the_user_chose_others():
    for chosen, blink in (("vrm0", "blinkLeft"), ("perfect-sync", "EyeBlinkLeft")):
        settings = OutputSettings(0, VmcSettings(expressions=chosen))
        with Receiver("vmc") as snek, Senders([f"snekstudio={snek.port}"], settings) as senders:
            senders.send(result(face(eyeBlinkLeft=1)))
            assert wait_for(snek.frames)[0][blink] == 1


def test_inochi_gets_the_whole_turn_in_the_one_bone_that_it_reads():
    with Receiver("vmc") as inochi, Senders([f"inochi={inochi.port}"], INSTANT) as senders:
        senders.send(result(face(yaw=20, mouthSmileLeft=0.5)))
        frame = wait_for(inochi.frames)[0]
    assert frame["bones"]["Head"][1].as_rotvec(degrees=True) == pytest.approx([0, -20, 0], abs=1e-3)
    assert frame["MouthSmileLeft"] == 0.5


def test_the_manual_has_the_table_of_programs():
    rows = []
    for name, program in PROGRAMS.items():
        assert parse_target(name).adapt(INSTANT).ease_seconds == 0
        needs = "".join(f", `{key} = {json.dumps(value)}`" for key, value in program.needs.items())
        steps = " ".join(program.steps).format(port=program.port)
        checked = f"Ran {program.ran}" if program.ran else "Read"
        rows.append(f"| {program.title} | `{name}` | `{program.protocol}`{needs} | {steps} | {checked} |\n")
    assert "".join(rows) in (ROOT / "docs/avatars.md").read_text(), "".join(rows)


def test_a_dropped_receiver_is_eased_to_rest_and_the_other_notices_nothing(clock):
    with (
        Receiver("opentrack") as dropped,
        Receiver("opentrack") as kept,
        Senders([dropped.target, kept.target], OutputSettings()) as senders,
    ):
        senders.send(TURNED)
        with pytest.raises(BadInput):
            senders.retarget([kept.target, "vcm"], OutputSettings())
        assert len(senders.report()) == 2
        senders.retarget([kept.target], OutputSettings())
        for _ in range(20):
            clock.sleep(1 / 30)
            senders.send(TURNED)
        assert [frame["yaw"] for frame in kept.frames()] == [-30] * 21
        assert [(each["packets"], each["flowing"]) for each in senders.report()] == [(21, True)]
        turns = [-frame["yaw"] for frame in dropped.frames()]
    assert (turns[0], turns[-1], len(turns) < 12) == (30, 0, True)
    assert all(0 <= a - b < 8 for a, b in pairwise(turns))


def test_a_receiver_that_starts_late_misses_nothing_afterwards():
    with Receiver("opentrack") as gone, Senders([gone.target], INSTANT) as senders:
        gone.close()
        senders.send(result())
        with socket.socket(type=socket.SOCK_DGRAM) as late:
            late.bind(("127.0.0.1", gone.port))
            senders.send(TURNED)
            assert len(late.recv(100)) == 48
        assert senders.errors == {"opentrack": 0}


def test_a_name_that_hangs_and_then_fails_holds_nothing_up_and_is_tried_again(monkeypatch, caplog):
    answered, switched_on = threading.Event(), threading.Event()
    real = socket.getaddrinfo

    def look_up(host, port, **options):
        if host == "gaming-pc":
            answered.wait()
            if not switched_on.is_set():
                raise socket.gaierror("no such name")
        return real("127.0.0.1", port, **options)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    monkeypatch.setattr(udp, "LOOKUP_SECONDS", 0.01)
    with (
        Receiver("vmc") as far,
        Receiver("opentrack") as near,
        Senders([f"vmc=gaming-pc:{far.port}", near.target], INSTANT) as senders,
    ):
        senders.send(TURNED)
        assert wait_for(near.frames)[0]["yaw"] == -30
        answered.set()
        wait_for(lambda: senders.send(TURNED) or senders.errors["vmc"] >= 3)
        switched_on.set()
        wait_for(lambda: senders.send(TURNED) or far.frames())
    assert caplog.text.count("cannot send vmc to gaming-pc") == 1


PLUGIN = """
from tracker.outputs.output import Output

class Jaw(Output):
    default_port = 9000

    def encode(self, motion):
        return [f"{self.settings.plugins['jaw']['scale'] / motion.weights['jawOpen']}".encode()]
"""


def test_another_package_adds_an_output_whose_faults_stop_nothing(tmp_path, monkeypatch):
    (tmp_path / "jaw_output.py").write_text(PLUGIN)
    info = tmp_path / "jaw_output-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: jaw-output\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[facewire.outputs]\njaw = jaw_output:Jaw\n")
    monkeypatch.syspath_prepend(tmp_path)
    settings = OutputSettings(0, plugins={"jaw": {"scale": 2}})
    with Receiver("jaw") as receiver, Senders([receiver.target], settings) as senders:
        senders.send(result())  # divides by zero
        senders.send(TURNED)
        assert (wait_for(receiver.drain), senders.errors) == ([b"4.0"], {"jaw": 1})


def test_the_ifacialmocap_handshake_moves_the_stream_to_the_greeter(monkeypatch):
    monkeypatch.setattr(udp.UdpSender, "_keep_looking_up", lambda sender: None)  # so the first address is nowhere
    with Receiver("spare") as spare:
        settings = OutputSettings(0, ifacialmocap=IFacialMocapSettings(handshake=f"127.0.0.1:{spare.port}"))
        with pytest.raises(FacewireError, match="cannot listen for iFacialMocap greetings"):
            Senders(["ifacialmocap"], settings)
    with (
        Receiver("ifacialmocap") as receiver,
        Receiver("greeter") as greeter,
        Senders([f"ifacialmocap=gaming-pc:{receiver.port}"], settings) as senders,
    ):
        greeter.sendto(b"FMV3 hello", ("127.0.0.1", spare.port))
        senders.send(TURNED)
        assert not receiver.drain()
        greeting = b"iFacialMocap_sahuasouryya9218sauhuiayeta91555dy3719|sendDataVersion=v2"
        greeter.sendto(greeting, ("127.0.0.1", spare.port))
        assert b"|jawOpen&50|" in wait_for(lambda: senders.send(TURNED) or receiver.drain())[0]
        assert not greeter.drain()
