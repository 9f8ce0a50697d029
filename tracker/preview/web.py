"""A web server for private pages: on loopback, and closed to every other site that the browser has open."""

import asyncio
import base64
import hashlib
import re
import socket
import threading
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Self

from aiohttp import web
from aiohttp.typedefs import Handler
from yarl import URL

from tracker.errors import BadInput, FacewireError
from tracker.net.address import Address, is_loopback, why_not_bound

STATIC = Path(__file__).parent / "static"

_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def private_app(
    page: Path, *, shared: Mapping[str, Collection[str]] | None = None, max_body_bytes: int = 2**20
) -> web.Application:
    """Make an application that serves the folder `page` at /static/, and its index.html at /.

    It answers only its own pages and programs that are not browsers. `shared` lists, by path, other origins to admit.
    """
    admitted = {path: {_listed_origin(origin) for origin in origins} for path, origins in (shared or {}).items()}
    headers = _HEADERS | {"Content-Security-Policy": _policy((page / "index.html").read_text("utf-8"))}

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        # A site can point its own name at 127.0.0.1, and would then be the same origin as us.
        own = _origin(f"http://{request.headers.get('Host', '')}")
        if own is None or not is_loopback(own.host or ""):
            raise web.HTTPForbidden(text="This page answers only to localhost.")
        if "Origin" in request.headers:
            allowed = _origin(request.headers["Origin"]) in {own, *admitted.get(request.path, ())}
        else:
            # Browsers send no Origin for <img> and <script>. A link from elsewhere may open the page, and no more.
            allowed = request.path == "/" or request.headers.get("Sec-Fetch-Site", "none") in ("none", "same-origin")
        if not allowed:
            raise web.HTTPForbidden(text="This origin is not allowed.")
        return await handler(request)

    async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(headers)
        if request.path.endswith(".js") and response.status == 200:
            response.content_type = "text/javascript"  # the Windows registry may say text/plain, which modules refuse

    async def index(request: web.Request) -> web.FileResponse:
        return web.FileResponse(page / "index.html")

    app = web.Application(middlewares=[guard], client_max_size=max_body_bytes)
    app.on_response_prepare.append(add_headers)
    app.router.add_get("/", index)
    app.router.add_static("/static", page)
    app.router.add_static("/theme", STATIC / "theme")
    return app


class LocalServer:
    """Serves `app` from a thread of its own, from construction until `close` or the end of a `with` block."""

    def __init__(self, app: web.Application, address: Address) -> None:
        if not is_loopback(address.host):
            raise BadInput(
                f"this page shows faces, so it listens on loopback only, not on {address.host}; "
                f"use 127.0.0.1:{address.port}, and an SSH tunnel to see it from another machine"
            )
        try:
            listener = socket.create_server(address, family=socket.AF_INET6 if ":" in address.host else socket.AF_INET)
        except OSError as error:
            cause = why_not_bound(error)
            raise FacewireError(f"cannot serve the page on {address}: {cause}; choose another port") from None
        self.url = f"http://{Address(address.host, listener.getsockname()[1])}/"
        self.loop = asyncio.SelectorEventLoop()  # Windows' own kind would take over the wake-up on Ctrl-C
        self._closing = asyncio.Event()
        self._thread = threading.Thread(target=self._run, args=(app, listener), name="web", daemon=True)
        self._thread.start()

    def wait(self) -> None:
        """Block until Ctrl-C."""
        while self._thread.is_alive():
            self._thread.join(0.5)  # Windows cannot interrupt a wait without a limit

    def close(self) -> None:
        if self._thread.is_alive():
            self.loop.call_soon_threadsafe(self._closing.set)
            self._thread.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _run(self, app: web.Application, listener: socket.socket) -> None:
        async def serve() -> None:
            runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.05)
            await runner.setup()
            await web.SockSite(runner, listener).start()
            await self._closing.wait()
            await runner.cleanup()

        with listener, asyncio.Runner(loop_factory=lambda: self.loop) as runner:
            runner.run(serve())


def _policy(html: str) -> str:
    """Allow the page's own files and the scripts that are written in it, and nothing else."""
    digests = (hashlib.sha256(script.encode()).digest() for script in re.findall("(?s)<script>(.*?)</script>", html))
    scripts = "".join(f" 'sha256-{base64.b64encode(digest).decode()}'" for digest in digests)
    return f"default-src 'self'; script-src 'self'{scripts}; img-src 'self' blob: data:; frame-ancestors 'none'"


def _origin(text: str) -> URL | None:
    try:
        url = URL(text.strip())
        return URL(str(url.origin())) if url.scheme else None  # through text, which drops a default port
    except ValueError:
        return None


def _listed_origin(text: str) -> URL:
    origin = _origin(text)
    if origin is None or "*" in text:
        raise BadInput(f"{text[:80]!r} is not an origin; write it in full, such as http://localhost:5573")
    return origin
