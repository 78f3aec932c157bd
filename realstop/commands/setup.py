"""`realstop setup`."""

from collections.abc import Iterator
from contextlib import contextmanager

import click

from realstop import service
from realstop.agent_env import refuse_agent
from realstop.errors import RealStopError
from realstop.install import general_step, pack_step
from realstop.install.codex_trust import codex_obstacle
from realstop.install.hooks_file import HooksFile
from realstop.install.launcher import hook_command, launcher_path, write_launcher
from realstop.install.ledger import read_ledger
from realstop.install.pack_step import STOP_PACKS, PackChoice
from realstop.install.places import TITLES, Place, find_clients, project_place, user_place
from realstop.install.registration import plan_register, register
from realstop.install.self_test import self_test
from realstop.install.terminal import asking, say, show_changes
from realstop.judges.local import find_server
from realstop.judges.readiness import judge_obstacle
from realstop.settings import JUDGES, Settings, load_settings
from realstop.settings_file import update_settings
from realstop.settings_words import describe_judge

JUDGE_MENU = {
    "local": "a small model on this computer; nothing leaves it",
    "jev": "a cloud service with your own key; each judged turn is sent to it, redacted",
    "rules": "phrases and tool evidence; no model, download or server",
}
PACK_MENU = {
    "evidence": "reads the request, the reply and what the tool calls show",
    "decisiontune": "the published DecisionTune pack; reads the request and the reply's ending",
}


@click.command()
@click.option("--yes", "-y", is_flag=True, help="Ask nothing, and start no server.")
@click.option("--dry-run", is_flag=True, help="Show the changes, and write nothing.")
@click.option("--judge", type=click.Choice(JUDGES, case_sensitive=False), help="[default: as set, or local]")
@click.option("--pack", metavar="NAME", help="evidence or decisiontune.  [default: as set, or evidence]")
@click.option("--pack-dir", metavar="DIR", help="Take the pack's files from this folder, not from the hub.")
@click.option("--hashes", metavar="FILE", help="Verify the pack against this manifest, not the pinned one.")
@click.option(
    "--client",
    "clients",
    type=click.Choice([*TITLES, "none"], case_sensitive=False),
    multiple=True,
    help="Register with this client; none suits the plugin.  [default: each one found]",
)
@click.option(
    "--general",
    is_flag=False,
    flag_value="",
    metavar="[MODEL]",
    help="Add a general judge: granite-3.3-2b (5 GB, the default), decisiontune-1.0 or none.",
)
@click.option("--project", is_flag=True, help="Register for this repository alone.")
def setup(
    yes: bool,
    dry_run: bool,
    judge: str | None,
    pack: str | None,
    pack_dir: str | None,
    hashes: str | None,
    clients: tuple[str, ...],
    general: str | None,
    project: bool,
) -> None:
    """Register the hook and the skill, and fetch and verify the pack.

    Run it again to repair an installation, or after an upgrade.
    """
    saved = load_settings().checked()
    places = _choose_places(clients, project)
    _check_places(places)
    interactive = not (yes or dry_run)
    model = None
    if general is not None and pack:
        model = general_step.general_choice(general, None, None)
    elif general is not None:  # with no --pack, the folder and the manifest are the general model's
        model, pack_dir, hashes = general_step.general_choice(general, pack_dir, hashes), None, None
    names_pack = bool(pack or pack_dir or hashes)
    with asking():
        if interactive and not judge:
            judge = _choose("Which judge?", JUDGE_MENU, saved.judge)
        judge = judge or saved.judge
        if judge == "jev" and saved.judge != "jev":
            refuse_agent("choose the cloud judge")
        if interactive and judge == "local" and not names_pack and saved.pack in STOP_PACKS:
            sized = {name: f"{text} ({pack_step.download_size(name)})" for name, text in PACK_MENU.items()}
            pack = _choose("Which pack?", sized, saved.pack)
        choice = PackChoice(pack or saved.pack, pack_dir, hashes) if judge == "local" or names_pack else None
        _show_plan(saved._replace(judge=judge, pack=pack or saved.pack), places, choice)
        if model:
            say(f"{general_step.describe_general_step(model)}\n")
        if dry_run:
            say("Nothing was written.")
            return
        keep = interactive and _confirm_and_offer_server(judge)

    # The hook comes first, so that a download that fails or is interrupted leaves the rules at work.
    write_launcher()
    update_settings(judge=judge)
    for place in places:
        backups = "".join(f" The earlier file is kept as {backup}" for backup in register(place))
        say(f"Registered with {place.title}.{backups}")
    failures: list[str] = []
    with _noting(failures, "The pack was not installed"):
        if choice:
            pack_step.ensure_pack(choice)
    with _noting(failures, "The server was not started"):
        if not failures:
            pack_step.settle_server(load_settings(), keep)
    with _noting(failures, "The general judge was not installed"):
        if model:
            general_step.ensure_general(model)
    with _noting(failures, "The self-test failed"):
        self_test(hook_command("Stop"))
        say("Self-test passed: the hook sent a hand-back back to work, and let a right stop through.")
    _show_next_steps(places)
    if failures:
        raise RealStopError("\n".join(failures))


