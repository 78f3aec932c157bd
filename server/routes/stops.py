"""The route of the hook and the commands: a row in, and a score with its own pack's thresholds out."""

from fastapi import APIRouter, Depends, HTTPException, Request
from pydantic import BaseModel

from realstop import __version__
from realstop.rows import Turn
from realstop.server_record import version_clash
from realstop.text import one_line
from realstop_server.context import Served, read_body, require_token

router = APIRouter(dependencies=[Depends(require_token)])


class Versioned(BaseModel, strict=True):
    version: str


class JudgeRequest(BaseModel, strict=True):
    row: Turn
    phrase_hit: bool = False


@router.post("/judge")
async def judge(request: Request, served: Served) -> dict[str, object]:
    # The version comes first, since another version's row may not read as ours.
    if (version := (await read_body(request, Versioned)).version) != __version__:
        raise HTTPException(409, version_clash(one_line(version, 40), __version__))
    body = await read_body(request, JudgeRequest)
    stop = body.row.stop.bounded()
    score = await served.worker.run(lambda: served.judge.score(stop, body.phrase_hit), request)
    return {"score": score._asdict() if score else None}
