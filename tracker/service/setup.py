"""Putting the live settings and the calibration into force, and keeping them in the profile."""

import logging
import threading

from tracker.calibration import Calibration
from tracker.config.live import SENDING_KEYS, SOURCE_KEYS, LiveSettings, checked
from tracker.config.profiles import Profile, chosen_profile, remember_choice
from tracker.config.reading import Table, merged
from tracker.config.settings import Settings
from tracker.errors import BadInput, FacewireError
from tracker.service.loop import NOT_RESPONDING, TrackingLoop
lazy from tracker.outputs.senders import Senders
lazy from tracker.pipeline import Tracker

log = logging.getLogger(__name__)


def starting_point(settings: Settings, flags: Table) -> tuple[Profile | None, LiveSettings]:
    profile = Profile(settings.profile) if settings.profile else chosen_profile() if _remembers(settings) else None
    live = LiveSettings.at_start(settings, profile.load_settings() if profile else {}, flags)
    if profile and (live.changes or not settings.profile):
        log.info("using profile '%s'%s", profile.name, f", which sets {', '.join(live.changes)}" * bool(live.changes))
    return profile, live


def _remembers(started: Settings) -> bool:
    """Only a daemon with a page returns to a profile by itself: there its user sees that, and can leave it."""
    return started.profile is None and started.preview.address is not None


class Setup:
    """Hold `lock` to call anything but `start` and `close`. A method that raises `BadInput` has changed nothing."""

    def __init__(self, loop: TrackingLoop, live: LiveSettings, profile: Profile | None) -> None:
        self.live, self.profile = live, profile
        self.calibration = profile.load() if profile else None
        self.lock = threading.Lock()
        self._loop = loop
        self._send_as(live.current)

    @property
    def profile_returns(self) -> bool:
        """Whether the command that started the daemon would start it with the present profile."""
        started, profile = self.live.started, self.profile
        return _remembers(started) or bool(
            started.profile and profile and Profile(started.profile).path == profile.path
        )

    def start(self, tracker: Tracker) -> None:
        with self.lock:
            tracker.calibration = self.calibration
            self._loop.start(tracker)

    def close(self) -> None:
        if self._loop.senders is not None:
            self._loop.senders.close()

    def change(self, table: Table) -> None:
        """Take settings with the config file's names and nesting. A `profile` is switched to before the rest."""
        patch = checked(table)
        if self._loop.state == "hung" and patch.keys() != {"paused"}:
            raise FacewireError(NOT_RESPONDING)
        if self.live.started.curve and patch.keys() & SENDING_KEYS:  # the control socket asks for no key
            raise BadInput("under [curve], only the config file says where faces are sent; set it there, and restart")
        if "profile" in patch:
            name = patch.pop("profile")
            self._switch(None if name is None else Profile(name), patch)
            return
        self._enforce(self.live.patched(patch))
        if self.profile:
            self.profile.store_settings(self.live.kept)

    def calibrate_as(self, calibration: Calibration | None) -> None:
        self._hand_over(calibration)
        self.calibration = calibration
        if self.profile:
            self.profile.store(calibration)

    def restore_calibration(self) -> None:
        """Undo whatever the tracker was told without `calibrate_as`."""
        self._hand_over(self.calibration)

    def create_profile(self, name: str) -> None:
        """Go on under a new profile, which starts with the present calibration and changes."""
        self._save_as(self._unused(name), merged(self.live.kept, self.live.changes))

    def rename_profile(self, name: str) -> None:
        if (old := self.profile) is None:
            raise BadInput("there is no profile to rename; create one")
        new = Profile(name) if Profile(name).path == old.path else self._unused(name)
        self._save_as(new, self.live.kept)
        if new.path != old.path:
            old.delete()

    def _unused(self, name: str) -> Profile:
        if (profile := Profile(name)).exists():
            raise BadInput(f"there is a profile called {name!r} already; choose another name")
        return profile

    def _save_as(self, profile: Profile, kept: Table) -> None:
        profile.store(self.calibration)
        profile.store_settings(kept)
        self.live = LiveSettings(self.live.started, self.live.current, self.live.changes, kept)
        self._choose(profile)

    def _switch(self, profile: Profile | None, patch: Table) -> None:
        calibration, kept = (profile.load(), profile.load_settings()) if profile else (None, {})
        self._enforce(self.live.with_profile(kept).patched(patch))
        self.calibration, self.profile = calibration, profile
        if self._loop.tracker:
            self._hand_over(calibration)
        if profile:
            profile.store_settings(self.live.kept)
        self._choose(profile)

    def _choose(self, profile: Profile | None) -> None:
        self.profile = profile
        if _remembers(self.live.started):
            remember_choice(profile)

    def _hand_over(self, calibration: Calibration | None) -> None:
        with self._loop.holding_tracker() as tracker:
            if calibration is None:
                tracker.reset_calibration()
            else:
                tracker.calibration = calibration

    def _enforce(self, live: LiveSettings) -> None:
        old, new, loop = self.live.current, live.current, self._loop

        def differ(keys: tuple[str, ...]) -> bool:
            return any(str(getattr(old, key)) != str(getattr(new, key)) for key in keys)  # a camera is 0 or "0"

        if differ(SENDING_KEYS):  # first, as only this can fail
            self._send_as(new)
        if differ(SOURCE_KEYS):
            loop.source.paused |= new.paused
            loop.source.switch(new)
        loop.source.paused = new.paused
        self.live, loop.settings = live, new

    def _send_as(self, settings: Settings) -> None:
        if self._loop.senders is not None:
            self._loop.senders.retarget(settings.send, settings.outputs)
        elif settings.send:
            self._loop.senders = Senders(settings.send, settings.outputs)
