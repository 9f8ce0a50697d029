"""One face over time: where it is, how much evidence there is for it, and whose it is."""

import math

import numpy as np

from tracker.follow import schedule
from tracker.follow.finder import EXPECTED, HELD, SURE, Finder, Finding, travel
from tracker.follow.life import Life
from tracker.follow.person import ALIKE, Person, View, is_clear, view_of
from tracker.follow.scene import Scene, correlation
from tracker.model.loading import Model
from tracker.vision.detect.verifier import SIDE
from tracker.vision.fit.movement import largest_change
from tracker.vision.fit.readings import expected_error
from tracker.vision.fit.records import Fit, Place
from tracker.vision.image import Image

REMEMBERED_SECONDS = 5.0  # a lost face keeps its id and its rank for this long
CUT_SECONDS = 0.15  # a face that appears so soon after another has vanished from plain sight has replaced it

_NEAR = 1.2  # face widths
_SAME_SIZE = 1.5  # a ratio; the fit of a half-covered face is well off in size
_CALM_CHANGE = 2.5  # canvas pixels by which a point moves against the nose; two people's differ by more
_LEAP, _RESTING_SPEED = 0.25, 1.0  # face widths, and those in a second
# Products of thumbnails: hardly a change, still the same view, perhaps another person, and something else altogether.
_STEADY_THUMBNAIL, _SAME_THUMBNAIL, _NEW_THUMBNAIL, _OTHER_THUMBNAIL = 0.94, 0.9, 0.82, 0.5
_POOR_ERROR = 0.06  # of the eye distance
_VIEW_SECONDS, _PROOF_SECONDS, _REST_SECONDS, _COASTING_SECONDS = 1.5, 1.0, 0.25, 0.3


def is_near(first: Place, second: Place) -> bool:
    """Whether one head may cover part of the other face."""
    return abs(first.centre - second.centre) < _NEAR * max(first.width, second.width)


def _is_leap(before: Place, after: Place) -> bool:
    return travel(before, after) > _LEAP


