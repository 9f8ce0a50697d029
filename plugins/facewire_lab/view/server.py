"""The view page's two requests: what can be moved, and the face for given values."""

import base64
from pathlib import Path

import cv2
import msgspec
from aiohttp import web

from facewire_lab.view.synthesis import SIDE, Synthesiser
from tracker.preview.web import private_app


def make_app(synthesiser: Synthesiser) -> web.Application:
    async def describe(request: web.Request) -> web.Response:
        return _json({"name": synthesiser.name, "side": SIDE, "groups": synthesiser.groups, "lines": synthesiser.lines})

    async def draw(request: web.Request) -> web.Response:
        try:
            picture, points = synthesiser.draw(msgspec.json.decode(await request.read(), type=dict[str, list[float]]))
        except (msgspec.DecodeError, ValueError) as error:
            raise web.HTTPBadRequest(text=str(error)) from None
        encoded = None if picture is None else base64.b64encode(cv2.imencode(".png", picture)[1].tobytes()).decode()
        return _json({"picture": encoded and f"data:image/png;base64,{encoded}", "points": points.tolist()})

    app = private_app(Path(__file__).parent / "page")
    app.router.add_get("/model", describe)
    app.router.add_post("/face", draw)
    return app


def _json(value: object) -> web.Response:
    return web.Response(body=msgspec.json.encode(value), content_type="application/json")
