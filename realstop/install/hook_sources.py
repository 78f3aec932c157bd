"""The files that a client takes hooks from when it is started in the working folder."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from realstop.clients.records import as_record, as_records, as_text
from realstop.install.codex_trust import read_config
from realstop.install.hooks_file import Hook, HooksFile, hooks_in
from realstop.install.places import Place, places_here, user_place

PLUGIN_HOOKS = "hooks/hooks.json"


class Plugin(NamedTuple):
    name: str  # as name@marketplace
    hooks_path: Path

    @property
    def is_ours(self) -> bool:
        return self.name.partition("@")[0] == "realstop"


def settings_files(client: str) -> list[HooksFile]:
    """From the weakest to the strongest."""
    return [HooksFile(path) for place in places_here(client) for path in _settings_paths(place)]


def enabled_plugins(client: str) -> list[Plugin]:
    plugins = _claude_plugins() if client == "claude" else _codex_plugins()
    return [plugin for plugin in plugins if plugin.hooks_path.is_file()]


def other_stop_hooks(client: str) -> Iterator[tuple[Path, Hook]]:
    plugins = [HooksFile(plugin.hooks_path) for plugin in enabled_plugins(client) if not plugin.is_ours]
    documents = {file.path: file.document for file in settings_files(client) + plugins}
    if client == "codex":
        configs = [place.folder / "config.toml" for place in places_here(client)]
        documents |= {path: read_config(path) for path in configs}
    for path, document in documents.items():
        for hook in hooks_in(document):
            # An async hook cannot block.
            if hook.event == "Stop" and not hook.is_ours and not hook.fields.get("async"):
                yield path, hook


def _settings_paths(place: Place) -> list[Path]:
    shared = [place.folder / "settings.json"] if place.client == "claude" and place.in_project else []
    return [*shared, place.hooks_path]


def _claude_plugins() -> Iterator[Plugin]:
    enabled: dict[str, object] = {}
    for file in settings_files("claude"):
        enabled |= as_record(file.document.get("enabledPlugins"))
    installed = HooksFile(user_place("claude").folder / "plugins/installed_plugins.json").document
    for name, copies in as_record(installed.get("plugins")).items():
        if enabled.get(name) and (copy := next(iter(as_records(copies)), None)):
            yield Plugin(name, Path(as_text(copy.get("installPath")), PLUGIN_HOOKS))


def _codex_plugins() -> Iterator[Plugin]:
    cache = user_place("codex").folder / "plugins/cache"
    for name, settings in as_record(read_config().get("plugins")).items():
        plugin, _, marketplace = name.partition("@")
        versions = list((cache / marketplace / plugin).glob(f"*/{PLUGIN_HOOKS}"))
        if versions and as_record(settings).get("enabled") is not False:
            yield Plugin(name, max(versions, key=lambda path: path.stat().st_mtime))
