"""The HTTP app: routers behind the guards, and how expected failures are answered."""

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from realstop.errors import JudgeUnavailable, RealStopError
from realstop.rows import BadJson
from realstop.text import well_formed
from realstop_server.context import Context
from realstop_server.formats.decisiontune import InputTooLong
from realstop_server.guards import Guards
from realstop_server.routes import control, published, stops
from realstop_server.ui.access import Access
from realstop_server.ui.routes import dashboard_router

SHUTDOWN_SECONDS = 3
ROUTERS = (
    control.router,
    published.router,
    stops.router,
)


def create_app(context: Context) -> FastAPI:
    app = guarded_app()
    app.state.context = context
    for router in (*ROUTERS, dashboard_router(Access(context.record.token), context.judge)):
        app.include_router(router)
    return app


def guarded_app() -> FastAPI:
    app = FastAPI(
        openapi_url=None,  # its pages load scripts from outside
        # Otherwise OTEL_* variables in the owner's shell could send requests and errors to a collector.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.add_middleware(Guards)
    app.exception_handler(RealStopError)(_expected_failure)
    app.exception_handler(RequestValidationError)(_invalid_request)
    return app


def quiet_server(app: FastAPI) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        lifespan="off",
        ws="none",
        log_level="error",
        access_log=False,  # a query may hold a turn's text
        proxy_headers=False,
        timeout_graceful_shutdown=SHUTDOWN_SECONDS,
    )
    return uvicorn.Server(config)


async def _expected_failure(request: Request, error: RealStopError) -> JSONResponse:
    message = well_formed(str(error))
    if isinstance(error, BadJson):
        return JSONResponse({"detail": [_fault(("body", *error.location), message, error.kind)]}, 422)
    status = 413 if isinstance(error, InputTooLong) else 503 if isinstance(error, JudgeUnavailable) else 422
    return JSONResponse({"detail": message}, status)


async def _invalid_request(request: Request, error: RequestValidationError) -> JSONResponse:
    """FastAPI's own answer repeats the input, and fails when that holds NaN or half an emoji."""
    faults = [_fault(fault["loc"], fault["msg"], fault["type"]) for fault in error.errors()[:10]]
    return JSONResponse({"detail": faults}, 422)


def _fault(location: tuple[str | int, ...], message: str, kind: str) -> dict[str, object]:
    parts = [well_formed(part[:80]) if isinstance(part, str) else part for part in location]
    return {"loc": parts, "msg": well_formed(message), "type": kind}
