"""What is lost by decoding a camera's JPEG smaller, on the smallest faces for which the daemon does."""

from collections.abc import Iterator

import cv2
import numpy as np

from benchmarks.bench import FPS, Bench
from benchmarks.clips import with_noise
from benchmarks.metrics import FAILURE, eye_distance, jitter, landmark_errors
from benchmarks.report import Figures, Table, Target
from benchmarks.stills import cut_around_face, marked_photos
from tracker import Tracker
from tracker.capture.formats import Jpeg
from tracker.service.shrinking import ENOUGH_TO_STAY, SHRINKS

AS_WEBCAMS = [cv2.IMWRITE_JPEG_QUALITY, 75, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_422]

_FRAMES, _NOISE = 8, 2
_SAME_ERROR = 0.03  # between models trained alike


def run(bench: Bench) -> Iterator[Table]:
    tracker = Tracker()
    readings: dict[int, list[tuple]] = {shrink: [] for shrink in SHRINKS}
    for photo in marked_photos(bench):
        for shrink, found in readings.items():
            if np.ptp(photo.points, axis=0).max() >= shrink * ENOUGH_TO_STAY:  # an enlarged face has nothing to lose
                picture, truth = cut_around_face(photo, 2 * shrink * ENOUGH_TO_STAY)
                jpegs = [cv2.imencode(".jpg", each, AS_WEBCAMS)[1] for each in with_noise([picture] * _FRAMES, _NOISE)]
                if (whole := _read(tracker, jpegs, 1)) is not None:
                    found.append((truth, *whole, *(_read(tracker, jpegs, shrink) or (each * np.nan for each in whole))))
    for shrink, found in readings.items():
        truth, points, weights, shrunk_points, shrunk_weights = map(np.array, zip(*found, strict=True))
        figures = Figures(f"{len(truth)} faces of 300-W, {shrink * ENOUGH_TO_STAY} pixels across, shrunk by {shrink}")
        whole_errors, errors = (landmark_errors(each[:, -1], truth) for each in (points, shrunk_points))
        figures.add("Median error, decoded whole", np.median(whole_errors), digits=3)
        figures.add("Median error, shrunk", np.median(errors), digits=3)
        figures.add("Median rise of the error", np.median(errors - whole_errors), Target("≤", _SAME_ERROR), 3)
        figures.add("Failures, shrunk", (errors > FAILURE).sum(), Target("≤", sum(whole_errors > FAILURE) + 1), 0)
        moved = np.linalg.norm(shrunk_points - points, axis=-1)[:, -1].mean(1) / eye_distance(truth)
        figures.add("The points move by, % of the eye distance, median", 100 * np.nanmedian(moved))
        figures.add("The weight that moves most moves by, median", np.nanmedian(abs(shrunk_weights - weights).max(1)))
        for name, each in (("decoded whole", points), ("shrunk", shrunk_points)):
            figures.add(f"Jitter, {name}", np.nanmedian([jitter(frames) for frames in each]), digits=3)
        yield figures


def _read(tracker: Tracker, jpegs: list[np.ndarray], shrink: int) -> tuple[np.ndarray, np.ndarray] | None:
    """Return the points in the later frames, and the last weights. As live, a whole frame finds the face."""
    tracker.forget()
    images = [Jpeg().image(jpeg, shrink if index else 1) for index, jpeg in enumerate(jpegs)]
    faces = [tracker.process(image, index / FPS).primary for index, image in enumerate(images) if image]
    later = [face for face in faces[_FRAMES // 2 :] if face]
    if len(later) < _FRAMES // 2:
        return None
    return np.array([face.landmarks for face in later]), np.array([*later[-1].expression.values()])
