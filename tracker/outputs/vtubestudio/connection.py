"""Staying connected to VTube Studio, from a thread of its own, and giving it the newest motion whenever it is ready."""

import asyncio
import logging
import threading
from contextlib import suppress
from typing import Any

import aiohttp
import msgspec

from tracker.net.address import Address
from tracker.outputs.motion import Motion
from tracker.outputs.sender import Sender
from tracker.outputs.vtubestudio.parameters import CUSTOM, parameters
from tracker.outputs.vtubestudio.tokens import Token

RETRY_SECONDS = 1.0
ANSWER_SECONDS = 10.0  # loading a model holds its answers up

_PLUGIN = {"pluginName": "Facewire", "pluginDeveloper": "Facewire"}
_DENIED, _PARAMETER_TAKEN = 50, 454  # its error ids
_PARTING_SECONDS = 0.1

log = logging.getLogger(__name__)


class _Parameter(msgspec.Struct):
    name: str


class _Data(msgspec.Struct, rename="camel"):
    """The fields that we read, of all kinds of answer."""

    error_id: int | None = msgspec.field(name="errorID", default=None)
    message: str = ""
    authentication_token: str = ""
    authenticated: bool = False
    default_parameters: list[_Parameter] = msgspec.field(default_factory=list)


class _Answer(msgspec.Struct):
    data: _Data


class _Refused(Exception):
    """Holds VTube Studio's reason."""


class _Denied(Exception):
    """The user said no."""


class VTubeStudio(Sender):
    def __init__(self, protocol: str, address: Address) -> None:
        super().__init__(protocol, address)
        self._token = Token(address)
        self._motion: Motion | None = None
        self._ready = False
        self._news, self._closing = asyncio.Event(), asyncio.Event()
        self._loop = asyncio.SelectorEventLoop()  # Windows' own kind would take over the wake-up on Ctrl-C
        threading.Thread(target=self._run, name="vtubestudio", daemon=True).start()

    def send(self, motion: Motion) -> None:
        if self._ready:
            self._motion = motion
            self._loop.call_soon_threadsafe(self._news.set)

    def close(self) -> None:
        self._ready = False
        self._loop.call_soon_threadsafe(self._closing.set)

    def _run(self) -> None:
        async def until_closed() -> None:
            connecting = asyncio.create_task(self._keep_connecting())
            await self._closing.wait()
            await asyncio.wait([connecting], timeout=_PARTING_SECONDS)  # for the last motion

        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(until_closed())

    async def _keep_connecting(self) -> None:
        timeout = aiohttp.ClientTimeout(total=ANSWER_SECONDS)
        async with aiohttp.ClientSession(timeout=timeout) as session:
            while True:
                try:
                    async with session.ws_connect(f"ws://{self.address}/") as socket:
                        await self._log_in(socket)
                        await self._feed(socket, await self._create_parameters(socket))
                except _Denied:  # asking again would bring the question up without end
                    self._complain("Facewire was not allowed in; to be asked again, add the program anew or restart")
                    return
                except _Refused as refusal:
                    self._complain(f"it refused: {refusal}")
                except OSError, aiohttp.ClientError, msgspec.DecodeError:
                    self._complain("it does not answer; start it, and turn on its plugin API")
                finally:
                    self._ready = False
                await asyncio.sleep(RETRY_SECONDS)

    async def _log_in(self, socket: aiohttp.ClientWebSocketResponse) -> None:
        async def admitted() -> bool:
            proof = _PLUGIN | {"authenticationToken": self._token.value}
            return (await _ask(socket, "Authentication", proof, _DENIED)).authenticated

        if self._token.value and await admitted():
            return
        self._complain("it is asking you to allow Facewire; answer in its window")
        answer = await _ask(socket, "AuthenticationToken", _PLUGIN, _DENIED, seconds=None)
        if answer.error_id == _DENIED:
            raise _Denied
        self._token.keep(answer.authentication_token)
        if not await admitted():
            raise _Denied

    async def _create_parameters(self, socket: aiohttp.ClientWebSocketResponse) -> set[str]:
        """Return the names that it takes. One that it lacks, as an older release may, would spoil a whole frame."""
        names = {each.name for each in (await _ask(socket, "InputParameterList", {})).default_parameters}
        for weight, name in CUSTOM.items():
            form = {"explanation": f"ARKit's {weight}", "min": 0, "max": 1, "defaultValue": 0}
            with suppress(_Refused):  # the standard parameters still work when it has no room for more
                await _ask(socket, "ParameterCreation", {"parameterName": name, **form})
                names.add(name)
        return names

    async def _feed(self, socket: aiohttp.ClientWebSocketResponse, names: set[str]) -> None:
        log.info("VTube Studio at %s is connected", self.address)
        self._motion, self.trouble, self._ready = None, None, True
        while await self._news.wait():
            self._news.clear()
            if motion := self._motion:
                values = [{"id": name, "value": value} for name, value in parameters(motion).items() if name in names]
                frame = {"faceFound": motion.tracked, "mode": "set", "parameterValues": values}
                if (await _ask(socket, "InjectParameterData", frame, _PARAMETER_TAKEN)).error_id:
                    self._complain("another of its plugins drives the face; stop that one")
                else:
                    self._count_packet()

    def _complain(self, trouble: str) -> None:
        if trouble != self.trouble:
            log.warning("VTube Studio at %s: %s", self.address, trouble)
        self.trouble = trouble


async def _ask(
    socket: aiohttp.ClientWebSocketResponse,
    kind: str,
    data: dict[str, Any],
    expected_error: int | None = None,
    seconds: float | None = ANSWER_SECONDS,
) -> _Data:
    request = {"apiName": "VTubeStudioPublicAPI", "apiVersion": "1.0", "requestID": kind, "data": data}
    async with asyncio.timeout(seconds):
        await socket.send_str(msgspec.json.encode(request | {"messageType": f"{kind}Request"}).decode())
        message = await socket.receive()
    if message.type is not aiohttp.WSMsgType.TEXT:
        raise ConnectionResetError
    answer = msgspec.json.decode(message.data, type=_Answer).data
    if answer.error_id not in (None, expected_error):
        raise _Refused(" ".join(answer.message.split())[:200])
    return answer
