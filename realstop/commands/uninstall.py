"""`realstop uninstall`."""

from contextlib import suppress

import click

from realstop import service
from realstop.errors import RealStopError
from realstop.home import home_dir
from realstop.install.hook_sources import enabled_plugins
from realstop.install.launcher import launcher_path
from realstop.install.ledger import read_ledger
from realstop.install.places import TITLES, Place, places_here, project_place
from realstop.install.purge import purge_home
from realstop.install.registration import Change, plan_unregister, unregister
from realstop.install.terminal import asking, say, show_changes

REMOVE_PLUGIN = {"claude": "claude plugin uninstall", "codex": "codex plugin remove"}


@click.command()
@click.option("--yes", "-y", is_flag=True, help="Ask nothing.")
@click.option("--dry-run", is_flag=True, help="Show the changes, and write nothing.")
@click.option(
    "--client", type=click.Choice(list(TITLES), case_sensitive=False), help="From this client alone."
)
@click.option("--project", is_flag=True, help="From this repository alone.")
@click.option("--purge", is_flag=True, help="Also delete receipts, lessons, settings, packs and backups.")
def uninstall(yes: bool, dry_run: bool, client: str | None, project: bool, purge: bool) -> None:
    """Remove the hooks, the skill and the kept server.

    Receipts, lessons, settings and packs stay, unless you give --purge.
    """
    everything = not (client or project)
    if purge and not everything:
        raise click.UsageError("--purge goes with neither --client nor --project.")
    clients = [client] if client else list(TITLES)
    plans = _plan(clients, project)
    for place, changes in plans.items():
        show_changes(place, changes)
    if not any(plans.values()):
        say("No hook or skill of RealStop's is registered there.")
    if everything:
        say("The hook's launcher is removed, and any server is stopped for good.")
    if purge:
        say(f"RealStop's data in {home_dir()} is deleted: receipts, lessons, settings, packs and backups.")
    if dry_run:
        say("Nothing was written.")
        return
    if not yes:
        with asking():
            click.confirm("Go ahead?", default=not purge, abort=True)

    for place in plans:
        for backup in unregister(place):
            if not purge:
                say(f"The earlier {place.hooks_path.name} is kept as {backup}")
    if everything:
        launcher_path().unlink(missing_ok=True)
        service.stop()
    _mention_plugins(clients)
    if not purge:
        say(f"Done. Your data stays in {home_dir()}; `realstop uninstall --purge` deletes it.")
    elif remaining := purge_home():
        say(f"Done. Left in {home_dir()}, since they are not RealStop's: {', '.join(remaining[:10])}")
    else:
        say("Done.")


def _plan(clients: list[str], project: bool) -> dict[Place, list[Change]]:
    """Every place is read before any is changed."""
    try:
        recorded = [place for place in read_ledger() if place.client in clients]
        if project:
            places = [project_place(client) for client in clients]
        else:
            places = recorded + [place for client in clients for place in places_here(client)]
        plans = {place: plan_unregister(place) for place in places}
    except RealStopError as error:
        raise RealStopError(f"{error}. Nothing was changed.") from error
    return {place: changes for place, changes in plans.items() if changes or place in recorded}


def _mention_plugins(clients: list[str]) -> None:
    for client in clients:
        with suppress(RealStopError):  # only a hint, and `doctor` names a file that cannot be read
            for plugin in enabled_plugins(client):
                if plugin.is_ours:
                    command = f"{REMOVE_PLUGIN[client]} {plugin.name}"
                    say(f"{TITLES[client]} still has the plugin: `{command}` removes it.")
