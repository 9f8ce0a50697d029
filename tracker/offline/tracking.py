"""From one file to its results, frame by frame."""

import copy
import logging
import math
import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack
from typing import NamedTuple

import cv2
import numpy as np

from tracker.calibration import Calibration
from tracker.capture.frames import Pixels
from tracker.capture.opening import open_recording
from tracker.capture.recording import Recording
from tracker.config.profiles import Profile
from tracker.config.settings import Settings
from tracker.errors import BadInput
from tracker.limits import MAX_FACES
from tracker.offline.inputs import Input
from tracker.offline.options import Options
from tracker.offline.table import Layout
from tracker.results import Result
from tracker.service.loading import TrackerLoader
from tracker.tuning import Tuning
lazy from tracker.offline.hindsight import Hindsight  # loads the compiler
lazy from tracker.takes.reading import Take

log = logging.getLogger(__name__)

_VIEW_COEFFICIENTS = 8
# Pixels. A larger picture's heads are counted in a small copy, as searching all of it takes longer than decoding it.
_COUNTED_WHOLE, _HEAD_COUNT_SIDE = 1920, 1024
_HEAD_COUNT_SECONDS = 20.0  # between the frames of a video that are searched for faces beyond those asked for


class Tracked(NamedTuple):
    result: Result
    time_s: float  # its position in the file
    rate: float | None  # frames a second; None for a still
    pixels: Pixels | None  # may be None unless they were asked for


class Reading(NamedTuple):
    """How the files of one run are read. Threads share it."""

    decode_threads: int
    wants_pixels: bool
    motion_only: bool  # a take's points are of no use
    scratch_folder: str | None
    carry_on: Callable[[], bool]  # called for each frame that is tracked or read, and may end the file


def read_take(item: Input, tuning: Tuning | None, mirror: bool, how: Reading) -> Generator[Tracked]:
    with Take(item.path, motion_only=how.motion_only) as take:
        for moment in take.moments():
            if not how.carry_on():
                return
            result = moment.replayed(bool(tuning), mirror)
            yield Tracked(tuning.apply(result) if tuning else result, moment.time_s, take.rate, moment.pixels)
        take.report_damage()


def layout_of_take(item: Input, mirror: bool) -> Layout | None:
    with Take(item.path) as take:
        faces = (face for moment in take.moments() for face in moment.replayed(False, mirror).faces)
        return next(map(Layout.of, faces), None)


class FileTracker:
    """Tracks one video or picture at a time. All those of a run share `crowded`, so that only one warns."""

    def __init__(self, settings: Settings, options: Options, crowded: threading.Lock) -> None:
        tracker = TrackerLoader(settings).load()
        assert tracker  # nothing cancels it
        self.tracker, self._tuning = tracker, Tuning.of(settings)
        if settings.profile:
            if not (profile := Profile(settings.profile)).exists():
                raise BadInput(f"there is no profile {profile.name!r}; make it with --save-profile, or in the page")
            self.tracker.calibration = profile.load()
        self._for_stills = copy.copy(self.tracker)  # shares the loaded model, and leaves a video's state alone
        self._for_stills.forget()
        self._hindsight = None if options.live else Hindsight(self.tracker)
        self._options, self._crowded = options, crowded
        self.calibration: Calibration | None = None  # the primary person's rest in the last file

    @property
    def layout(self) -> Layout:
        model, own, extras = self.tracker.parts
        extras = tuple(name for name in extras if name == "matrix" or not (own and own.fitter))
        shape_count = len((own or model.head).shape_model.modes)
        return Layout(self.tracker.point_count, _VIEW_COEFFICIENTS, shape_count, extras)

    def track(self, item: Input, how: Reading) -> Generator[Tracked]:
        self.tracker.forget()  # a file's result must not depend on which files this tracker had before
        try:
            with open_recording(item.path, threads=how.decode_threads) as recording:
                frames = self._follow(item, recording, how)
                if not recording.stills or self._options.save_profile:
                    frames = self._with_hindsight(item, recording, frames, how)
                for tracked in frames:
                    if self._tuning:
                        self._tuning.apply(tracked.result)
                    yield tracked
        except BadInput as error:
            if not item.in_folder:
                raise
            log.warning("skipped: %s", error)

    def _follow(self, item: Input, recording: Recording, how: Reading) -> Iterator[Tracked]:
        tracker, counted_s = self.tracker, -math.inf
        for number, time_s, pixels, _ in recording:
            if not how.carry_on():
                return
            grey = pixels(False)
            if not recording.stills:
                result = tracker.process(grey, time_s)
            elif self._options.save_profile:
                result = tracker.process_picture(grey)
            else:
                result = self._unless_crowded(item, grey) or self._for_stills.process_picture(grey)
            result.frame, result.time_ns = number, round(time_s * 1e9)
            yield Tracked(result, time_s, None if recording.stills else recording.rate, pixels)
            is_full = len(result.faces) == tracker.max_faces
            if is_full and not recording.stills and time_s - counted_s >= _HEAD_COUNT_SECONDS:
                counted_s = time_s
                self._unless_crowded(item, grey)
        recording.report_damage()

    def _unless_crowded(self, item: Input, picture: np.ndarray) -> Result | None:
        """Look for one face more than was asked for, until that has once been found. Return a result that serves."""
        tracker, asked = self._for_stills, self.tracker.max_faces
        if self._crowded.locked() or asked == MAX_FACES:
            return None
        step = math.ceil(max(picture.shape) / _HEAD_COUNT_SIDE) if max(picture.shape) > _COUNTED_WHOLE else 1
        if step > 1 and min(picture.shape) >= step:
            picture = cv2.resize(picture, None, fx=1 / step, fy=1 / step)
        tracker.max_faces = asked + 1
        try:
            result = tracker.process_picture(picture)
        finally:
            tracker.max_faces = asked
        if len(result.faces) <= asked:
            return result if step == 1 else None
        if self._crowded.acquire(blocking=False):
            log.warning("%s shows more faces than the %d asked for; raise --max-faces to get them", item.source, asked)
        return None

    def _with_hindsight(
        self, item: Input, recording: Recording, frames: Iterator[Tracked], how: Reading
    ) -> Iterator[Tracked]:
        if (hindsight := self._hindsight) is None:
            yield from frames
            return
        with hindsight.begin(self._options.rest, how.scratch_folder), ExitStack() as stack:
            for tracked in frames:
                hindsight.note(tracked.result)
            results = hindsight.results(item.source)
            self.calibration = hindsight.calibration
            again = (
                stack.enter_context(open_recording(item.path, threads=how.decode_threads)) if how.wants_pixels else ()
            )
            shots = iter(again)
            for result in results:
                pixels = shot.pixels if (shot := next(shots, None)) else None
                if pixels and not how.carry_on():
                    return
                yield Tracked(result, result.time_ns / 1e9, None if recording.stills else recording.rate, pixels)
