"""Fails unless two takes of the demo hold the same faces.

Processors round sums differently, and in a fast move the fitter can magnify that for a frame. Two sets of x86-64
instructions differ in this way too.
"""

import json
import math
import statistics
import sys
from pathlib import Path

# The largest differences allowed on average, and in any one frame.
LIMITS = {"landmarks, px": (0.05, 2), "head angles, degrees": (0.05, 1), "weights": (0.002, 0.15)}

takes = [[json.loads(line)["faces"] for line in Path(name).read_text().splitlines()] for name in sys.argv[1:]]
gaps = {name: [] for name in LIMITS}
for faces in zip(*takes, strict=True):
    for one, other in zip(*faces, strict=True):
        points, angles, weights = gaps.values()
        points += map(math.dist, one["landmarks"], other["landmarks"], strict=True)
        angles += (abs(one["pose"][name] - other["pose"][name]) for name in ("yaw", "pitch", "roll"))
        weights += (abs(value - other["expression"][name]) for name, value in one["expression"].items())
print(f"{sum(map(bool, takes[0]))} of {len(takes[0])} frames have a face")
are_alike = True
for name, (usual, largest) in LIMITS.items():
    mean = statistics.fmean(gaps[name])
    print(f"{name}: {mean:.2g} apart on average and {max(gaps[name]):.2g} at most")
    are_alike &= mean <= usual and max(gaps[name]) <= largest
sys.exit(not are_alike)
