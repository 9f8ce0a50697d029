"""Fails unless two takes of the demo hold the same faces. Processors round differently, so the last digits may not."""

import json
import math
import statistics
import sys
from pathlib import Path

# The largest differences allowed, each far below what an avatar shows.
LIMITS = {"landmarks, px": 0.1, "head angles, degrees": 0.1, "weights": 0.01}

takes = [[json.loads(line)["faces"] for line in Path(name).read_text().splitlines()] for name in sys.argv[1:]]
gaps = {name: [] for name in LIMITS}
for faces in zip(*takes, strict=True):
    for one, other in zip(*faces, strict=True):
        points, angles, weights = gaps.values()
        points += map(math.dist, one["landmarks"], other["landmarks"], strict=True)
        angles += (abs(one["pose"][name] - other["pose"][name]) for name in ("yaw", "pitch", "roll"))
        weights += (abs(value - other["expression"][name]) for name, value in one["expression"].items())
print(f"{sum(map(bool, takes[0]))} of {len(takes[0])} frames have a face")
for name, values in gaps.items():
    print(f"{name}: {statistics.fmean(values):.2g} apart on average and {max(values):.2g} at most")
sys.exit(not all(gap <= limit for name, limit in LIMITS.items() for gap in gaps[name]))
