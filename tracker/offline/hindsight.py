"""Describing a video's faces again once all of it is known: with each person's rest, and with no lag.

The fits wait on disk, so nothing is decoded twice. The live filter runs over them backwards and then
forwards. It is as early one way as it is late the other, so the mean of the two is on time.
"""

from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import msgspec
import numpy as np

from tracker.calibration import Calibration
from tracker.offline.cuts import CutFinder
from tracker.offline.people import People, Rest
from tracker.offline.pile import Pile
from tracker.pipeline import Tracker
from tracker.results import Face, Gaze, Ispm, Pose, Result
from tracker.vision.describe.describer import Describer
from tracker.vision.describe.memory import FaceMemory
from tracker.vision.fit.patch_fitter import PatchFitter
from tracker.vision.fit.records import Fit, Place
from tracker.vision.image import Image

_SURE = 0.9  # a confidence; following has already done its best for a fit with less
_NO_PIXELS = np.zeros((1, 1, 1), np.uint8)


class _Sighting(msgspec.Struct, array_like=True, gc=False):
    """A fit, and what else the tracker described it with."""

    place: tuple[float, float, float, float]
    points: bytes
    readings: bytes
    is_calibrated: bool
    id: int
    confidence: float
    is_primary: bool
    follows_cut: bool = False
    own_points: bytes = b""  # as a user's own fitter found them
    backwards: bytes = b""  # the face's numbers, from the filter that ran backwards


class _Frame(msgspec.Struct, array_like=True, gc=False):
    number: int
    time_ns: int
    size: tuple[int, int]
    now: float  # on the tracker's clock
    sightings: list[_Sighting]


class _Witness:
    """Stands between a tracker and its describer, fits each face afresh, and notes what passes."""

    def __init__(self, describer: Describer, fitter: PatchFitter) -> None:
        self._fitter = fitter
        self.new_memory, self._describe = describer.new_memory, describer.describe
        self.now = 0.0
        self.seen: list[tuple[_Sighting, Fit, FaceMemory]] = []

    def describe(
        self, fit: Fit, image: Image, memory: FaceMemory, now: float, calibration: Any, mirror: bool, *who: Any
    ) -> Face | None:
        # Following starts from the last frame. A fresh fit from where it ended depends far less on that one.
        if fit.confidence > _SURE and (fresh := self._fitter.follow(image, fit.place)).confidence > _SURE:
            fit = fresh
        if face := self._describe(fit, image, memory, now, calibration, mirror, *who):
            centre, step = fit.place.centre, fit.place.step
            place = float(centre.real), float(centre.imag), float(step.real), float(step.imag)
            sighting = _Sighting(place, fit.points.tobytes(), fit.readings.tobytes(), bool(calibration), *who)
            self.now = now
            self.seen.append((sighting, fit, memory))
        return face


class _KeptPoints:
    """Stands in for a user's own fitter, as the picture is gone."""

    def __init__(self, point_count: int) -> None:
        self.point_count, self.points = point_count, b""

    def fit(self, frame: np.ndarray, guide: np.ndarray) -> np.ndarray:
        return np.frombuffer(self.points, np.float32).reshape(-1, 2)


