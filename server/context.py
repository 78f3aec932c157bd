"""What routes depend on: the running server's parts, the owner's token, and a validated body."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, HTTPException, Request

from realstop.rows import Shape, parse_json
from realstop.server_record import RECORD_FILE, ServerRecord
from realstop_server.scoring import PackJudge
from realstop_server.worker import Worker


@dataclass(frozen=True)
class Context:
    judge: PackJudge  # score only inside `worker.run`
    worker: Worker
    record: ServerRecord
    shut_down: Callable[[], None]


async def _context(request: Request) -> Context:
    context: Context = request.app.state.context
    return context


Served = Annotated[Context, Depends(_context)]


def bearer(request: Request) -> str:
    # Never a cookie: a browser would send that along for other sites, and to other ports.
    scheme, _, secret = request.headers.get("authorization", "").partition(" ")
    return secret if scheme.lower() == "bearer" else ""


def bears(request: Request, *accepted: str) -> bool:
    return any(secrets.compare_digest(bearer(request).encode(), secret.encode()) for secret in accepted)


async def require_token(request: Request, served: Served) -> None:
    """Use as `dependencies=[Depends(require_token)]` on whatever reads or changes personal data."""
    if not bears(request, served.record.token):
        raise HTTPException(
            401,
            f"this needs `Authorization: Bearer TOKEN`, with the token in RealStop's {RECORD_FILE}",
            {"WWW-Authenticate": "Bearer"},
        )


async def read_body(request: Request, shape: type[Shape]) -> Shape:
    """The body as JSON, whatever its Content-Type. A fault is answered with 422 and its field."""
    return parse_json(await request.body(), shape)
