"""The dashboard with no model behind it, for when the server is not running."""

import secrets
from collections.abc import Callable

from realstop.server_lock import listen
from realstop_server.app import guarded_app, quiet_server
from realstop_server.ui.access import Access
from realstop_server.ui.routes import dashboard_router


def serve_dashboard(on_ready: Callable[[int, str], None]) -> None:
    """Serve on a free port until a signal. `on_ready` is given the port and a ticket."""
    access = Access(owner_token=secrets.token_hex(32))
    app = guarded_app()
    app.include_router(dashboard_router(access, None))
    with listen(0) as listener:
        on_ready(listener.getsockname()[1], access.new_ticket())
        quiet_server(app).run([listener])
