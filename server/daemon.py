"""The server's life: take the home's lock and the port, load the pack, say where we are, and serve."""

import secrets
import signal
import socket
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import NoReturn

from realstop.files import write_atomically
from realstop.home import home_path
from realstop.server_link import ServerInfo
from realstop.server_lock import listen, sole_server
from realstop.server_record import RECORD_FILE, ServerRecord
from realstop_server.exiting import exit_at_once
from realstop_server.worker import Worker


class _Signalled(SystemExit):
    """Asked to end, as against uvicorn's exit on a failed start."""


def _raise_signalled(*_: object) -> NoReturn:
    raise _Signalled


def serve(pack: str, backend: str | None, port: int, on_ready: Callable[[ServerInfo], None]) -> NoReturn:
    """Serve until a signal or `POST /shutdown`, then exit. Clients wait while the pack loads."""
    for ending in (signal.SIGINT, signal.SIGTERM):  # uvicorn raises these again once it has shut down
        signal.signal(ending, _raise_signalled)
    with suppress(_Signalled), sole_server(), listen(port) as listener, closing(Worker("stops")) as worker:
        record_file = Path(home_path(RECORD_FILE))
        record_file.unlink(missing_ok=True)
        try:
            _run(pack, backend, listener, worker, on_ready)
        finally:
            record_file.unlink(missing_ok=True)
    exit_at_once()


def _run(
    pack: str,
    backend: str | None,
    listener: socket.socket,
    worker: Worker,
    on_ready: Callable[[ServerInfo], None],
) -> None:
    # Imported under the lock, so that `--keep`, `--stop` and a second `serve` soon see this start.
    from realstop_server.model import load_model
    from realstop_server.scoring import PackJudge

    loading = worker.submit(lambda: PackJudge(load_model(pack, backend)))

    # Imported while the other thread hashes the pack and compiles it.
    from realstop_server.app import create_app, quiet_server
    from realstop_server.context import Context
    from realstop_server.general.host import GeneralHost
    from realstop_server.general.routes import general_router
    from realstop_server.refit import refit_in_background
    from realstop_server.routes.control import describe

    def shut_down() -> None:
        server.should_exit = True

    record = ServerRecord(listener.getsockname()[1], secrets.token_hex(32), secrets.token_hex(32))
    context = Context(loading.result(), worker, record, shut_down)
    app, general = create_app(context), GeneralHost(worker, backend)
    app.include_router(general_router(general))
    server = quiet_server(app)
    write_atomically(home_path(RECORD_FILE), record.to_bytes())
    refit_in_background(context.judge.model, worker.submit)
    on_ready(describe(context))
    with closing(general):
        general.follow_choice()
        server.run([listener])
