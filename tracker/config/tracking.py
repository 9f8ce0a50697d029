"""Building the tracker that the settings describe."""

from typing import TYPE_CHECKING, Any

from tracker.config.settings import Settings
from tracker.tuning import Tuning

if TYPE_CHECKING:
    from tracker.pipeline import Tracker
    from tracker.results import Result


def make_tracker(settings: Settings, *, tuned: bool = True) -> Tracker:
    """Without `tuned`, the caller applies the gains and responses itself, with a `Tuning`."""
    from tracker.pipeline import Tracker  # loads the compiler

    arguments = settings.max_faces, settings.smoothing, settings.mirror, settings.model
    options: dict[str, Any] = {"fov": settings.fov, "extras": settings.extras}
    options["time_lapse"] = True  # our own sources give true seconds
    if not (tuned and (tuning := Tuning.of(settings))):
        return Tracker(*arguments, **options)
    tune = tuning.apply

    class TunedTracker(Tracker):
        def process(self, *arguments: Any, **named: Any) -> Result:
            return tune(super().process(*arguments, **named))

        def process_picture(self, *arguments: Any, **named: Any) -> Result:
            return tune(super().process_picture(*arguments, **named))

    return TunedTracker(*arguments, **options)
