"""What the preview's page asks of the daemon, without a browser to disturb the timing."""

import asyncio
import threading
from contextlib import suppress

import aiohttp

_STATUS_SECONDS = 0.5


class Page:
    """Watches until the daemon ends."""

    def __init__(self, port: int) -> None:
        self.pictures, self._url = 0, f"http://127.0.0.1:{port}"
        threading.Thread(target=asyncio.run, args=(self._watch(),), daemon=True).start()

    async def _watch(self) -> None:
        with suppress(aiohttp.ClientError):
            async with aiohttp.ClientSession(headers={"Origin": self._url}) as session:
                await asyncio.gather(self._take_pictures(session), self._ask_status(session))

    async def _take_pictures(self, session: aiohttp.ClientSession) -> None:
        async with session.ws_connect(f"{self._url}/picture") as socket:
            async for message in socket:
                if message.type is aiohttp.WSMsgType.BINARY:
                    self.pictures += bool(message.data)
                    await socket.send_str("drawn")

    async def _ask_status(self, session: aiohttp.ClientSession) -> None:
        while True:
            async with session.post(f"{self._url}/control", json={"command": "status"}) as reply:
                await reply.read()
            await asyncio.sleep(_STATUS_SECONDS)