class Track:
    """Times are seconds on the tracker's clock. A face is in plain sight while it is sure and looks as it just did."""

    def __init__(self, model: Model, finder: Finder, rank: int, found: Finding, view: View, now: float) -> None:
        self._model, self._finder, self._fitter, self._evidence = model, finder, model.fitter, model.evidence
        self.rank, self.id = rank, -1  # it gets an id when it is first reported
        self.fit: Fit
        self.found: Finding  # the last fit that the verifier saw
        self.person, self.life, self._last_view = Person(view), Life(model.verifier, now), now
        self.resume(found, now)
        self._viewed, self._proof_until = found.thumbnail, -math.inf

    def resume(self, found: Finding, now: float) -> None:
        self._accept(found)
        self.last_seen, self._recall = now, self._fitter.new_recall()
        self._velocity = 0j  # pixels a second
        self._plain, self._last_plain, self._last_stir = found, -math.inf, -math.inf
        self._proof_until = now + _PROOF_SECONDS  # its first clear view before then must show the same person
        self._hidden_by: list[Track] = []
        self.is_alone = True  # no other face is near
        self.has_changed = False  # its looks, in the last frame
        self.is_cut_off = False  # lost in a cut, so that its place says nothing and its seat is not kept
        self.vanished_from: Scene | None = None  # set if it was lost all at once, out of plain sight

    def lose(self, image: Image, neighbours: list[Track], scene: Scene, now: float) -> None:
        """Note the faces that were next to this one when it was lost, and the scene just before."""
        has_vanished = now - self._last_plain < CUT_SECONDS and not neighbours and not self._is_partly_there(image)
        self._hidden_by, self.vanished_from = neighbours, scene if has_vanished else None
        self.is_cut_off &= has_vanished

    @property
    def place(self) -> Place:
        return self.fit.place

    def follow(self, image: Image, now: float) -> bool:
        """Fit the next frame, and return whether the same face is still there."""
        last, elapsed, found = self.fit.place, now - self.last_seen, self.found
        start = Place(self._expected(elapsed), last.step)
        fit, seen = self._fitter.follow(image, start, self._recall), found.fit
        is_calm = largest_change(seen.points, fit.points) < _CALM_CHANGE * abs(seen.place.step)
        if is_calm and found.evidence >= SURE and self._evidence.of_fit(fit) >= SURE:
            self.fit, self.has_changed, self._last_plain = fit, False, now
        elif not self._weigh(image, self._best_effort(image, fit, start), now):
            return False
        # Half of the last move is expected again: a jump must not throw the next start far off.
        self._velocity = (self.fit.place.centre - last.centre) * (0.5 / elapsed)
        self.last_seen = now
        return now > self._proof_until or self._prove(image, now)

    def check(self, image: Image, now: float) -> None:
        """Ask the verifier, however sure the fit."""
        if self.found.fit is not self.fit and (found := self._finder.judge(image, self.fit)):
            self._accept(found.after(self.found))
            self._note_plain(image, now)

    def view(self, image: Image) -> View:
        return view_of(self._model, image, self.fit, self.is_alone)

    def claim_on(self, found: Finding, view: View, now: float) -> float:
        """Return a positive number if this lost face may be the one found: it is nearby and no stranger, or alike."""
        likeness = self.person.likeness(view)
        # A face that went behind another may be wherever that one is.
        places = (
            self.place,
            Place(self._expected(now - self.last_seen), self.place.step),
            *(other.place for other in self._hidden_by),
        )
        nearness = 1 - min(abs(found.place.centre - place.centre) / place.width for place in places) / _NEAR
        is_same_size = 1 / _SAME_SIZE < found.place.scale / self.place.scale < _SAME_SIZE
        is_expected = now - self.last_seen < REMEMBERED_SECONDS and not self.is_cut_off
        if nearness > 0 and is_same_size and is_expected and not self.person.is_stranger(view):
            return 1 + max(likeness, 0) + nearness / 2
        return likeness if likeness > ALIKE else 0.0

    def _best_effort(self, image: Image, fit: Fit, start: Place) -> Finding | None:
        """Judge a fit. A poor one is made again, from the proposer's starts nearby and then from several at once."""
        found = self._finder.judge(image, fit)
        if found is None or expected_error(fit.readings) < _POOR_ERROR:
            return found
        if found.evidence < min(self.found.evidence, SURE) / 2:
            nearby = self._finder.search(image, schedule.around(start), [], 1)
            rivals = [each for each in nearby if abs(each.place.centre - found.place.centre) < start.width / 2]
            found = max([found, *rivals], key=lambda each: each.evidence)
        return self._finder.look_closer(image, found)

    def _weigh(self, image: Image, found: Finding | None, now: float) -> bool:
        """Add a frame's evidence, and return whether the face is held."""
        if found is None:
            return False
        sameness = found.thumbnail @ self.found.thumbnail
        if sameness < _OTHER_THUMBNAIL and (found.evidence < EXPECTED or _is_leap(self.place, found.place)):
            return False  # the evidence so far was for something else
        was_plain = now - self._last_plain < _PROOF_SECONDS
        if was_plain and _is_leap(self._plain.place, found.place) and self._is_partly_there(image):
            return False  # the face has not moved: the fit has gone over to what covers it
        found = found.after(self.found)
        if found.evidence < HELD:
            return False
        speed = abs(found.place.centre - self.place.centre) / (now - self.last_seen) / self.place.width
        self._accept(found)
        self.has_changed = bool(sameness < _SAME_THUMBNAIL)
        if sameness < _NEW_THUMBNAIL and self._was_at_rest(now) and not self._is_partly_there(image):
            self._proof_until = max(self._proof_until, now + CUT_SECONDS)
        elif sameness > _STEADY_THUMBNAIL and found.evidence >= SURE:
            self._note_plain(image, now)
        if self.has_changed or speed > _RESTING_SPEED:
            self._last_stir = now
        return True

    def _note_plain(self, image: Image, now: float) -> None:
        """Keep the person's views up to date, so that only a sudden change can pass for a stranger."""
        self._plain, self._last_plain = self.found, now
        is_due = now - self._last_view > _VIEW_SECONDS or not self._is_view_current()
        if is_due and now > self._proof_until and self.is_alone and is_clear(self.fit):
            self._last_view, self._viewed = now, self.found.thumbnail
            self.person.add(self.view(image))

    def _is_view_current(self) -> bool:
        return bool(self._plain.thumbnail @ self._viewed > _STEADY_THUMBNAIL)

    def _prove(self, image: Image, now: float) -> bool:
        """Return False if the face is clearly someone else's."""
        if not (self.is_alone and is_clear(self.fit)):
            return True
        self._proof_until, self.is_cut_off = -math.inf, self.person.is_stranger(self.view(image))
        return not self.is_cut_off

    def _was_at_rest(self, now: float) -> bool:
        """Whether the face has hardly moved for a moment, and last looked as in the person's latest view."""
        return self._last_plain == self.last_seen and now - self._last_stir > _REST_SECONDS and self._is_view_current()

    def _is_partly_there(self, image: Image) -> bool:
        """Whether one side of the face is still where it last was in plain sight."""
        then = self._plain.thumbnail.reshape(SIDE, SIDE)
        there = self._model.verifier.thumbnail(image, self._plain.place).reshape(SIDE, SIDE)
        sides = np.s_[:, 2 : SIDE // 3], np.s_[:, -SIDE // 3 : -2]
        return any(correlation(then[side], there[side]) > _SAME_THUMBNAIL for side in sides)

    def _accept(self, found: Finding) -> None:
        self.fit, self.found = found.fit, found
        self.probability = 1 / (1 + math.exp(min(-found.evidence, SURE)))  # that it is a face

    def _expected(self, elapsed: float) -> complex:
        return self.fit.place.centre + self._velocity * (elapsed if elapsed < _COASTING_SECONDS else _COASTING_SECONDS)
