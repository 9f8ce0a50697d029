"""Running a user's own model on a face that the shipped one follows."""

import numpy as np
from msgspec.structs import replace

from tracker.errors import FacewireError
from tracker.kernels.smoothing import make_groups, smooth
from tracker.model.loading import OwnModel
from tracker.results import Face, Ispm
from tracker.vision import ispm
from tracker.vision.describe.description import FARTHEST
from tracker.vision.describe.memory import FaceMemory
from tracker.vision.solid.solids import OwnSolids

_NOISE = 0.2  # canvas pixels


class OwnPoints:
    def __init__(self, model: OwnModel) -> None:
        self._model, self._reading = model, ispm.new_reading(model.shape_model)
        self.point_count = model.point_count
        self._groups = make_groups([(2, _NOISE)] * self.point_count)

    def applied_to(
        self, face: Face, picture: np.ndarray, memory: FaceMemory, seconds: float, strength: float
    ) -> Face | None:
        """Return `face` with the model's landmarks, box and ISPM parameters. It and `picture` are mirrored alike.

        Returns None if a point is absurd or not a number.
        """
        landmarks, box, visibility = face.landmarks, face.box, face.visibility
        if self._model.fitter:
            points = self._checked(self._model.fitter.fit(np.ascontiguousarray(picture), landmarks.copy()))
            if not (np.abs(points) < FARTHEST).all():
                return None
            # Relative to the standard points, which are steady already, only the features' own moves are left.
            centre = landmarks.mean(0)
            points = np.array(points - centre, np.float32, order="C")
            smooth(self._groups, points.ravel(), memory.own_filtered, memory.own_trend, seconds, strength)
            landmarks = points + centre
            # A point is in sight if the standard one nearest to it is.
            visibility = visibility[np.square(landmarks[:, None] - face.landmarks).sum(2).argmin(1)]
            box = [*landmarks.min(0).tolist(), *np.ptp(landmarks, axis=0).tolist()]
        ispm.read(self._model.shape_model, landmarks, self._reading)
        parameters = Ispm(self._reading.pose.ravel().tolist(), self._reading.shape.tolist())
        extras = OwnSolids(face, self._model.fitter is not None)
        return replace(face, landmarks=landmarks, box=box, visibility=visibility, ispm=parameters, extras=extras)

    def _checked(self, answer: object) -> np.ndarray:
        """A fitter may come from any package, and kernels check no bounds."""
        try:
            points = np.asarray(answer, np.float64)
            if points.shape == (self.point_count, 2):
                return points
            found = f"an array of shape {points.shape}" if points.ndim else type(answer).__name__
        except TypeError, ValueError:
            found = f"a {type(answer).__name__} that is no array of numbers"
        raise FacewireError(
            f"the fitter of model {self._model.name!r} gave {found} in place of {self.point_count} points of x and y; "
            "update the package that provides it"
        )
