"""The way of a frame: follow or find the faces, describe each, and return them as records."""

import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from tracker.calibration import Calibration
from tracker.errors import BadInput, FacewireError
from tracker.follow.clock import Clock
from tracker.follow.crowd import Crowd
from tracker.follow.seats import Seats
from tracker.follow.track import Track
from tracker.model.loading import Model, OwnModel, load_models
from tracker.ranges import Fov, Gain, MaxFaces, Smoothing, check_range
from tracker.results import EXTRA_NAMES, Result
from tracker.scheme import EXPRESSION_NAMES, POINT_COUNT
from tracker.vision.describe.describer import Describer
from tracker.vision.describe.memory import FaceMemory
from tracker.vision.fit.movement import largest_change
from tracker.vision.fit.records import Fit
from tracker.vision.image import Image, image_of


class _Video:
    """All that is carried from one frame to the next."""

    def __init__(self, model: Model, max_faces: int, time_lapse: bool = False) -> None:
        self.clock, self.crowd = Clock(time_lapse), Crowd(model, max_faces)
        self.memories: dict[int, FaceMemory] = {}  # by id

    def add_memory(self, id: int, memory: FaceMemory) -> FaceMemory:
        """Keep a new face's memory, and drop those of faces that will not come back."""
        known = {track.id for track in self.crowd.seats.followed + self.crowd.seats.lost}
        self.memories = {other: kept for other, kept in self.memories.items() if other in known} | {id: memory}
        return memory


class Parts(NamedTuple):
    """What a tracker describes faces with."""

    model: Model
    own: OwnModel | None
    extras: Sequence[str]


