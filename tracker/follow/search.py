"""The running search for faces that are not yet followed."""

import math
from collections.abc import Callable, Iterator, Sequence

from tracker.follow import schedule
from tracker.follow.finder import EXPECTED, PROMISING, Finder, Finding, overlap
from tracker.follow.schedule import Pass, Watch
from tracker.vision.detect.detector import Region
from tracker.vision.fit.records import Place
from tracker.vision.image import Image

_TICK_SECONDS, SECOND_LOOK_SECONDS = 0.19, 0.09
_MOST_IDLE_TICKS = 3  # while every seat is taken and the picture keeps changing, ever more ticks are left out
_SECOND_LOOK_SCALE = 0.83  # tries the sizes between those of the first look
_MOST_LEADS, _LEAD_SECONDS = 2, 0.3


class Search:
    """Searches what has changed just as a first picture is searched. Doubtful finds are followed a while, as leads."""

    def __init__(self, finder: Finder) -> None:
        self._finder, self._last_tick, self._idle_ticks = finder, -math.inf, 0
        self._watch: Watch | None = None
        self._second_look = math.inf  # when a new picture without a face is searched again
        self._leads: list[tuple[Finding, float]] = []  # each with the time at which it is given up

    def is_due(self, now: float) -> bool:
        """Whether `faces` has anything to do."""
        return bool(self._leads) or self._watch is None or now > min(self._last_tick + _TICK_SECONDS, self._second_look)

    def start_over(self) -> None:
        """Search the whole of the next picture."""
        self._watch, self._leads = None, []

    def faces(
        self, image: Image, now: float, taken: Callable[[], Sequence[Place]], wanted: int, sweeping: bool
    ) -> Iterator[Finding]:
        """Yield new faces, the best first, away from the places that are `taken` by then. Stop when you have enough."""
        leads, self._leads = self._leads, []
        for lead, deadline in leads:
            found = self._finder.try_at(image, lead.place)
            if found and not _is_among(found, taken()):
                yield from self._weigh(image, now, found.after(lead), deadline, is_fresh=False)
        scale = _SECOND_LOOK_SCALE if self._watch and now > self._second_look else 1
        for region in self._due(image, now, taken(), sweeping):
            for where in schedule.upright(image, region):
                where = where._replace(narrowest=scale * where.narrowest, widest=scale * where.widest)
                yield from self._look(image, now, [where], taken, wanted)
            if not taken():
                # One of these sees the face upside down, which may pass for a face: they must compete.
                yield from self._look(image, now, schedule.sideways(image, region), taken, wanted)

    def _due(self, image: Image, now: float, taken: Sequence[Place], sweeping: bool) -> list[Region]:
        if taken:
            self._second_look = math.inf
        if self._watch is None or now > self._second_look:
            self._second_look = math.inf if self._watch or taken else now + SECOND_LOOK_SECONDS
            self._watch, self._last_tick, self._idle_ticks = Watch(image, now), now, 0
            return [schedule.whole(image)]
        if now - self._last_tick < _TICK_SECONDS:
            return []
        regions = self._watch.changed(image, taken), sweeping and self._watch.strip(image, now)
        self._last_tick = now + (0 if sweeping else self._idle_ticks * _TICK_SECONDS)
        self._idle_ticks = min(self._idle_ticks + 1, _MOST_IDLE_TICKS) if regions[0] else max(self._idle_ticks - 1, 0)
        return [region for region in regions if region]

    def _look(
        self, image: Image, now: float, passes: list[Pass], taken: Callable[[], Sequence[Place]], wanted: int
    ) -> Iterator[Finding]:
        found = [each for where in passes for each in self._finder.search(image, where, taken(), wanted)]
        for each in sorted((self._finder.refit(image, each) for each in found), key=lambda each: -each.merit):
            if each.odds > PROMISING and not _is_among(each, taken()):
                closer = self._finder.examine(image, each)
                if closer and not _is_among(closer, taken()):
                    yield from self._weigh(image, now, closer, now + _LEAD_SECONDS, is_fresh=True)

    def _weigh(self, image: Image, now: float, found: Finding, deadline: float, is_fresh: bool) -> Iterator[Finding]:
        if found.odds > EXPECTED:
            closer = found if is_fresh else self._finder.examine(image, found)
            if closer and closer.odds > EXPECTED:
                yield closer
                return
        others = [lead.place for lead, _ in self._leads]
        if found.odds > PROMISING and now < deadline and len(others) < _MOST_LEADS and not _is_among(found, others):
            self._leads.append((found, deadline))


def _is_among(found: Finding, places: Sequence[Place]) -> bool:
    return any(overlap(found.place, place) for place in places)
