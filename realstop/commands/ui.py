"""`realstop ui`: open the dashboard."""

import os
import sys
import threading
import webbrowser
from contextlib import suppress

import click

from realstop import __version__
from realstop.errors import RealStopError
from realstop.judges.local import find_server
from realstop.server_link import ServerLink, refusal
from realstop.server_record import HOST, version_clash

DEADLINE_SECONDS = 10.0


@click.command()
@click.option("--open/--no-open", "open_browser", default=True, help="Whether to open the link in a browser.")
def ui(open_browser: bool) -> None:
    """Open the dashboard of receipts.

    The running server serves it. If there is none, this command does, until Ctrl-C.
    """

    def announce(port: int, ticket: str) -> None:
        link = f"http://{HOST}:{port}/ui/#{ticket}"  # a browser sends no fragment
        click.echo(link)
        click.echo("The link works once. For another tab, run `realstop ui` again.", err=True)
        # Without a display, `webbrowser` would use up the link in a text browser.
        if open_browser and (
            sys.platform == "darwin" or any(map(os.getenv, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
        ):
            # Some browsers are waited for, and the page must be served meanwhile.
            threading.Thread(target=webbrowser.open, args=(link,)).start()

    if find_server():
        announce(*_ticket_from_server())
        return
    from realstop_server.ui.alone import serve_dashboard

    click.echo("The server is not running, so this command serves the page until Ctrl-C.", err=True)
    with suppress(KeyboardInterrupt):
        serve_dashboard(announce)


def _ticket_from_server() -> tuple[int, str]:
    with ServerLink(DEADLINE_SECONDS) as link:
        if link.info.version != __version__:
            raise RealStopError(version_clash(__version__, link.info.version))
        status, answer = link.request("POST", "/ui/api/tickets")
    if status != 200:
        raise RealStopError(refusal(status, answer))
    return link.info.port, answer["ticket"]
