"""The avatar programs that `--send` knows by name. The page and the manual show this same table."""

from typing import Any

from msgspec import Struct, field, structs

from tracker.outputs.settings import OutputSettings


class Program(Struct, frozen=True):
    title: str
    protocol: str
    port: int
    steps: tuple[str, ...]  # what to do in the program; {port} stands for the port in use
    needs: dict[str, Any] = field(default_factory=dict)  # in its protocol's table of [outputs]
    ran: str = ""  # the code of its own that has taken our packets; if none, only its source or manual was read

    def adapt(self, settings: OutputSettings) -> OutputSettings:
        """Fill in what the program needs, wherever the user has kept the default."""
        if not self.needs:
            return settings
        own = getattr(settings, self.protocol)
        needs = {key: value for key, value in self.needs.items() if getattr(own, key) == getattr(type(own)(), key)}
        return structs.replace(settings, **{self.protocol: structs.replace(own, **needs)})


PROGRAMS = {
    "vtubestudio": Program(
        "VTube Studio",
        "vtubestudio",
        8001,
        ("In its settings, start the plugin API on port {port}.", "Allow Facewire when it asks, which it does once."),
    ),
    "vseeface": Program(
        "VSeeFace",
        "openseeface",
        11573,
        ("On the start screen, choose [OpenSeeFace tracking] as the camera.", "Let it listen on port {port}."),
        ran="OpenSeeFace's Unity receiver and head target, which it is built on",
    ),
    "vseeface-perfect-sync": Program(
        "VSeeFace, with all 52 clips",
        "vmc",
        39539,
        ("In the general settings, turn on the VMC receiver on port {port}.", "Clear its Track boxes."),
        {"expressions": "perfect-sync"},
    ),
    "warudo": Program(
        "Warudo", "vmc", 39539, ("Choose VMC as the character's motion capture.", "Give its receiver port {port}.")
    ),
    "vnyan": Program(
        "VNyan",
        "vmc",
        39539,
        (
            "Give one of its VMC tracking layers port {port}.",
            "Turn off its web camera and ARKit layers, which overwrite VMC.",
        ),
    ),
    "snekstudio": Program(
        "SnekStudio",
        "vmc",
        39570,
        (
            "Add its VMC receiver mod, and enable it on port {port}.",
            "Turn off its MediaPipe and PoseIk mods, which overwrite VMC.",
        ),
        {"expressions": "vrm1"},
    ),
    "vmagicmirror": Program(
        "VMagicMirror",
        "ifacialmocap",
        49983,
        ("Turn on its external tracker, and choose iFacialMocap as the app.", "It listens on port {port}."),
        ran="its iFacialMocap receiver",
    ),
    "inochi": Program(
        "Inochi Session",
        "vmc",
        39540,
        ("Let it receive VMC on port {port}.", "Bind the puppet to the bone Head and to weights such as JawOpen."),
        {"expressions": "perfect-sync", "neck_share": 0.0},  # it takes each bone alone, and does not add up the chain
        ran="facetrack-d, its tracking library",
    ),
    "talkinghead": Program(
        "Talking Head Anime 3",
        "ifacialmocap",
        49983,
        ("Start its iFacialMocap puppeteer, which listens on port {port}.",),
        {"separator": "&"},
        ran="its parser and pose converter",
    ),
    "blender": Program(
        "Blender",
        "vmc",
        39539,
        (
            "Import a VRM 0 avatar with the VRM add-on, in version 3.",
            "Check that its blend shape groups are spelt A, I, U, E, O, Blink_L and Blink_R, capitals included.",
            "Connect the VMC4B add-on on port {port}.",
        ),
        {"position_gain": 0.0},
        ran="Blender 3.4 with VMC4B 1.1.2, the VRM add-on 3.27 and an avatar",
    ),
    "unity": Program(
        "Unity",
        "vmc",
        39539,
        ("Add EVMC4U's ExternalReceiver, on port {port}.", "Turn off its BonePositionSynchronize."),
        {"position_gain": 0.0},
        ran="EVMC4U's receiver and uOSC",
    ),
    "unreal": Program(
        "Unreal Engine",
        "livelink",
        11111,
        (
            "Enable the Live Link and Apple ARKit Face Support plug-ins, which listen on port {port}.",
            "Choose the subject Facewire where you would choose a phone, as in a MetaHuman's ARKit face subject.",
        ),
    ),
    "opentrack": Program(
        "opentrack",
        "opentrack",
        4242,
        (
            "Set the input to UDP over network, on port {port}.",
            "Leave mirroring off, and turn down either its filter or Facewire's smoothing.",
        ),
        ran="its UDP input",
    ),
}
