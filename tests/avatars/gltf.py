"""Avatar files for tests: a flat head, and a minimal VRM around any head."""

import json
import struct

import numpy as np

ARM_AND_LEG = {"UpperArm": "spine", "LowerArm": "{}UpperArm", "Hand": "{}LowerArm"}
ARM_AND_LEG |= {"UpperLeg": "hips", "LowerLeg": "{}UpperLeg", "Foot": "{}LowerLeg"}
PARENTS = {"hips": None, "spine": "hips", "neck": "spine", "head": "neck"} | {
    side + bone: parent.format(side) for side in ("left", "right") for bone, parent in ARM_AND_LEG.items()
}


def pack(document, binary):
    text = json.dumps(document).encode()
    text += b" " * (-len(text) % 4)
    chunks = struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", len(binary), b"BIN\0") + binary
    return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks


def unpack(glb):
    end = 20 + struct.unpack_from("<I", glb, 12)[0]
    return json.loads(glb[20:end]), glb[end + 8 :]


def flat_head():
    """A white plate with three dark patches, which the jaw and the two lids move down."""
    square = np.float32([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, -1, 0], [1, 1, 0], [-1, 1, 0]])
    patches = {"jawOpen": (0, -0.03), "eyeBlink_L": (0.04, 0.06), "blendShape1.EyeBlinkRight": (-0.04, 0.06)}
    positions = np.concatenate([0.1 * square, *(0.02 * square + [*centre, 0.01] for centre in patches.values())])
    part = np.arange(24)[:, None] // 6
    arrays = np.float32([positions, (part == 0) * [1, 1, 1], *((part == n) * [0, -0.03, 0] for n in (1, 2, 3))])
    primitive = {"attributes": {"POSITION": 0, "COLOR_0": 1}, "targets": [{"POSITION": n} for n in (2, 3, 4)]}
    vectors = {"bufferView": 0, "componentType": 5126, "count": 24, "type": "VEC3"}
    document = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": [primitive | {"material": 0}], "extras": {"targetNames": list(patches)}}],
        "materials": [{"pbrMetallicRoughness": {"metallicFactor": 0}}],
        "accessors": [
            vectors | {"byteOffset": n * array.nbytes, "min": array.min(0).tolist(), "max": array.max(0).tolist()}
            for n, array in enumerate(arrays)
        ],
        "bufferViews": [{"buffer": 0, "byteLength": arrays.nbytes}],
        "buffers": [{"byteLength": arrays.nbytes}],
    }
    return pack(document, arrays.tobytes())


def renamed(glb, names):
    document, binary = unpack(glb)
    document["meshes"][0]["extras"]["targetNames"] = names
    return pack(document, binary)


def with_bones(glb, body, head):
    """The plate twice, as a body and as a head above it, each on a bone. A third is a tail, out of view but higher."""
    document, binary = unpack(glb)
    document["nodes"] = [
        {"name": body, "children": [1, 2, 4]},
        {"name": head, "translation": [0, 0.25, 0], "children": [3]},
        {"mesh": 0},
        {"mesh": 0},
        {"mesh": 0, "translation": [3, 1, 0]},
    ]
    return pack(document | {"skins": [{"joints": [0, 1]}]}, binary)


def as_vrm1(glb):
    """With presets."""
    document, binary, bones, (jaw, left, right) = _with_skeleton(glb)
    presets = {"aa": jaw, "blinkLeft": left, "blinkRight": right}
    binds = {name: {"morphTargetBinds": [{"node": 0, "index": index, "weight": 1}]} for name, index in presets.items()}
    vrm = {
        "specVersion": "1.0",
        "meta": {"name": "Test", "authors": ["Facewire"], "licenseUrl": "https://vrm.dev/licenses/1.0/"},
        "humanoid": {"humanBones": {name: {"node": node} for name, node in bones.items()}},
        "expressions": {"preset": binds},
    }
    return pack(document | {"extensionsUsed": ["VRMC_vrm"], "extensions": {"VRMC_vrm": vrm}}, binary)


def as_vrm0(glb):
    """With "perfect sync" names, and facing -Z as that version does."""
    document, binary, bones, targets = _with_skeleton(glb)
    document["nodes"][0]["rotation"] = [0, 1, 0, 0]
    groups = [
        {"name": name, "presetName": "unknown", "binds": [{"mesh": 0, "index": index, "weight": 100}]}
        for name, index in zip(["JawOpen", "EyeBlinkLeft", "EyeBlinkRight"], targets, strict=True)
    ]
    vrm = {
        "meta": {"title": "Test"},
        "humanoid": {"humanBones": [{"bone": name, "node": node} for name, node in bones.items()]},
        "blendShapeMaster": {"blendShapeGroups": groups},
    }
    return pack(document | {"extensionsUsed": ["VRM"], "extensions": {"VRM": vrm}}, binary)


def _with_skeleton(glb):
    document, binary = unpack(glb)
    [head] = document["nodes"]
    bones = {name: 1 + index for index, name in enumerate(PARENTS)}
    document["nodes"] = [head]
    for name in PARENTS:
        children = [0] if name == "head" else [bones[child] for child, parent in PARENTS.items() if parent == name]
        node = {"name": name, "translation": [0, 1 if name == "hips" else 0.08, 0]}
        document["nodes"].append(node | ({"children": children} if children else {}))
    document["scenes"] = [{"nodes": [bones["hips"]]}]
    names = document["meshes"][0]["extras"]["targetNames"]
    endings = ["jawOpen", ("BlinkLeft", "Blink_L"), "BlinkRight"]
    return document, binary, bones, [next(n for n, name in enumerate(names) if name.endswith(end)) for end in endings]
