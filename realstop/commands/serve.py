"""`realstop serve`."""

import click

from realstop.commands.judge_options import BACKEND
from realstop.server_link import ServerInfo
from realstop.settings import load_settings
from realstop.text import printable


@click.command()
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    help="Loopback port; 0 picks a free one.  [default: the `port` setting, 8765]",
)
@BACKEND
@click.option("--pack", metavar="NAME", help="An installed pack.  [default: the `pack` setting]")
@click.option("--keep", is_flag=True, help="Run in the background, now and at each login.")
@click.option("--stop", is_flag=True, help="End the server, and undo --keep.")
def serve(port: int | None, backend: str | None, pack: str | None, keep: bool, stop: bool) -> None:
    """Run the local judge."""
    if stop and (keep or backend or pack or port is not None):
        raise click.UsageError("--stop takes no other option")
    if stop:
        _stop()
    elif keep:
        _keep(port, backend, pack)
    else:
        from realstop_server import daemon

        settings = load_settings().checked()
        daemon.serve(pack or settings.pack, backend, settings.port if port is None else port, _announce)


def _announce(server: ServerInfo) -> None:
    click.echo(f"Serving {server.describe()}")


def _keep(port: int | None, backend: str | None, pack: str | None) -> None:
    from realstop import service

    if server := service.keep(port, backend, pack):
        _announce(server)
    else:
        click.echo(printable(f"The server has not answered yet. Its log is {service.log_path()}"))
    click.echo(printable(f"Kept by {service.service_path()}. `realstop serve --stop` removes it."))


def _stop() -> None:
    from realstop import service

    kept = service.is_kept()
    if not service.stop():
        click.echo("No server is running.")
    else:
        click.echo("Stopped the server; it will no longer start at login." if kept else "Stopped the server.")
