"""Proving that this is the owner's server, and stopping it. Every version keeps these two as they are."""

import os

from fastapi import APIRouter, Depends

from realstop import __version__
from realstop.server_link import ServerInfo
from realstop_server.context import Context, Served, require_token

router = APIRouter()


def describe(context: Context) -> ServerInfo:
    model = context.judge.model
    return ServerInfo(
        pid=os.getpid(),
        port=context.record.port,
        version=__version__,
        pack=model.name,
        digest=model.digest,
        backend=model.backend,
        precision=model.precision,
        personal=context.judge.personal_head() is not None,
    )


@router.get("/hello/{challenge}")
async def hello(challenge: str, served: Served) -> dict[str, object]:
    return {"proof": served.record.proof(challenge), **describe(served)._asdict()}


@router.post("/shutdown", dependencies=[Depends(require_token)])
async def shutdown(served: Served) -> dict[str, object]:
    served.shut_down()
    return {"ok": True}