class Tracker:
    """Tracks faces through the frames of one video.

    Calls from several threads take turns, as they share scratch memory. Separate trackers run in parallel.
    The attributes `max_faces`, `smoothing`, `mirror` and `fov` may be changed between frames.

    Args:
        max_faces: How many faces to follow at once.
        smoothing: The filter's strength: False or 0 is off, True is 1, and up to 10 is steadier but slower.
        mirror: Give every value as a flipped picture would have.
        model: The path of a model made by `facewire train`, in place of the shipped one.
        fov: The camera's field of view across the picture's longer side, in degrees.
        gains: A factor for any expression weight, by name.
        time_lapse: Frames may be many seconds apart, so never take `time_s` for milliseconds.
        extras: Which of `landmarks_3d`, `matrix` and `mesh` to load at once, and to put in `to_message`.

    Raises:
        BadInput: An argument is out of range, or the model is damaged.
    """

    def __init__(
        self,
        max_faces: int = 1,
        smoothing: bool | float = True,
        mirror: bool = False,
        model: str | Path | None = None,
        *,
        fov: float = 60.0,
        gains: Mapping[str, float] | None = None,
        time_lapse: bool = False,
        extras: Collection[str] = (),
    ) -> None:
        gains, extras = gains or {}, [extras] if isinstance(extras, str) else extras
        if unknown := set(extras).difference(EXTRA_NAMES):
            raise BadInput(f"there is no extra called {min(unknown)!r}; choose from {', '.join(EXTRA_NAMES)}")
        if unknown := gains.keys() - EXPRESSION_NAMES:
            raise BadInput(f"there is no weight called {min(unknown)!r}; use ARKit's names, such as 'jawOpen'")
        check_range("max_faces", max_faces, MaxFaces)
        check_range("smoothing", smoothing, Smoothing)
        check_range("fov", fov, Fov)
        for name, gain in gains.items():
            check_range(f"the gain of {name}", gain, Gain)
        self._model, own = load_models(model)
        self.model_name, self.point_count = (own.name, own.point_count) if own else (self._model.name, POINT_COUNT)
        self.mirror = mirror
        self._calibration: Calibration | None = None
        self.search_seconds = 0.0  # the share of the last call that went into looking for faces
        self._max_faces, self._time_lapse, self._lock = int(max_faces), time_lapse, threading.Lock()
        self._own, self._gains = own, dict(gains)
        self._extras = [name for name in EXTRA_NAMES if name in extras]
        self._describe_with(fov, smoothing)
        self.forget()
        self._load_kernels()

    @property
    def max_faces(self) -> int:
        return self._max_faces

    @max_faces.setter
    def max_faces(self, value: int) -> None:
        check_range("max_faces", value, MaxFaces)
        with self._lock:
            self._max_faces = int(value)
            seats = self._video.crowd.seats
            seats.count = self._max_faces
            seats.arrange(self._video.clock.now)

    @property
    def smoothing(self) -> bool | float:
        return self._smoothing

    @smoothing.setter
    def smoothing(self, value: bool | float) -> None:
        check_range("smoothing", value, Smoothing)
        with self._lock:
            self._describe_with(self._fov, value)

    @property
    def fov(self) -> float:
        return self._fov

    @fov.setter
    def fov(self, value: float) -> None:
        check_range("fov", value, Fov)
        with self._lock:
            self._describe_with(value, self._smoothing)

    @property
    def calibration(self) -> Calibration | None:
        """None while the rest is learned unaided. One that is assigned goes to the first live primary face."""
        return self._calibration

    @calibration.setter
    def calibration(self, value: Calibration | None) -> None:
        with self._lock:
            if value != self._calibration:
                self._calibration, self._video.crowd.seats.owner = value, None

    def process(self, frame: np.ndarray | Image, time_s: float, *, rgb: bool = False) -> Result:
        """Track one frame: grey, BGR or BGRA, of 8 or 16 bits, taken at `time_s` seconds on any steady clock.

        With `rgb`, a colour frame is RGB or RGBA.
        """
        image = frame if isinstance(frame, Image) else _image_of_rgb(frame) if rgb else image_of(frame)
        with self._lock:
            video = self._video
            clock = video.clock
            clock.tick(time_s)
            video.crowd.update(image, clock.now)
            return self._describe(video, image, clock.frame, round(time_s * 1e9))

    def process_picture(self, picture: np.ndarray, *, rgb: bool = False) -> Result:
        """Find the faces in a still that is unrelated to any other call."""
        image = _image_of_rgb(picture) if rgb else image_of(picture)
        with self._lock:
            video = _Video(self._model, self._max_faces)
            video.crowd.study(image)
            return self._describe(video, image, 0, 0)

    def forget(self) -> None:
        """Take the next frame as the first of another video. A calibration is kept."""
        with self._lock:
            self._video = _Video(self._model, self._max_faces, self._time_lapse)

    def make_primary(self, face_id: int) -> None:
        """Make a face of the last frame the primary one, from the next frame on."""
        with self._lock:
            seats = self._video.crowd.seats
            track = next((track for track in seats.visible if track.id == face_id), None)
            if track is None:
                raise BadInput(f"no face in view has the id {face_id!r}; take one from the latest result")
            seats.choose(track)
            seats.arrange(self._video.clock.now)

    def calibrate(self) -> Calibration:
        """Take the primary face's last second as its resting face and pose, and return the new `calibration`."""
        with self._lock:
            seats = self._video.crowd.seats
            track = seats.primary
            if track is None or track.id not in self._video.memories:
                raise FacewireError("no face is being tracked; face the camera and calibrate again")
            memory = self._video.memories[track.id]
            self._calibration, seats.owner = memory.recent_calibration(), track
            memory.relearn()
            return self._calibration

    def reset_calibration(self) -> None:
        """Drop the calibration, and learn the resting face and pose afresh."""
        with self._lock:
            self._calibration = self._video.crowd.seats.owner = None
            for track in self._video.crowd.seats.visible:
                if memory := self._video.memories.get(track.id):  # a plugin's error may have cut the last frame short
                    memory.relearn()

    @property
    def parts(self) -> Parts:
        """For `facewire track`, as is the next method."""
        return Parts(self._model, self._own, self._extras)

    def wrap_describer(self, wrap: Callable[[Describer], Any]) -> Any:
        """Return what `wrap` makes of the describer, which takes its place until `smoothing` or `fov` is set."""
        self._describer: Describer = wrap(self._describer)
        return self._describer

    def _describe_with(self, fov: float, smoothing: bool | float) -> None:
        self._fov, self._smoothing = fov, smoothing
        self._describer = Describer(self._model, self._own, self._gains, fov, smoothing, self._extras)

    def _describe(self, video: _Video, image: Image, frame: int, time_ns: int) -> Result:
        crowd, now, mirror = video.crowd, video.clock.now, self.mirror
        self.search_seconds, seats, faces = crowd.search_seconds, crowd.seats, []
        primary = seats.primary
        calibrated = self._calibration and self._calibrated_face(seats, now)
        for track in seats.visible:
            id = track.id
            memory = video.memories.get(id) or video.add_memory(id, self._describer.new_memory())
            calibration = self._calibration if track is calibrated else None
            face = self._describer.describe(
                track.fit, image, memory, now, calibration, mirror, id, track.probability, track is primary
            )
            if face is None:
                crowd.drop(track, image, now)
                del video.memories[id]
            else:
                faces.append(face)
        size = image.width, image.height
        return Result(frame, time_ns, size, self.model_name, mirror, "tracking" if faces else "searching", faces)

    @staticmethod
    def _calibrated_face(seats: Seats, now: float) -> Track | None:
        """A calibration that has no owner goes with the primary face, and stays with the first that is live."""
        if not seats.owner and seats.primary and seats.primary.life.is_live(now):
            seats.owner = seats.primary
        return seats.owner or seats.primary

    def _load_kernels(self) -> None:
        """Run every kernel once, so that no frame waits for the compiler."""
        image, fitter = image_of(np.zeros((64, 64), np.uint8)), self._model.fitter
        self.process_picture(image.picture)
        points = fitter.mean_shape / 2 + (32 + 32j)
        place = fitter.place_of(points)
        largest_change(points, points)
        self._model.verifier.look(image, place)
        fit = Fit(place, points, fitter.follow(image, place).readings, 1.0)
        if face := self._describer.describe(fit, image, self._describer.new_memory(), 0.0, mirror=True):
            face.to_message()  # reads the extras that were asked for


def _image_of_rgb(frame: np.ndarray) -> Image:
    image = image_of(frame)
    if image.picture.ndim == 3:
        image.pixels = cv2.cvtColor(image.pixels, cv2.COLOR_RGB2BGR)
    return image
