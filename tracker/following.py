"""Keeping hold of faces from frame to frame: finding them, losing them, and knowing them again."""

import math
import time
from typing import NamedTuple

import numpy as np

from tracker import searching
from tracker.calibration import Calibration
from tracker.model import Model
from tracker.searching import Pass, Watch
from tracker.vision import describe
from tracker.vision.cascade import FACE_WIDTH
from tracker.vision.patch_fitter import Place
from tracker.vision.view import View

# Evidence, in logits, needed to take up a new face, to take a missed one back, and to keep one.
_NEW, _KNOWN, _KEEP, _MOST_CREDIT = 4.0, 0.0, -2.0, 2.0
_LEAST_CONFIDENCE, _SURE_CONFIDENCE = 0.15, 0.97  # between these, the verifier is asked on every frame
_USUAL_SCORE = 4.0  # of the proposer, for a face that is hard to see
_MISSED_SECONDS = 1.5  # a lost face is looked for hard, and keeps its rank, for this long
_REMEMBERED_SECONDS = 5.0  # and keeps its id and its learned rest for this long
_NOTE_SECONDS = 0.3
_ALIKE = 0.8
_SAME_PLACE, _NEAR = 0.4, 1.2  # face widths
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
        self.faceness = 0.0  # a running mean of the verifier's logits
        self.looks = np.zeros(0, np.float32)
        self.calibration: Calibration | None = None  # the one that `memory` holds
        self.own_memory: np.ndarray | None = None  # of the filter, for a user's own points

    @property
    def width(self) -> float:
        return abs(self.place[1]) * FACE_WIDTH

    def expected(self, now: float) -> Place:
        return self.place[0] + self.velocity * min(now - self.last_seen, 0.3), self.place[1]


