"""Keeping hold of a video's faces, by the rules in docs/following.md."""

import math
import time

from tracker.follow import schedule
from tracker.follow.exposure import Exposure
from tracker.follow.finder import EXPECTED, PROMISING, SURE, Finder, Finding, overlap
from tracker.follow.person import ALIKE, view_of
from tracker.follow.scene import Scene
from tracker.follow.search import SECOND_LOOK_SECONDS, Search
from tracker.follow.seats import Seats
from tracker.follow.track import CUT_SECONDS, Track, is_near
from tracker.model.loading import Model
from tracker.vision.fit.records import Place
from tracker.vision.image import Image

_NOTE_SECONDS = 0.3
_GLANCE_FRAMES, _GLANCE_SECONDS = 3, 0.09  # at most, between glances for a cut while faces are wanted


class Crowd:
    """The faces of one video. `seats` holds them, each with its `fit`."""

    def __init__(self, model: Model, max_faces: int) -> None:
        self._model, self._finder, self.seats = model, Finder(model), Seats(max_faces)
        self._search, self._size, self._exposure = Search(self._finder), (0, 0), Exposure()
        self._scene: Scene
        self._last_note, self._notes, self._last_glance, self._frames_unglanced = -math.inf, 0, -math.inf, 0
        self._is_urgent = True  # a face is missed, so the next frame must be searched
        self.search_seconds = 0.0

    def update(self, frame: Image, now: float) -> None:
        seats = self.seats
        if (frame.width, frame.height) != self._size:
            self._start_over(frame, now)
        is_note_due = now - self._last_note > _NOTE_SECONDS
        if is_note_due:
            self._exposure.meter(frame)
        image = self._exposure.applied_to(frame, now)
        gone, has_changed = [], False
        for track in seats.followed:
            if not track.follow(image, now):
                gone.append(track)
            elif now >= track.life.next_watch:
                track.life.watch(image, track.fit, now)
            if track.has_changed:
                has_changed = True
        if len(seats.followed) > 1:
            gone += self._meet(image, [track for track in seats.followed if track not in gone])
        if gone:  # the lamp may have gone out
            self._exposure.meter(frame)
            image = self._exposure.applied_to(frame, now)
        self.search_seconds = 0.0
        self._frames_unglanced += 1
        if gone or has_changed or (not seats.is_settled and self._is_look_due(now)):
            started = time.perf_counter()
            self._regroup(image, now, gone, has_changed)
            self.search_seconds = time.perf_counter() - started
        if is_note_due:
            self._take_notes(image, now)

    def study(self, still: Image) -> None:
        """Take a picture as the only frame. It gets the second look that a video would, and its fits are polished."""
        for now in (0.0, 1.1 * SECOND_LOOK_SECONDS):
            self.update(still, now)
            if self.seats.visible:
                break
        image = self._exposure.applied_to(still, now)
        for track in self.seats.visible:
            track.fit = self._finder.polish(image, track.fit)

    def drop(self, track: Track, image: Image, now: float) -> None:
        """Lose a face in view whose fit turned out to be of no use. It is looked for like any other."""
        self._lose(image, [track], now)
        self.seats.arrange(now)

    def _start_over(self, image: Image, now: float) -> None:
        self._size, self._scene, self._last_note = (image.width, image.height), Scene(image), -math.inf
        self._cut(image, self.seats.followed, now)

    def _lose(self, image: Image, gone: list[Track], now: float) -> None:
        self.seats.followed = [track for track in self.seats.followed if track not in gone]
        for track in gone:
            track.lose(image, self._near(track.place), self._scene, now)
        self.seats.lost += gone
        self.seats.is_settled, self._is_urgent = False, True

    def _cut(self, image: Image, gone: list[Track], now: float) -> None:
        self._lose(image, gone, now)
        for track in self.seats.lost:
            track.is_cut_off = True
        self._search.start_over()

    def _meet(self, image: Image, tracks: list[Track]) -> list[Track]:
        """Note which faces are near another. Where two fits end on one face, return the track that is less like it."""
        for track in tracks:
            track.is_alone = True
        by_x, doubles = sorted(tracks, key=lambda track: track.place.centre.real), []
        for index, first in enumerate(by_x):
            for second in by_x[index + 1 :]:
                if second.place.centre.real - first.place.centre.real > 2 * first.place.width:
                    break
                if is_near(first.place, second.place):
                    first.is_alone = second.is_alone = False
                if overlap(first.place, second.place) and first not in doubles and second not in doubles:
                    front = max(first, second, key=lambda track: track.found.evidence).view(image)
                    doubles.append(min(second, first, key=lambda track: track.person.likeness(front)))
        return doubles

    def _regroup(self, image: Image, now: float, gone: list[Track], has_changed: bool) -> None:
        """Take stock after a loss or a change, and look for the faces that are wanted."""
        seats = self.seats
        if gone:
            self._lose(image, gone, now)
        if gone or has_changed or self._is_glance_due(now):
            self._glance(image, now)
        for track in seats.missed(now):
            self._look_for(track, image, now)
        if any(track in seats.lost and track.rank < self._first_rank() for track in gone):
            self._search.start_over()
        seats.arrange(now)
        if not seats.is_settled:
            is_seat_free = len(seats.followed) < seats.count
            for found in self._search.faces(image, now, self._taken, seats.count, sweeping=is_seat_free):
                self._take_up(image, now, found)
                seats.arrange(now)
                if seats.is_settled:
                    break
        self._is_urgent = bool(seats.missed(now))

    def _is_look_due(self, now: float) -> bool:
        """A followed face would show a cut by itself."""
        return self._is_urgent or self._search.is_due(now) or (not self.seats.followed and self._is_glance_due(now))

    def _is_glance_due(self, now: float) -> bool:
        return self._frames_unglanced >= _GLANCE_FRAMES or now - self._last_glance > _GLANCE_SECONDS

    def _glance(self, image: Image, now: float) -> None:
        before, self._scene, self._last_glance, self._frames_unglanced = self._scene, Scene(image), now, 0
        if self._scene.is_cut_from(before):
            changed = [track for track in self.seats.followed if track.has_changed]
            self._cut(image, [track for track in changed if track.person.likeness(track.view(image)) < ALIKE], now)
        elif not self.seats.followed and self._scene.differs(before):
            self._search.start_over()

    def _look_for(self, track: Track, image: Image, now: float) -> None:
        """Look near where a missed face was. As it is expected there, its evidence alone counts."""
        if track not in self.seats.lost:
            return
        found = [each] if (each := self._finder.try_at(image, track.place)) else []
        if not found or found[0].evidence < SURE:
            found += self._finder.search(image, schedule.around(track.place), self._taken(), 1)
        for each in sorted(found, key=lambda each: -each.evidence):
            if track in self.seats.lost and each.evidence > PROMISING and not self._is_taken(each):
                closer = self._finder.look_closer(image, each)
                if closer and closer.evidence > EXPECTED and not self._is_taken(closer):
                    self._take_up(image, now, closer)

    def _take_up(self, image: Image, now: float, found: Finding) -> None:
        """Give a face back to the lost track with the best claim, or start a new one if its own odds are enough."""
        seats, is_alone = self.seats, not self._near(found.place)
        view = view_of(self._model, image, found.fit, is_alone)
        claims = {track: claim for track in seats.lost if (claim := track.claim_on(found, view, now)) > 0}
        if claims:
            track = max(claims, key=claims.__getitem__)
            seats.lost.remove(track)
            track.resume(found, now)
        elif found.odds > EXPECTED:
            track = Track(self._model, self._finder, seats.new_rank(), found, view, now)
            for other in seats.missed(now):
                if other.vanished_from and now - other.last_seen < CUT_SECONDS:
                    other.is_cut_off = Scene(image).differs(other.vanished_from, found.place)
        else:
            return
        track.is_alone = is_alone
        seats.followed.append(track)

    def _take_notes(self, image: Image, now: float) -> None:
        """Check one face in turn, and remember the scene."""
        seats, self._last_note, self._notes = self.seats, now, self._notes + 1
        if seats.is_settled:
            self._scene = Scene(image)
            self._search.start_over()  # other faces are not followed meanwhile, so none may count as known
        if seats.followed:
            track = seats.followed[self._notes % len(seats.followed)]
            track.is_alone |= len(seats.followed) == 1
            track.check(image, now)
            self._recognise(track, image, now)
        if seats.lost or not (seats.is_settled and seats.primary and seats.primary.life.is_live(now)):
            seats.arrange(now)

    def _recognise(self, track: Track, image: Image, now: float) -> None:
        """Someone who came back may not have looked like themselves at first sight."""
        seats, owner = self.seats, self.seats.owner
        away = [other for other in seats.lost if other.rank < track.rank or other is owner]
        if owner and owner is not track and owner.life.is_picture(now) and track.life.is_live(now):
            away.append(owner)
        if away:
            view = track.view(image)
            earlier = max(away, key=lambda other: other.person.likeness(view))
            if earlier.person.likeness(view) > ALIKE:
                seats.succeed(earlier, track)

    def _first_rank(self) -> float:
        return min((track.rank for track in self.seats.followed), default=math.inf)

    def _near(self, place: Place) -> list[Track]:
        return [track for track in self.seats.followed if is_near(track.place, place)]

    def _taken(self) -> list[Place]:
        return [track.place for track in self.seats.followed]

    def _is_taken(self, found: Finding) -> bool:
        return any(overlap(found.place, place) for place in self._taken())
