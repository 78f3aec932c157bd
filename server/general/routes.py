"""The routes for other tools. They take any key or none, since they touch no personal data."""

import datetime
import time

from fastapi import APIRouter, Request, Response
from pydantic import Field, JsonValue, field_validator

from realstop_server.general.catalogue import MODELS, NoGeneralJudge, chosen_model
from realstop_server.general.host import GeneralHost
from realstop_server.general.questions import Inquiry
from realstop_server.general.treeship import TreeshipRequest, treeship_response
from realstop_server.general.wire import SystemOneRoute, json_response, read_packed_body


class SystemOneRequest(Inquiry):
    model: str = Field(min_length=1)  # any name is answered by the one model
    assets: JsonValue = None

    @field_validator("assets")
    @classmethod
    def _has_no_images(cls, assets: JsonValue) -> JsonValue:
        if assets:
            raise ValueError("this judge reads text only")
        return assets


def general_router(host: GeneralHost) -> APIRouter:
    router = APIRouter(prefix="/v1", route_class=SystemOneRoute)

    @router.post("/systemone")
    async def system_one(request: Request) -> Response:
        reply = await host.ask(await read_packed_body(request, SystemOneRequest), request)
        return json_response(reply.to_wire())

    @router.get("/models")
    async def models() -> Response:
        host.follow_choice()  # `setup` asks, so that the first question does not wait for the load
        try:
            chosen = chosen_model()
        except NoGeneralJudge:
            return json_response({"models": []})
        listing = {
            "name": chosen.name,
            "description": MODELS.get(chosen.name, "The owner's own model"),
            "release_date": datetime.date.fromtimestamp(chosen.installed_at).isoformat(),
        }
        return json_response({"models": [listing]})

    @router.post("/treeship")
    async def treeship(request: Request) -> Response:
        started = time.monotonic()
        reply = await host.ask((await read_packed_body(request, TreeshipRequest)).inquiry(), request)
        return json_response(treeship_response(reply, time.monotonic() - started))

    return router