class Hindsight:
    """Takes a tracker over, which then filters nothing itself. For each file: `with hindsight.begin(...)`,
    `note` each result as the tracker gives it, and read `results`.
    """

    def __init__(self, tracker: Tracker) -> None:
        self._tracker, self._is_filtered = tracker, bool(tracker.smoothing)
        model, own, extras = tracker.parts
        self._kept = _KeptPoints(own.point_count) if own and own.fitter else None
        own = replace(own, fitter=self._kept) if own else None
        self._describer = Describer(model, own, {}, tracker.fov, tracker.smoothing, extras)
        tracker.smoothing = False
        model.fitter.is_forgetful = True
        self._witness: _Witness = tracker.wrap_describer(partial(_Witness, fitter=model.fitter))
        self.calibration: Calibration | None = None  # the primary person's rest, once `results` has been called

    def begin(self, rest_span: tuple[float, float] | None, folder: str | None) -> ExitStack:
        stack = ExitStack()
        self._people, self._cuts = People(rest_span, self._describer.new_memory()), CutFinder()
        self._fits, self._halfway = (stack.enter_context(closing(Pile(_Frame, folder))) for _ in range(2))
        self._held: _Frame | None = None  # until the next frame tells whether it followed a cut
        self._witness.seen.clear()
        return stack

    def note(self, result: Result) -> None:
        seen, self._witness.seen, primary = self._witness.seen, [], result.primary
        sightings = [sighting for sighting, _, _ in seen]
        if self._kept:
            for sighting, face in zip(sightings, result.faces, strict=True):
                sighting.own_points = face.landmarks.tobytes()
        memories = {sighting.id: memory for sighting, _, memory in seen}
        self._people.see(memories, primary.id if primary else None, result.time_ns / 1e9)
        jumped = self._cuts.see({sighting.id: fit for sighting, fit, _ in seen})
        if self._held:
            for sighting in self._held.sightings:
                sighting.follows_cut = sighting.id in jumped
            self._fits.push(self._held)
        self._held = _Frame(result.frame, result.time_ns, result.size, self._witness.now, sightings)

    def results(self, name: str) -> Iterator[Result]:
        if self._held:
            self._fits.push(self._held)
        rests, self.calibration = self._people.finish(name)
        return self._both_ways(rests)

    def _both_ways(self, rests: dict[int, Rest]) -> Iterator[Result]:
        memories: dict[int, FaceMemory] = {}
        for frame in self._fits.drain():
            if self._is_filtered:
                for sighting, face in self._describe(frame, -frame.now, memories, rests):
                    sighting.backwards = _numbers(face).tobytes()
            _forget_at_cuts(frame, memories)
            self._halfway.push(frame)
        memories.clear()
        model, mirror = self._tracker.model_name, self._tracker.mirror
        for frame in self._halfway.drain():
            _forget_at_cuts(frame, memories)
            faces = [_mean(face, each.backwards) for each, face in self._describe(frame, frame.now, memories, rests)]
            state: Any = "tracking" if faces else "searching"
            yield Result(frame.number, frame.time_ns, frame.size, model, mirror, state, faces)

    def _describe(
        self, frame: _Frame, now: float, memories: dict[int, FaceMemory], rests: dict[int, Rest]
    ) -> list[tuple[_Sighting, Face]]:
        """`memories` holds those of the last frame's faces before, and those of this one's after."""
        image, earlier, described = Image(_NO_PIXELS, *frame.size), memories.copy(), []
        memories.clear()
        for sighting in frame.sightings:
            rest, (x, y, across, down) = rests[sighting.id], sighting.place
            if (memory := earlier.get(sighting.id)) is None:
                (memory := self._describer.new_memory()).know(rest.learned)
            if self._kept:
                self._kept.points = sighting.own_points
            points, readings = np.frombuffer(sighting.points, np.complex64), np.frombuffer(sighting.readings, np.int16)
            fit = Fit(Place(complex(x, y), complex(across, down)), points, readings, 1.0)
            calibration, mirror = self._calibration_for(sighting, rest), self._tracker.mirror
            who = sighting.id, sighting.confidence, sighting.is_primary
            if face := self._describer.describe(fit, image, memory, now, calibration, mirror, *who):
                memories[sighting.id] = memory
                described.append((sighting, face))
        return described

    def _calibration_for(self, sighting: _Sighting, rest: Rest) -> Calibration | None:
        """A primary face that was not there at the named time is most likely the same person, under a new id."""
        if rest.named or (sighting.is_primary and self._people.span):
            return rest.named or self.calibration
        return self._tracker.calibration if sighting.is_calibrated else None


def _forget_at_cuts(frame: _Frame, memories: dict[int, FaceMemory]) -> None:
    for sighting in frame.sightings:
        if sighting.follows_cut:
            memories.pop(sighting.id, None)


def _numbers(face: Face) -> np.ndarray:
    listed = [*face.pose, *face.relative_pose, *face.gaze, *face.box, *face.expression.values(), *face.visemes.values()]
    listed += face.ispm.pose + face.ispm.shape
    return np.concatenate([np.array(listed, np.float32), face.landmarks.ravel(), face.visibility])


def _mean(face: Face, backwards: bytes) -> Face:
    """Move `face` halfway to the numbers that were filtered backwards, if there are any."""
    if not backwards:
        return face
    own = _numbers(face)
    mean, points = (own + np.frombuffer(backwards, np.float32)) / 2, len(face.landmarks)
    listed = mean[: -3 * points].tolist()
    for angle in (0, 2, 6, 8):  # upside down, the two may lie on either side of 180°
        if abs(listed[angle] - own.item(angle)) > 90:
            listed[angle] = own.item(angle)
    face.pose, face.relative_pose, face.gaze = Pose(*listed[:6]), Pose(*listed[6:12]), Gaze(*listed[12:14])
    face.box, others = listed[14:18], iter(listed[18:])
    face.expression, face.visemes = (dict(zip(old, others, strict=False)) for old in (face.expression, face.visemes))
    face.ispm = Ispm(list(islice(others, len(face.ispm.pose))), list(others))
    face.landmarks, face.visibility = mean[-3 * points : -points].reshape(-1, 2), mean[-points:]
    return face
