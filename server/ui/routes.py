"""The dashboard's routes. The page itself holds no data, so only those under /ui/api need a token."""

import asyncio
import sqlite3
from collections.abc import Callable
from importlib.resources import files
from typing import Any, Literal

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from starlette.requests import ClientDisconnect

from realstop.receipts.read import MAX_ID, MAX_SEARCH, Filter, open_receipts, require_receipt
from realstop.receipts.record import mark
from realstop.settings import load_settings
from realstop_server.context import read_body
from realstop_server.scoring import PackJudge
from realstop_server.ui import views
from realstop_server.ui.access import Access
from realstop_server.ui.thresholds import current_thresholds

STATIC_FILES = {
    "index.html": "text/html",
    "style.css": "text/css",
    "icon.svg": "image/svg+xml",
    **dict.fromkeys(("main.js", "api.js", "dom.js", "charts.js", "stops.js"), "text/javascript"),
}
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Choice(BaseModel, strict=True, extra="forbid", allow_inf_nan=False):
    """It comes in a body, since a search is turn text and a URL may be logged."""

    decision: Literal["block", "allow"] | None = None
    project: str | None = Field(None, max_length=4096)
    mark: Literal["right", "wrong", "any"] | None = None
    since: float | None = None
    search: str | None = Field(None, max_length=MAX_SEARCH)
    before: int = Field(MAX_ID, ge=1, le=MAX_ID)

    @property
    def filter(self) -> Filter:
        return Filter(**self.model_dump(exclude={"before"}))


class Marking(BaseModel, strict=True, extra="forbid"):
    mark: Literal["right", "wrong"] | None


def dashboard_router(access: Access, served: PackJudge | None) -> APIRouter:
    """`served` is None where the dashboard runs without a model."""
    router = APIRouter(prefix="/ui")
    reader = _OneAtATime()
    private = [Depends(access.require_page_or_owner)]

    @router.post("/api/tickets", dependencies=[Depends(access.require_owner)])
    async def new_ticket() -> Response:
        return JSONResponse({"ticket": access.new_ticket()}, headers=HEADERS)

    @router.post("/api/key")
    async def trade_ticket(request: Request) -> Response:
        return JSONResponse({"key": access.trade_ticket(request)}, headers=HEADERS)

    @router.post("/api/overview", dependencies=private)
    async def overview(request: Request) -> Response:
        choice = await read_body(request, Choice)

        def view(database: sqlite3.Connection) -> dict[str, Any]:
            settings = load_settings()
            return views.overview(database, choice.filter) | {
                "settings": {
                    name: getattr(settings, name) for name in ("judge", "strength", "mode", "paused")
                },
                "thresholds": current_thresholds(settings, served),
            }

        return await reader.answer(request, view)

    @router.post("/api/stops", dependencies=private)
    async def stops(request: Request) -> Response:
        choice = await read_body(request, Choice)
        return await reader.answer(
            request, lambda database: views.page_of_stops(database, choice.filter, choice.before)
        )

    @router.get("/api/stops/{receipt_id}", dependencies=private)
    async def stop(receipt_id: int, request: Request) -> Response:
        return await reader.answer(
            request, lambda database: views.whole_stop(require_receipt(database, receipt_id))
        )

    @router.put("/api/stops/{receipt_id}/mark", dependencies=private)
    async def put_mark(receipt_id: int, request: Request) -> Response:
        marking = await read_body(request, Marking)

        def view(database: sqlite3.Connection) -> dict[str, Any]:
            mark(database, require_receipt(database, receipt_id).id, marking.mark)
            return marking.model_dump()

        return await reader.answer(request, view)

    @router.get("/")
    async def page() -> Response:
        return await static_file("index.html")

    @router.get("/{name}")
    async def static_file(name: str) -> Response:
        if name not in STATIC_FILES:
            raise HTTPException(404, "the dashboard has no such file")
        content = (files("realstop_server.ui") / "static" / name).read_bytes()
        return Response(content, headers=HEADERS, media_type=STATIC_FILES[name])

    return router


class _OneAtATime:
    """Readers in one process share a file lock, so two that overlapped could keep a hook from writing."""

    def __init__(self) -> None:
        self._turn = asyncio.Lock()

    async def answer(self, request: Request, view: Callable[[sqlite3.Connection], Any]) -> Response:
        def run() -> Any:
            with open_receipts() as database:
                return view(database)

        async with self._turn:
            if request.method == "POST" and await request.is_disconnected():
                raise ClientDisconnect  # a search that the owner has typed past
            try:
                return JSONResponse(await run_in_threadpool(run), headers=HEADERS)
            except sqlite3.Error as error:
                raise HTTPException(503, f"the database cannot be used: {error}") from error
