"""System One's transport: zstd bodies, its error shapes and the request's id."""

import io
import json
import sys
import uuid
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from fastapi import Request, Response
from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException

from realstop.errors import JudgeUnavailable, RealStopError
from realstop.rows import BadJson, Shape, parse_json
from realstop_server.formats.decisiontune import InputTooLong
from realstop_server.general.client import OVERLOADED
from realstop_server.guards import MAX_BODY_BYTES

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

REQUEST_ID = "x-typesafe-request-id"
LARGEST_WINDOW: dict[int, int] = {zstd.DecompressionParameter.window_log_max: 23}  # 8 MB, as HTTP allows


async def read_packed_body(request: Request, shape: type[Shape]) -> Shape:
    body, encoding = await request.body(), request.headers.get("content-encoding", "").strip().lower()
    if encoding not in ("", "identity", "zstd"):
        raise HTTPException(415, "the only Content-Encoding that is understood is zstd")
    if request.headers.get("content-type", "").lower().startswith("multipart/"):
        raise HTTPException(415, "this judge reads text only: send JSON, and no images")
    return parse_json(_unpacked(body) if encoding == "zstd" else body, shape)


def _unpacked(body: bytes) -> bytes:
    try:
        with zstd.ZstdFile(io.BytesIO(body), options=LARGEST_WINDOW) as file:
            unpacked = file.read(MAX_BODY_BYTES + 1)
    except (zstd.ZstdError, EOFError) as error:
        raise HTTPException(400, f"the body is not sound zstd: {error}") from None
    if len(unpacked) > MAX_BODY_BYTES:
        raise HTTPException(413, f"unpacked, the body is over the limit of {MAX_BODY_BYTES >> 20} MB")
    return unpacked


def json_response(body: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    """In ASCII, so that a name comes back unchanged even when it holds half an emoji."""
    return Response(json.dumps(body), status, headers, "application/json")


class SystemOneRoute(APIRoute):
    """Clients retry every 5xx, so a fault of the caller's, or a missing setup, is always a 4xx."""

    def get_route_handler(self) -> Callable[[Request], Any]:
        handle: Callable[[Request], Awaitable[Response]] = super().get_route_handler()

        async def with_id(request: Request) -> Response:
            try:
                response = await handle(request)
            except (RealStopError, HTTPException) as error:
                response = _refusal(error)
            response.headers[REQUEST_ID] = f"req_{uuid.uuid4().hex}"
            return response

        return with_id


def _refusal(error: RealStopError | HTTPException) -> Response:
    match error:
        case BadJson():
            location = [part[:80] if isinstance(part, str) else part for part in error.location]
            fault = {"loc": ["body", *location], "msg": str(error), "type": error.kind}
            return json_response({"detail": [fault]}, 422)
        case InputTooLong():
            return _error(413, "max_tokens_exceeded", str(error))
        case JudgeUnavailable():
            return _error(503, "api_error", str(error))
        case HTTPException(status_code=503):
            return _error(OVERLOADED, "overloaded_error", error.detail, error.headers)
        case HTTPException():
            return _error(error.status_code, "api_usage_error", error.detail)
    return _error(400, "api_usage_error", str(error))


def _error(status: int, kind: str, message: str, headers: Mapping[str, str] | None = None) -> Response:
    return json_response({"detail": {"error_type": kind, "message": message}}, status, headers)
