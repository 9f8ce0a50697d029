"""Keeping hold of faces from frame to frame: finding them, losing them, and knowing them again."""

import math
import time

import numpy as np

from tracker import searching
from tracker.calibration import Calibration
from tracker.model import Model
from tracker.searching import Pass, Watch
from tracker.vision import describe
from tracker.vision.cascade import FACE_WIDTH
from tracker.vision.patch_fitter import Place
from tracker.vision.view import View

# Confidence needed to take up a new face, to take a missed one back, and to keep one.
_NEW, _KNOWN, _KEEP = 0.6, 0.35, 0.2
_MISSED_SECONDS = 1.5  # a lost face is looked for hard, and keeps its rank, for this long
_REMEMBERED_SECONDS = 5.0  # and keeps its id and its learned rest for this long
_NOTE_SECONDS = 0.3
_ALIKE = 0.75
_SAME_PLACE, _NEAR = 0.35, 1.2  # face widths
_NARROWEST_KEPT = 0.6 * searching.NARROWEST_FACE


class Track:
    """One face over time. `description` is laid out as `vision.describe` says."""

    def __init__(self, model: Model) -> None:
        self.description = np.zeros(describe.DESCRIPTION_SIZE, np.float32)
        self.shape = self.description[describe.LANDMARKS :].view(np.complex64)
        self.readings, self.memory = model.fitter.new_readings(), describe.new_memory()
        self.recall = model.fitter.new_recall()
        self.id, self.confidence = -1, 0.0
        self.place: Place = 0j, 1 + 0j
        self.velocity = 0j  # pixels a second
        self.first_seen = self.last_seen = self.last_described = -math.inf
        self.likeness = np.zeros(0, np.float32)
        self.calibration: Calibration | None = None  # the one that `memory` holds
        self.own_memory: np.ndarray | None = None  # of the filter, for a user's own points

    @property
    def width(self) -> float:
        return abs(self.place[1]) * FACE_WIDTH

    def expected(self, now: float) -> Place:
        return self.place[0] + self.velocity * min(now - self.last_seen, 0.3), self.place[1]

    def distance_to(self, place: Place) -> float:
        """Return how far a place is from this face, in face widths. Another size counts as distance too."""
        return abs(place[0] - self.place[0]) / self.width + max(0.0, abs(math.log(abs(place[1] / self.place[1]))) - 0.2)