class Sighted(NamedTuple):
    place: Place
    evidence: float  # a logit
    prior: float  # the share of it that the proposer and the size gave
    looks: np.ndarray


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
        confidence, centre, step = self._model.fitter.follow(
            view, track.expected(now), track.shape, track.readings, track.recall
        )
        if confidence < _LEAST_CONFIDENCE or not _is_in_view(view, centre, step):
            return False
        if confidence < _SURE_CONFIDENCE or track.faceness < 0:
            self._verify(track, view, (centre, step))
            if track.faceness < _KEEP:
                return False
        # Half of the last move is expected again: a jump must not throw the next start far off.
        track.velocity = (centre - track.place[0]) * (0.5 / (now - track.last_seen))
        track.confidence, track.place, track.last_seen = confidence, (centre, step), now
        return True

    def _verify(self, track: Track, view: View, place: Place) -> np.ndarray:
        faceness, looks = self._model.verifier.look(view, place)
        track.faceness = min((track.faceness + faceness) / 2, _MOST_CREDIT)
        return looks

    def _drop_doubles(self, view: View) -> None:
        """When one face passes before another, both fits end on it. It stays with the track that it looks like."""
        by_x = sorted(self.visible, key=lambda track: track.place[0].real)
        for index, first in enumerate(by_x):
            for second in by_x[index + 1 :]:
                if second.place[0].real - first.place[0].real > first.width:
                    break
                if _overlap(first.place, second.place) and first in self.visible and second in self.visible:
                    looks = self._model.verifier.look(view, max(first, second, key=lambda track: track.faceness).place)[
                        1
                    ]
                    self.visible.remove(min(second, first, key=lambda track: track.looks @ looks))

    def _take_notes(self, view: View, now: float) -> None:
        """Check one face in turn, however sure its fit. Remember it and the scene, for when a face is lost."""
        self._last_note = now
        if self._watch and len(self.visible) == self._max_faces:
            self._watch.note(view)
        if self.visible:
            track = self.visible[int(now / _NOTE_SECONDS) % len(self.visible)]
            looks = self._verify(track, view, track.place)
            near = [other for other in self.visible if abs(other.place[0] - track.place[0]) < _NEAR * track.width]
            if near == [track] and track.faceness > 0:
                track.looks = looks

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
            sighted = self._sight(view, track.place) if track in self._lost else None
            if not (sighted and self._take_up(view, now, sighted, waits=True)) and track in self._lost:
                self._look(view, now, searching.around(track.place), waits=True)
        if len(self.visible) < self._max_faces:
            urgent = any(track in self._lost for track in missed)
            for each in self._watch.passes(view, now, urgent=urgent, at_once=just_lost and urgent):
                if self._look(view, now, each, waits=True):
                    break

    def _look(self, view: View, now: float, where: Pass, waits: bool) -> bool:
        """Take up the faces that a pass finds, the largest first. Returns whether no more are wanted."""
        found: list[Sighted] = []
        failures = 0
        for score, centre, step in self._model.detector.propose(view, *where[:4]):
            sure = [each for each in found if each.evidence > _NEW]
            if any(_overlap((centre, step), other.place) for other in (*self.visible, *sure)):
                continue
            if sighted := self._sight(view, (centre, step), score):
                found.append(sighted)
            failures += not sighted or sighted.evidence < _NEW
            if failures >= where.patience or len(found) > 2 * self._max_faces + 8:
                break
        for sighted in sorted(found, key=lambda each: -abs(each.place[1]) * min(each.evidence, 2 * _NEW)):
            self._take_up(view, now, sighted, waits)
        return len(self.visible) == self._max_faces

    def _sight(self, view: View, start: Place, score: float = _USUAL_SCORE) -> Sighted | None:
        """Fit from `start`, and return what may be a face. `score` is the proposer's."""
        trial = self._trial_track()
        confidence, centre, step = self._model.fitter.follow(view, start, trial.shape, trial.readings)
        if _LEAST_CONFIDENCE < confidence < _SURE_CONFIDENCE and score >= _USUAL_SCORE:
            confidence, centre, step = self._model.fitter.follow(view, (centre, step), trial.shape, trial.readings)
        if confidence < _LEAST_CONFIDENCE or not _is_in_view(view, centre, step):
            return None
        faceness, looks = self._model.verifier.look(view, (centre, step))
        # A picture has room for many more small false faces than large ones.
        chances = max(view.width * view.height / (abs(step) * FACE_WIDTH) ** 2, 5)
        prior = 0.3 * (min(score, 9) - _USUAL_SCORE) - 0.5 * math.log(min(chances, 300) / 30)
        evidence = _evidence(faceness, confidence) + prior
        return Sighted((centre, step), evidence, prior, looks) if evidence > _KNOWN - 1 else None

    def _take_up(self, view: View, now: float, sighted: Sighted, waits: bool) -> bool:
        """Start or resume following a face, if it holds up and is wanted."""
        if len(self.visible) == self._max_faces or any(_overlap(sighted.place, other.place) for other in self.visible):
            return False
        track = self._recognise(sighted, now)
        needed = _KNOWN if track and now - track.last_seen < _MISSED_SECONDS else _NEW
        # The primary face's seat is kept for it, so that a bystander cannot take over while it is hidden.
        seniors = [each for each in self._missed(now) if all(each.id < other.id for other in self.visible)]
        if sighted.evidence < needed - 2 or (
            not track and waits and seniors and len(self.visible) + 1 == self._max_faces
        ):
            return False
        trial = self._trial_track()
        confidence, centre, step = self._model.fitter.settle(view, sighted.place, trial.shape, trial.readings)
        faceness, looks = self._model.verifier.look(view, (centre, step))
        evidence = (sighted.evidence + _evidence(faceness, confidence) + sighted.prior) / 2
        if evidence < needed or any(_overlap((centre, step), other.place) for other in self.visible):
            return False
        if track:
            self._lost.remove(track)
            track.shape[:], track.readings[:] = trial.shape, trial.readings
            track.recall.fill(0)
        else:
            track, self._trial = trial, None
            track.id, track.first_seen, track.looks = self._next_id, now, looks
            self._next_id += 1
            if not waits:
                self._lost.clear()
        track.confidence, track.place, track.velocity, track.last_seen = confidence, (centre, step), 0j, now
        track.faceness = min(faceness, _MOST_CREDIT)
        self.visible = sorted([*self.visible, track], key=lambda each: each.id)
        return True

    def _recognise(self, sighted: Sighted, now: float) -> Track | None:
        """Return the lost face that this one is, if any."""

        def score(track: Track) -> float:
            off = (
                min(abs(sighted.place[0] - centre) for centre in (track.place[0], track.expected(now)[0])) / track.width
            )
            resized = max(0.0, abs(math.log(abs(sighted.place[1] / track.place[1]))) - 0.25)
            # Close by, it need not look alike at all; far off, it must.
            return float(track.looks @ sighted.looks) - _ALIKE + 1.5 * max(0.0, 1 - off / _NEAR) - 2 * resized

        best = max(self._lost, key=score, default=None)
        return best if best and score(best) > 0 else None

    def _trial_track(self) -> Track:
        self._trial = self._trial or Track(self._model)
        return self._trial


def _evidence(faceness: float, confidence: float) -> float:
    """Either judge's certainty can make up for some of the other's doubt."""
    return faceness + 0.5 * math.log((confidence + 1e-3) / (1.01 - confidence))


def _overlap(first: Place, second: Place) -> bool:
    """Whether two places are one face, or the first is a part of the second."""
    return abs(first[0] - second[0]) < _SAME_PLACE * FACE_WIDTH * max(abs(first[1]), abs(second[1]))


def _is_in_view(view: View, centre: complex, step: complex) -> bool:
    width = abs(step) * FACE_WIDTH
    margin = 0.2 * width
    inside = -margin < centre.real < view.width + margin and -margin < centre.imag < view.height + margin
    return inside and _NARROWEST_KEPT < width < 1.5 * (view.width + view.height)
