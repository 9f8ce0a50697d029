"""The marking page's web interface. Requests are served one at a time, so that saves cannot interleave."""

from pathlib import Path
from typing import Annotated

import cv2
import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from facewire_lab.mark.album import Album, Conflict
from facewire_train.annotations import MAX_COORDINATE
from facewire_train.correspondence.folders import label
from tracker.capture.pictures import read_picture
from tracker.errors import FacewireError
from tracker.preview.web import private_app

MAX_POINTS = 10_000

_Coordinate = Annotated[float, msgspec.Meta(gt=-MAX_COORDINATE / 2, lt=MAX_COORDINATE / 2)]


class _Edit(msgspec.Struct):
    points: Annotated[list[tuple[_Coordinate, _Coordinate] | None], msgspec.Meta(min_length=1, max_length=MAX_POINTS)]
    revision: str


def make_app(album: Album) -> web.Application:
    def picture_of(request: web.Request) -> Path:
        if request.match_info["id"] not in album.pictures:
            raise web.HTTPNotFound(text="this picture is not in the folder that is being served")
        return album.pictures[request.match_info["id"]]

    async def list_entries(request: web.Request) -> web.Response:
        return _json({"folder": label(album.folder), "pictures": album.entries()})

    async def get_picture(request: web.Request) -> web.Response:
        # Decoded here, so that the page shows the very pixels that training reads, whatever the format and its tags.
        _, encoded = cv2.imencode(".jpg", read_picture(picture_of(request), colour=True))
        return web.Response(body=encoded.tobytes(), content_type="image/jpeg")

    async def get_marks(request: web.Request) -> web.Response:
        return _json(album.read(picture_of(request)))

    async def put_marks(request: web.Request) -> web.Response:
        edit = msgspec.json.decode(await request.read(), type=_Edit)
        return _json({"revision": album.save(picture_of(request), edit.points, edit.revision)})

    app = private_app(Path(__file__).parent / "page")
    app.middlewares.append(_explain)
    app.router.add_get("/pictures", list_entries)
    app.router.add_get("/pictures/{id}", get_picture)
    app.router.add_get("/marks/{id}", get_marks)
    app.router.add_put("/marks/{id}", put_marks)
    return app


@web.middleware
async def _explain(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except Conflict:
        raise web.HTTPConflict(text="the file has changed since this page read it") from None
    except (FacewireError, msgspec.DecodeError) as error:
        raise web.HTTPBadRequest(text=str(error).encode(errors="backslashreplace").decode()) from None
    except OSError as error:
        raise web.HTTPInternalServerError(text=f"{error.strerror}; check the folder and the free space") from None


def _json(value: object) -> web.Response:
    return web.Response(body=msgspec.json.encode(value), content_type="application/json")
