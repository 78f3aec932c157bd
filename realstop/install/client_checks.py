"""`doctor`'s checks of the clients: whether each would run our hooks from the working folder."""

from collections.abc import Iterator

from realstop.errors import RealStopError
from realstop.install.checks import RUN_SETUP, Finding
from realstop.install.codex_trust import codex_obstacle
from realstop.install.hook_sources import enabled_plugins, other_stop_hooks, settings_files
from realstop.install.hooks_file import HooksFile
from realstop.install.launcher import ARGUMENT_OF_EVENT, hook_command
from realstop.install.places import TITLES, Place, find_clients, places_here
from realstop.text import one_line


def check_clients() -> Iterator[Finding]:
    """A client without the hook is the owner's choice, unless no client has it."""
    found, any_has_it = find_clients(), False
    for client, title in TITLES.items():
        try:
            routes = list(_check_routes(client))
        except (RealStopError, OSError) as error:
            routes = [Finding("fail", title, f"{error}. Mend that file")]
        else:
            routes += _check_surroundings(client) if routes else []
        if not routes and client in found:
            yield Finding("note", title, f"not registered: `realstop setup --client {client}` adds it")
        any_has_it = any_has_it or bool(routes)
        yield from routes
    if not any_has_it:
        yield Finding("fail", "clients", f"neither Claude Code nor Codex runs the hook here: {RUN_SETUP}")


def _check_routes(client: str) -> Iterator[Finding]:
    title = TITLES[client]
    for place in places_here(client):
        if (file := HooksFile(place.hooks_path)).ours():
            yield from _check_registration(place, file)
    for plugin in enabled_plugins(client):
        if plugin.is_ours:
            obstacle = (
                codex_obstacle(HooksFile(plugin.hooks_path), plugin.name) if client == "codex" else None
            )
            text = f"the plugin {plugin.name}"
            yield Finding("fail", title, f"{text}: {obstacle}") if obstacle else Finding("ok", title, text)


def _check_registration(place: Place, file: HooksFile) -> Iterator[Finding]:
    fix = f"run `realstop setup --client {place.client}{' --project' if place.in_project else ''}`"
    obstacle = _entry_obstacle(file, fix) or (codex_obstacle(file) if place.client == "codex" else None)
    if obstacle:
        yield Finding("fail", place.title, obstacle)
    else:
        trusted = ", and trusted" if place.client == "codex" else ""
        yield Finding("ok", place.title, f"registered in {file.path}{trusted}")
    if not place.skill_path.is_file():
        yield Finding("note", place.title, f"the skill {place.skill_path} is missing: {fix}")


def _entry_obstacle(file: HooksFile, fix: str) -> str | None:
    for event in ARGUMENT_OF_EVENT:
        ours = file.ours(event)
        if not ours:
            return f"{file.path} lacks RealStop's {event} hook: {fix}"
        if ours[0].command != hook_command(event):
            return f"the {event} hook in {file.path} runs `{ours[0].command}`, not this home's command: {fix}"
        if ours[0].fields.get("async"):
            return f'the {event} hook in {file.path} is async, so it cannot block: remove "async" from it'
    return None


def _check_surroundings(client: str) -> Iterator[Finding]:
    title = TITLES[client]
    try:
        switches = [file for file in settings_files(client) if "disableAllHooks" in file.document]
        if client == "claude" and switches and switches[-1].document["disableAllHooks"] is True:
            yield Finding("fail", title, f'hooks are off: remove "disableAllHooks" from {switches[-1].path}')
        for path, hook in other_stop_hooks(client):
            name = one_line(hook.command or f"a hook of type {hook.fields.get('type')}", 200)
            yield Finding("note", title, f"another Stop hook may also send turns back: {name} (in {path})")
    except (RealStopError, OSError) as error:
        yield Finding("note", title, f"not every other Stop hook could be read: {error}")
