"""The commands that the control socket and the page share."""

from contextlib import suppress
from typing import Any

import msgspec

from tracker.config.profiles import profile_names
from tracker.errors import BadInput, FacewireError
from tracker.net.commands import COMMANDS, MAX_COMMAND_BYTES
from tracker.service.calibrating import Calibrator
from tracker.service.cameras import camera_choices
from tracker.service.loop import TrackingLoop
from tracker.service.setup import Setup
from tracker.text import printable

Reply = dict[str, Any]

_USAGE = f"send one msgpack map whose 'command' is one of {', '.join(COMMANDS)}"


class Request(msgspec.Struct, forbid_unknown_fields=True):
    command: str
    value: bool | None = None  # for `mirror` and `record`, which otherwise toggle
    settings: dict[str, Any] | None = None  # for `set`
    face: int | None = None  # for `primary`
    name: str | None = None  # for `create` and `rename`


class Controller:
    """Safe to call from any thread. Every request gets a reply."""

    def __init__(self, loop: TrackingLoop, setup: Setup, endpoint: str) -> None:
        self._loop, self._setup, self._endpoint = loop, setup, endpoint
        self._calibrator = Calibrator(loop, setup)

    def answer_bytes(self, parts: list[bytes]) -> bytes:
        try:
            if len(parts) != 1 or len(parts[0]) > MAX_COMMAND_BYTES:
                raise ValueError(f"{len(parts)} frames" if len(parts) != 1 else f"over {MAX_COMMAND_BYTES} bytes")
            request = msgspec.msgpack.decode(parts[0], type=Request)
        except (msgspec.DecodeError, ValueError, TypeError, RecursionError) as error:
            return msgspec.msgpack.encode(_bad_request(error))
        return msgspec.msgpack.encode(self._answer(request))

    def answer(self, request: dict[str, Any]) -> Reply:
        try:
            return self._answer(msgspec.convert(request, Request))
        except msgspec.ValidationError as error:
            return _bad_request(error)

    @property
    def needs_ticks(self) -> bool:
        return self._calibrator.guiding

    def tick(self) -> None:
        """Call several times a second while it `needs_ticks`."""
        if self._calibrator.guiding:
            with self._setup.lock, suppress(FacewireError):  # a hung tracker shows in the state
                self._calibrator.advance_guide()

    def status(self) -> Reply:
        loop, setup = self._loop, self._setup
        feed, counts, last, live = loop.source.feed, loop.source.counts, loop.last, setup.live
        delivering = feed.interval_s > 0 and not (feed.trouble or loop.source.paused)
        return {
            "state": loop.state,
            "waiting_for": None if last else loop.waiting_for,
            "run": loop.run_id,
            "source": printable(feed.name),
            "trouble": feed.trouble and printable(feed.trouble),
            "publish": printable(self._endpoint),
            "size": list(last.size) if last else [0, 0],
            "faces": len(last.faces) if last else 0,
            "model": loop.tracker and loop.tracker.model_name,
            "mirrored": live.current.mirror,
            "paused": loop.source.paused,
            **self._calibrator.report(),
            "profile": setup.profile and setup.profile.name,
            "profile_returns": setup.profile_returns,
            "capture_rate": 1 / feed.interval_s if delivering else 0.0,
            "track_seconds": loop.track_seconds,
            "frames": {"captured": counts.captured, "tracked": loop.tracked, "dropped": counts.dropped},
            "reconnects": counts.reconnects,
            "sending": loop.senders.report() if loop.senders else [],
            "recording": loop.recorder and loop.recorder.report(),
            "settings": live.public(),
            "changed": list(live.changes),
        }

    def _answer(self, request: Request) -> Reply:
        command = request.command.strip().lower()
        try:
            if command == "choices":
                return {"ok": True, "cameras": camera_choices(), "profiles": list(map(printable, profile_names()))}
            if command != "status":
                with self._setup.lock:
                    self._obey(command, request)
        except FacewireError as error:
            return {"error": printable(str(error))}
        return {"ok": True, **self.status()}

    def _obey(self, command: str, request: Request) -> None:
        setup, calibrator = self._setup, self._calibrator
        match command, request:
            case "set", Request(settings=dict(settings)):
                profile = setup.profile
                try:
                    setup.change(settings)
                finally:
                    if setup.profile is not profile:
                        calibrator.forget()
            case "mirror", _:
                setup.change({"mirror": not setup.live.current.mirror if request.value is None else request.value})
            case "pause" | "resume", _:
                setup.change({"paused": command == "pause"})
            case "record", _:
                is_running = bool(self._loop.recorder and self._loop.recorder.is_running)
                if not is_running if request.value is None else request.value:
                    self._loop.record()
                else:
                    self._loop.stop_recording()
            case "calibrate", _:
                calibrator.calibrate()
            case "reset", _:
                calibrator.reset()
            case "guide", _:
                calibrator.start_guide()
            case "cancel", _:
                calibrator.cancel()
            case "undo", _:
                calibrator.undo()
            case "primary", Request(face=int(face)):
                with self._loop.holding_tracker() as tracker:
                    tracker.make_primary(face)
            case "create", Request(name=str(name)):
                setup.create_profile(name)
            case "rename", Request(name=str(name)):
                setup.rename_profile(name)
            case _ if needed := {"set": "settings", "primary": "face", "create": "name", "rename": "name"}.get(command):
                raise BadInput(f"{command} needs '{needed}'; add that key to the request")
            case _:
                raise BadInput(f"unknown command {command[:40]!r}; {_USAGE}")


def _bad_request(error: Exception) -> Reply:
    return {"error": printable(f"bad request ({str(error)[:100]}); {_USAGE}")}
