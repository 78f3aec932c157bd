"""What every request passes before it reaches a route, and the last stop of an unexpected error."""

import asyncio
import logging
import re
import traceback

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY_BYTES = 2 << 20
BODY_SECONDS = 10
# Any port, so that a forwarded one works: a page that rebinds its own name to loopback still has that name.
LOOPBACK_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?", re.IGNORECASE)

log = logging.getLogger(__name__)


class Guards:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            request = Request(scope, receive)
            _check_sender(request.headers)
            await self._app(scope, _replay(await _capped_body(request), receive), send)
        except ClientDisconnect:
            return
        except HTTPException as error:
            await JSONResponse({"detail": error.detail}, error.status_code)(scope, receive, send)
        except Exception as error:
            # An error's message may quote the turn, so only its type and place are logged.
            place = traceback.extract_tb(error.__traceback__)[-1]
            fault = f"{type(error).__name__} at {place.filename}:{place.lineno}"
            log.error("A request failed: %s", fault)
            detail = f"a fault in RealStop ({type(error).__name__}); the server's log says where"
            await JSONResponse({"detail": detail}, 500)(scope, receive, send)


def _check_sender(headers: Headers) -> None:
    host = headers.get("host", "")
    if not LOOPBACK_HOST.fullmatch(host):
        raise HTTPException(403, "the Host header must be 127.0.0.1 or localhost")
    if any(origin.lower() != f"http://{host}".lower() for origin in headers.getlist("origin")):
        raise HTTPException(403, "the Origin header names another site, and only this server's page may call")


async def _capped_body(request: Request) -> bytes:
    too_large = f"the body is over the limit of {MAX_BODY_BYTES >> 20} MB"
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise HTTPException(413, too_large)
    body = bytearray()
    try:
        async with asyncio.timeout(BODY_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > MAX_BODY_BYTES:
                    raise HTTPException(413, too_large)
    except TimeoutError:
        raise HTTPException(408, f"the body did not arrive within {BODY_SECONDS} s") from None
    return bytes(body)


def _replay(body: bytes, receive: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replayed() -> Message:
        return unread.pop() if unread else await receive()

    return replayed
