"""Taking, dropping and restoring the calibration: the resting face, and the reach that the guide learns."""

import logging
import time
from pathlib import Path
from typing import Any

from tracker.calibration import Calibration
from tracker.capture.kinds import is_take
from tracker.errors import FacewireError
from tracker.service import guide
from tracker.service.loop import TrackingLoop
from tracker.service.setup import Setup

log = logging.getLogger(__name__)


class Calibrator:
    """Hold the set-up's lock to call anything but `report`."""

    def __init__(self, loop: TrackingLoop, setup: Setup) -> None:
        self._loop, self._setup = loop, setup
        self._guide: guide.Guide | None = None
        self._rest: Calibration | None = None  # the guide's, which is in force but not yet kept
        self._outcome: dict[str, Any] | None = None  # of the last guide
        self._former: tuple[Calibration | None, dict[str, float]] | None = None  # for `undo`

    @property
    def guiding(self) -> bool:
        return self._guide is not None

    def report(self) -> dict[str, Any]:
        running = self._guide
        return {
            "calibrated": self._setup.calibration is not None,
            "can_undo": self._former is not None,
            "guide": running and running.report(time.monotonic()),
            "guided": self._outcome,
        }

    def calibrate(self) -> None:
        self._refuse_a_take()
        self.cancel()
        self._replace(self._take_rest(), self._reach)
        log.info("calibrated")

    def reset(self) -> None:
        self.cancel()
        self._outcome = None
        self._replace(None, {})
        log.info("calibration reset")

    def undo(self) -> None:
        if self._former is None:
            raise FacewireError("there is no change of calibration to undo; calibrate instead")
        self.cancel()
        self._replace(*self._former)
        self._former = self._outcome = None

    def forget(self) -> None:
        """Call on a change of profile, so that one person's calibration cannot end up in another's."""
        self.cancel()
        self._former = self._outcome = None

    def start_guide(self) -> None:
        self._refuse_a_take()
        if self._loop.state != "tracking":
            raise FacewireError("no face is being tracked; face the camera and calibrate again")
        self.cancel()
        self._guide, self._outcome = guide.Guide(time.monotonic()), None
        self._loop.observe_untuned = self._guide.observe

    def cancel(self) -> None:
        self._guide = self._loop.observe_untuned = None
        if self._rest:
            self._rest = None
            self._setup.restore_calibration()

    def advance_guide(self) -> None:
        if (running := self._guide) is None:
            return
        try:
            if self._loop.source.paused:
                raise FacewireError("the calibration was cut short by a pause; resume and calibrate again")
            running.advance(time.monotonic())
            if running.index > 0 and self._rest is None:
                self._rest = self._take_rest()
            if running.index == len(guide.STEPS):
                reach, seen, unseen = running.outcome()
                rest, self._rest = self._rest, None
                self._replace(rest, reach)
                self._outcome = {"seen": seen, "unseen": unseen, "failure": None}
                log.info("calibrated")
        except FacewireError as error:
            self._outcome = {"seen": [], "unseen": [], "failure": str(error)}
        if self._outcome:
            self.cancel()

    @property
    def _reach(self) -> dict[str, float]:
        return self._setup.live.changes.get("reach", {})

    def _refuse_a_take(self) -> None:
        if is_take(Path(str(self._loop.settings.source))):
            raise FacewireError("a take holds no picture to calibrate on; choose a camera, or set gains instead")

    def _take_rest(self) -> Calibration:
        with self._loop.holding_tracker() as tracker:
            if self._loop.state in ("paused", "no_source"):  # the tracker still holds the last face it saw
                raise FacewireError("no frames are being tracked; resume or connect the source, and calibrate again")
            return tracker.calibrate()

    def _replace(self, calibration: Calibration | None, reach: dict[str, float]) -> None:
        former = self._setup.calibration, self._reach
        if former != (calibration, reach):  # a second reset must not use up the undo
            self._former = former
        try:
            self._setup.calibrate_as(calibration)
        finally:  # a full disk keeps neither, but both are in force
            if reach != self._reach and self._setup.calibration is calibration:
                self._setup.change({"reach": dict.fromkeys(self._reach) | reach})