class Crowd:
    """The faces of one video. The lowest id among those seen or just missed is the primary face."""

    def __init__(self, model: Model, max_faces: int) -> None:
        self._model, self._max_faces = model, max_faces
        self.visible: list[Track] = []  # by id
        self._lost: list[Track] = []
        self._trial: Track | None = None
        self._watch: Watch | None = None
        self._size, self._next_id, self._last_note = (0, 0), 0, 0.0
        self.search_seconds = 0.0

    def primary(self, now: float) -> Track | None:
        """Return the primary face, if it is in view."""
        if not self.visible or (self._lost and any(track.id < self.visible[0].id for track in self._missed(now))):
            return None
        return self.visible[0]

    def update(self, view: View, now: float) -> None:
        """Fit every face in view; `visible` then holds them with their unfiltered landmarks."""
        if (view.width, view.height) != self._size:
            self._size, self._watch, self.visible, self._lost = (view.width, view.height), None, [], []
        before, self.visible = self.visible, []
        for track in before:
            if self._follow(track, view, now):
                self.visible.append(track)
        if len(self.visible) > 1:
            self._drop_doubles(view)
        self.search_seconds = 0.0
        if len(self.visible) < self._max_faces:
            started = time.perf_counter()
            self._lost += [track for track in before if track not in self.visible]
            self._search(view, now, just_lost=len(self.visible) < len(before))
            self.search_seconds = time.perf_counter() - started
        if now - self._last_note > _NOTE_SECONDS:
            self._take_notes(view, now)

    def _follow(self, track: Track, view: View, now: float) -> bool:
        confidence, centre, step = self._model.fitter.follow(view, track.expected(now), track.shape, track.readings, track.recall)
        if confidence < _KEEP or not _is_in_view(view, centre, step):
            return False
        # Half of the last move is expected again: a jump must not throw the next start far off.
        track.velocity = (centre - track.place[0]) * (0.5 / (now - track.last_seen))
        track.confidence, track.place, track.last_seen = confidence, (centre, step), now
        return True

    def _drop_doubles(self, view: View) -> None:
        """When one face passes before another, both fits end on it. It stays with the track that it looks like."""
        by_x = sorted(self.visible, key=lambda track: track.place[0].real)
        for index, first in enumerate(by_x):
            reach = _SAME_PLACE * first.width
            for second in by_x[index + 1 :]:
                if second.place[0].real - first.place[0].real > reach:
                    break
                if first.distance_to(second.place) < _SAME_PLACE and first in self.visible and second in self.visible:
                    looks = self._model.fitter.likeness(view, first.place)
                    self.visible.remove(min(second, first, key=lambda track: track.likeness @ looks))

    def _take_notes(self, view: View, now: float) -> None:
        """Remember how the scene and one face in turn look, for when a face is lost."""
        self._last_note = now
        if self._watch and len(self.visible) == self._max_faces:
            self._watch.note(view)
        if self.visible:
            track = self.visible[int(now / _NOTE_SECONDS) % len(self.visible)]
            alone = all(other is track or track.distance_to(other.place) > _NEAR for other in self.visible)
            if alone and track.confidence > _NEW:
                track.likeness = self._model.fitter.likeness(view, track.place)

    def _missed(self, now: float) -> list[Track]:
        return [track for track in self._lost if now - track.last_seen < _MISSED_SECONDS]

    def _search(self, view: View, now: float, just_lost: bool) -> None:
        self._lost = [track for track in self._lost if now - track.last_seen < _REMEMBERED_SECONDS][-self._max_faces :]
        if self._watch is None or (just_lost and not self.visible and self._watch.is_new_scene(view)):
            # Nobody is waited for in a new scene, though a face that looks the same keeps its id.
            self._watch = Watch(view, now)
            for each in searching.thorough(view):
                if self._look(view, now, each, waits=False) or (self.visible and each.up != 1):
                    break
            return
        missed = self._missed(now)
        for track in missed:
            if track in self._lost and self._try_place(view, now, track.place, waits=True) is None:
                self._look(view, now, searching.around(track.place), waits=True)
        if len(self.visible) < self._max_faces:
            urgent = any(track in self._lost for track in missed)
            for each in self._watch.passes(view, now, urgent=urgent, at_once=just_lost and urgent):
                if self._look(view, now, each, waits=True):
                    break

    def _look(self, view: View, now: float, where: Pass, waits: bool) -> bool:
        """Take up the faces that a pass finds, the largest first. Returns whether no more are wanted."""
        found: list[tuple[float, complex, complex]] = []
        trial, failures = self._trial_track(), 0
        for _, centre, step in self._model.detector.propose(view, *where[:4]):
            taken = [track.place for track in self.visible] + [place for _, *place in found]
            if any(abs(centre - other[0]) < _SAME_PLACE * FACE_WIDTH * abs(other[1]) for other in taken):
                continue
            fitted = self._model.fitter.follow(view, (centre, step), trial.shape, trial.readings)
            if fitted[0] > _KEEP:
                found.append(fitted)
            failures += fitted[0] < _NEW
            if failures >= where.patience or len(found) > 2 * self._max_faces + 8:
                break
        for _, centre, step in sorted(found, key=lambda fitted: -fitted[0] * abs(fitted[2])):
            self._try_place(view, now, (centre, step), waits)
        return len(self.visible) == self._max_faces

    def _try_place(self, view: View, now: float, place: Place, waits: bool) -> Track | None:
        """Take up the face at `place`, if there is one and it is wanted."""
        fitter, trial = self._model.fitter, self._trial_track()
        if len(self.visible) == self._max_faces:
            return None
        confidence, centre, step = fitter.follow(view, place, trial.shape, trial.readings)
        if confidence < _KEEP or not _is_in_view(view, centre, step) or self._is_taken((centre, step)):
            return None
        looks = fitter.likeness(view, (centre, step))
        track, is_near = self._recognise((centre, step), looks, now)
        # The primary face's seat is kept for it, so that a bystander cannot take over while it is hidden.
        seniors = [each for each in self._missed(now) if all(each.id < other.id for other in self.visible)]
        if track is None and waits and seniors and len(self.visible) + 1 == self._max_faces:
            return None
        confidence, centre, step = fitter.settle(view, (centre, step), trial.shape, trial.readings)
        if confidence < (_KNOWN if is_near else _NEW) or self._is_taken((centre, step)):
            return None
        if track is None:
            track, self._trial = trial, None
            track.id, track.first_seen, track.likeness = self._next_id, now, looks
            self._next_id += 1
            if not waits:
                self._lost.clear()
        else:
            self._lost.remove(track)
            track.shape[:], track.readings[:] = trial.shape, trial.readings
            track.recall.fill(0)
        track.confidence, track.place, track.velocity, track.last_seen = confidence, (centre, step), 0j, now
        self.visible = sorted([*self.visible, track], key=lambda each: each.id)
        return track

    def _recognise(self, place: Place, looks: np.ndarray, now: float) -> tuple[Track | None, bool]:
        """Return the lost face that this one is, if any, and whether it was only just missed."""
        best, best_score = None, 0.0
        for track in self._lost:
            away = now - track.last_seen
            off = min(track.distance_to(place), abs(place[0] - track.expected(now)[0]) / track.width + 0.3)
            resized = abs(math.log(abs(place[1] / track.place[1])))
            # Close by, it need not look alike at all; far off, it must.
            score = float(track.likeness @ looks) - _ALIKE + 1.5 * max(0.0, 1 - off / _NEAR) - max(0.0, resized - 0.25)
            if score > best_score and away < _REMEMBERED_SECONDS:
                best, best_score = track, score
        return best, best is not None and now - best.last_seen < _MISSED_SECONDS

    def _is_taken(self, place: Place) -> bool:
        return any(track.distance_to(place) < 1.3 * _SAME_PLACE for track in self.visible)

    def _trial_track(self) -> Track:
        self._trial = self._trial or Track(self._model)
        return self._trial


def _is_in_view(view: View, centre: complex, step: complex) -> bool:
    width = abs(step) * FACE_WIDTH
    margin = 0.2 * width
    inside = -margin < centre.real < view.width + margin and -margin < centre.imag < view.height + margin
    return inside and _NARROWEST_KEPT < width < 1.5 * (view.width + view.height)