def _choose_places(clients: tuple[str, ...], project: bool) -> list[Place]:
    if "none" in clients:
        if project or len(set(clients)) > 1:
            raise click.UsageError("--client none goes with no other --client, and not with --project.")
        return []
    chosen = list(dict.fromkeys(clients)) or find_clients()
    if not chosen:
        say("Found neither Claude Code nor Codex. The hook will be ready for Claude Code.")
    return [project_place(client) if project else user_place(client) for client in chosen or ["claude"]]


def _check_places(places: list[Place]) -> None:
    """Refuse before the first question, and before any one client is changed."""
    try:
        read_ledger()
        for place in places:
            plan_register(place)
    except RealStopError as error:
        raise RealStopError(f"{error}. Nothing was changed.") from error


def _choose(question: str, menu: dict[str, str], default: str) -> str:
    say(question)
    names, width = list(menu), max(map(len, menu))
    for number, name in enumerate(names, 1):
        say(f"  {number}. {name:<{width}}  {menu[name]}")
    by_answer = {str(number): name for number, name in enumerate(names, 1)} | {name: name for name in names}
    answers = click.Choice(list(by_answer), case_sensitive=False)
    answer = click.prompt("Choose", str(names.index(default) + 1), type=answers, show_choices=False)
    say()
    return by_answer[answer]


def _show_plan(settings: Settings, places: list[Place], pack: PackChoice | None) -> None:
    say(f"Judge: {describe_judge(settings)}")
    if settings.judge == "jev":
        say("Judged turns will leave this computer: `realstop judge jev --show` prints what is sent.")
    if pack:
        say(pack_step.describe_pack_step(pack))
    say(f"The hook's launcher: {launcher_path()}")
    for place in places:
        show_changes(place, changes := plan_register(place))
        if not changes:
            say(f"{place.title}: already registered in {place.hooks_path}")
    say()


def _confirm_and_offer_server(judge: str) -> bool:
    click.confirm("Go ahead?", default=True, abort=True)
    if judge != "local" or service.is_kept():
        return False
    return click.confirm("Keep the judge's server running, now and at each login?", default=True)


@contextmanager
def _noting(failures: list[str], summary: str) -> Iterator[None]:
    try:
        yield
    except RealStopError as error:
        failures.append(f"{summary}: {error}")


def _show_next_steps(places: list[Place]) -> None:
    say()
    if obstacle := judge_obstacle(load_settings(), find_server()):
        say(f"The hook judges by its rules for now, because {obstacle}.")
    for place in places:
        if place.client == "codex":
            _show_codex_trust(place)
    say("Try `realstop replay` first: it shows what would have been sent back in your past sessions.")


def _show_codex_trust(place: Place) -> None:
    try:
        if obstacle := codex_obstacle(HooksFile(place.hooks_path)):
            say(f"One step is left: {obstacle}.")
            if place.in_project:
                say("Codex reads a repository's hooks only once you have trusted the repository too.")
    except RealStopError as error:
        say(f"Whether Codex trusts the hook is not known: {error}")
