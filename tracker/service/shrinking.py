"""How much smaller the next frame may be decoded, by the faces in this one."""

from collections.abc import Sequence

from tracker.results import Face

# Pixels across a face in the smaller picture. The gap between the two keeps a face from flickering between sizes.
_ENOUGH_TO_SHRINK, ENOUGH_TO_STAY = 100, 88
SHRINKS = 4, 2  # at an eighth, a JPEG is no cheaper


def bearable_shrink(faces: Sequence[Face], wanted: int, present: int) -> int:
    """While fewer faces than `wanted` are in view, the search needs every pixel."""
    if len(faces) < wanted:
        return 1
    side = min(max(face.box[2:]) for face in faces)
    for shrink in SHRINKS:
        if side >= shrink * (_ENOUGH_TO_SHRINK if shrink > present else ENOUGH_TO_STAY):
            return shrink
    return 1
