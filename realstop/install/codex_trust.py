"""Whether Codex will run a hook. It skips an untrusted one, and `codex exec` does not say so."""

import hashlib
import json
import re
import tomllib
from pathlib import Path
from typing import Any

from realstop.clients.records import as_record, as_text
from realstop.errors import RealStopError
from realstop.install.hooks_file import Hook, HooksFile, hooks_in, read_small_file
from realstop.install.places import user_place

DEFAULT_TIMEOUT = 600
HOW_TO_TRUST = 'Start `codex`, and trust RealStop\'s hooks when it says "Hooks need review"'


def config_path() -> Path:
    return user_place("codex").folder / "config.toml"


def read_config(path: Path | None = None) -> dict[str, Any]:
    path = path or config_path()
    try:
        return tomllib.loads((read_small_file(path) or b"").decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise RealStopError(f"{path} is not valid TOML: {error}") from error


def hook_states(config: dict[str, Any]) -> dict[str, Any]:
    return as_record(as_record(config.get("hooks")).get("state"))


def trust_key(source: object, hook: Hook) -> str:
    return f"{source}:{_event_name(hook)}:{hook.group}:{hook.position}"


def trust_hash(hook: Hook) -> str:
    handler = {"async": False, "timeout": DEFAULT_TIMEOUT} | hook.fields
    definition = {"event_name": _event_name(hook), "hooks": [handler]}
    canonical = json.dumps(definition, ensure_ascii=False, separators=(",", ":"), sort_keys=True)
    return f"sha256:{hashlib.sha256(canonical.encode(errors='replace')).hexdigest()}"


def codex_obstacle(file: HooksFile, plugin: str | None = None) -> str | None:
    """Why Codex would skip our hooks in this file, with the fix. `plugin` is the one that it belongs to."""
    config = read_config()
    if as_record(config.get("features")).get("hooks") is False:
        return f"hooks are switched off in Codex. Remove `hooks = false` from {config_path()}"
    if file.has_bom:
        return f"Codex ignores {file.path}, since it starts with a byte-order mark. Save it without one"
    if unknown := [key for key in file.document if key not in ("description", "hooks")]:
        return f"Codex ignores {file.path}, since it does not know the key {unknown[0]!r}. Remove that key"
    states = hook_states(config)
    for hook in hooks_in(file.document) if plugin else file.ours():
        state = _state(states, file, hook, plugin)
        # For a plugin, a hash of its files follows the slash.
        if as_text(state.get("trusted_hash")).partition("/")[0] != trust_hash(hook):
            return f"Codex has yet to trust the {hook.event} hook, and skips it until then. {HOW_TO_TRUST}"
        if state.get("enabled") is False:
            return f"the {hook.event} hook is switched off in Codex. Switch it on under /hooks"
    return None


def trusted_neighbours(file: HooksFile) -> list[Hook]:
    """Other tools' hooks that would lose Codex's trust if they moved."""
    states = hook_states(read_config())
    return [hook for hook in hooks_in(file.document) if not hook.is_ours and _state(states, file, hook)]


def _state(states: dict[str, Any], file: HooksFile, hook: Hook, plugin: str | None = None) -> dict[str, Any]:
    # Codex follows links in CODEX_HOME, and does not in the default folder's name.
    sources = (
        [f"{plugin}:hooks/hooks.json"] if plugin else [file.path, file.path.parent.resolve() / file.path.name]
    )
    return next((as_record(states[key]) for each in sources if (key := trust_key(each, hook)) in states), {})


def _event_name(hook: Hook) -> str:
    return re.sub(r"(?<=.)(?=[A-Z])", "_", hook.event).lower()
