"""From a face's fit and its memory to the `Face` that is published."""

from collections.abc import Mapping, Sequence

import numpy as np

from tracker.calibration import Calibration
from tracker.kernels.compiled import same_types
from tracker.kernels.pinned import Pinned
from tracker.model.loading import Model, OwnModel
from tracker.results import Face
from tracker.scheme import EXPRESSION_NAMES
from tracker.vision.describe import steps
from tracker.vision.describe.description import Description
from tracker.vision.describe.memory import FaceMemory
from tracker.vision.describe.mirroring import Mirror
from tracker.vision.describe.own_points import OwnPoints
from tracker.vision.fit.records import Fit
from tracker.vision.image import Image
from tracker.vision.solid.solids import Solids

_describe = same_types(steps.describe)


class Describer:
    """Owns the scratch and the output buffer that every face reuses, so it serves one thread at a time."""

    def __init__(
        self,
        model: Model,
        own: OwnModel | None,
        gains: Mapping[str, float],
        fov: float,
        strength: float,
        extras: Sequence[str] = (),
    ) -> None:
        factors = np.array([gains.get(name, 1) for name in EXPRESSION_NAMES])
        self._description, self._flip = Description(), Mirror(model.mirror_signs)
        self._setup = steps.make_setup(
            model.head, model.rig, model.fitter.mean_shape, factors, fov, strength, self._description.array
        )
        self._pinned = Pinned(self._setup)
        self._own, self._edition = OwnPoints(own) if own else None, model.edition
        self._solids = Solids(model.head, (0, 0), self._setup.focal_share, extras)

    def new_memory(self) -> FaceMemory:
        return FaceMemory(self._edition, self._own.point_count if self._own else 0)

    def describe(
        self,
        fit: Fit,
        image: Image,
        memory: FaceMemory,
        now: float,
        calibration: Calibration | None = None,
        mirror: bool = False,
        id: int = 0,
        confidence: float = 1.0,
        is_primary: bool = True,
    ) -> Face | None:
        """Describe a face at `now` seconds, and update its `memory`. `confidence` is that of its being a face.

        Returns None if a value is absurd or not a number. `memory` must not be used again after that.
        """
        age, seconds = memory.advance(now, calibration)
        size = width, height = image.width, image.height
        exactness = _describe(self._pinned, memory.state, fit.points, fit.readings, width, height, age, seconds)
        if exactness < 0.0:
            return None
        if size != self._solids.size:
            self._solids = Solids(self._setup.head, size, self._setup.focal_share, self._solids.published)
        description = self._flip(self._description, width) if mirror else self._description
        face = description.to_face(id, confidence * exactness, is_primary, self._solids)
        if self._own is None:
            return face
        picture = image.picture[:, ::-1] if mirror else image.picture
        return self._own.applied_to(face, picture, memory, seconds, self._setup.strength * fit.place.scale)
