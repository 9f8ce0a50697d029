"""Making the daemon's tracker without ever compiling in the daemon's own process.

The compiler leaves over 200 MB behind it, which a service would carry until its next restart.
"""

import logging
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from tracker.config.settings import Settings
from tracker.config.tracking import make_tracker
from tracker.service.compiling import start_compiler

if TYPE_CHECKING:
    from tracker.pipeline import Tracker

log = logging.getLogger(__name__)


class _NotCached(Exception):
    pass


class TrackerLoader:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._lock = threading.Lock()
        self._cancelled = False
        self._compiler: subprocess.Popen | None = None

    def load(self, on_compiling: Callable[[], object] = lambda: None) -> Tracker | None:
        """Return None if cancelled."""
        from numba.core import event

        from tracker.kernels.compiled import cache_folder

        class Refusal(event.Listener):
            def on_start(self, _: Any) -> None:
                raise _NotCached

            def on_end(self, _: Any) -> None:
                pass

        with suppress(_NotCached), event.install_listener("numba:compile", Refusal()):
            return make_tracker(self._settings, tuned=False)
        on_compiling()
        if cache_folder() and not getattr(sys, "frozen", False):  # a frozen program has no interpreter to start
            self._compile_elsewhere()
        # This compiles whatever the other process could not store.
        return None if self._cancelled else make_tracker(self._settings, tuned=False)

    def cancel(self) -> None:
        """End the compiler's process, from any thread."""
        with self._lock:
            self._cancelled = True
            if self._compiler:
                self._compiler.kill()

    def _compile_elsewhere(self) -> None:
        with self._lock:
            if self._cancelled:
                return
            self._compiler = start_compiler("all", self._settings.model or "", *self._settings.extras)
        with self._compiler as compiler:
            if (status := compiler.wait()) and not self._cancelled:
                log.warning("the compiler's process ended with status %d; compiling in the daemon instead", status)
