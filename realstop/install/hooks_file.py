"""A client's JSON settings, and the hooks in them. Both clients use one shape."""

import codecs
import json
import stat
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from realstop.clients.records import as_record
from realstop.errors import RealStopError
from realstop.install import json_edit
from realstop.install.launcher import ARGUMENT_OF_EVENT, hook_command, is_our_command

MAX_BYTES = 4 << 20
MAX_OWN_HOOKS = 100  # each edit reads the text again
TIMEOUT_SECONDS = 10  # Codex's trust covers this too: changing it would lose every owner's


class Hook(NamedTuple):
    event: str
    group: int
    position: int
    fields: dict[str, Any]

    @property
    def path(self) -> json_edit.JsonPath:
        return ("hooks", self.event, self.group, "hooks", self.position)

    @property
    def command(self) -> str:
        return command if isinstance(command := self.fields.get("command"), str) else ""

    @property
    def is_ours(self) -> bool:
        return is_our_command(self.command)


def hooks_in(document: dict[str, Any]) -> Iterator[Hook]:
    for event, groups in as_record(document.get("hooks")).items():
        for group_at, group in enumerate(groups if isinstance(groups, list) else ()):
            listed = as_record(group).get("hooks")
            for position, fields in enumerate(listed if isinstance(listed, list) else ()):
                if isinstance(fields, dict):
                    yield Hook(event, group_at, position, fields)


def read_small_file(path: Path) -> bytes | None:
    """None if there is no such file."""
    try:
        found = path.stat()
    except FileNotFoundError:
        return None
    if not stat.S_ISREG(found.st_mode):
        raise RealStopError(f"{path} is not a plain file")
    if found.st_size > MAX_BYTES:
        raise RealStopError(f"{path} is over {MAX_BYTES >> 20} MB, which is too large for settings")
    return path.read_bytes()


class HooksFile:
    """Read once and edited in memory. Raises RealStopError for a file that is unsafe to edit."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.original = read_small_file(path)
        raw = self.original or b""
        self.has_bom = raw.startswith(codecs.BOM_UTF8)
        try:
            self._set_text(raw.decode("utf-8-sig"))
        except UnicodeDecodeError as error:
            line = raw.count(b"\n", 0, error.start) + 1
            raise RealStopError(f"{path}, line {line}: the file is not UTF-8") from error
        except json.JSONDecodeError as error:
            raise RealStopError(
                f"{path}, line {error.lineno}, column {error.colno}: invalid JSON ({error.msg})"
            ) from error
        except RecursionError as error:
            raise RealStopError(f"{path} is nested too deeply") from error
        except ValueError as error:
            raise RealStopError(f"{path}: invalid JSON ({error})") from error
        self._check_shape()

    def to_bytes(self) -> bytes:
        return self._text.encode("utf-8-sig" if self.has_bom else "utf-8")

    def ours(self, event: str | None = None) -> list[Hook]:
        return [hook for hook in hooks_in(self.document) if hook.is_ours and event in (None, hook.event)]

    def containers(self) -> list[str]:
        """Which of the keys that `add_ours` would create are already there."""
        if "hooks" not in self.document:
            return []
        return ["hooks", *(event for event in ARGUMENT_OF_EVENT if event in self.document["hooks"])]

    def add_ours(self) -> None:
        """Last, or else where ours already is: Codex trusts each hook by its position."""
        if "hooks" not in self.document:
            self._set_text(json_edit.append(self._text, (), {}, "hooks"))
        for event in ARGUMENT_OF_EVENT:
            command = hook_command(event)
            group = {"hooks": [{"type": "command", "command": command, "timeout": TIMEOUT_SECONDS}]}
            if ours := self.ours(event):
                for repeat in reversed(ours[1:]):
                    self._remove_hook(repeat, keep_group=False)
                if ours[0].command != command:
                    self._set_text(json_edit.replace(self._text, (*ours[0].path, "command"), command))
            elif event in self.document["hooks"]:
                self._set_text(json_edit.append(self._text, ("hooks", event), group))
            else:
                self._set_text(json_edit.append(self._text, ("hooks",), [group], event))

    def remove_ours(self, found: Collection[str], pinned: Collection[Hook]) -> None:
        """`found`: containers that were there before us. `pinned`: hooks whose group must keep its number."""
        ours = self.ours()
        for hook in reversed(ours):
            keep_group = any(other.event == hook.event and other.group > hook.group for other in pinned)
            self._remove_hook(hook, keep_group)
        for event in {hook.event for hook in ours}:
            if not self.document["hooks"][event] and event not in found:
                self._set_text(json_edit.remove(self._text, ("hooks", event)))
        if ours and not self.document["hooks"] and "hooks" not in found:
            self._set_text(json_edit.remove(self._text, ("hooks",)))

    def _remove_hook(self, hook: Hook, keep_group: bool) -> None:
        alone = len(self.document["hooks"][hook.event][hook.group]["hooks"]) == 1
        self._set_text(json_edit.remove(self._text, hook.path[:3] if alone and not keep_group else hook.path))

    def _set_text(self, text: str) -> None:
        self._text = text if text.strip() else "{}\n"
        self.document: dict[str, Any] = json.loads(self._text, parse_constant=_refuse_constant)

    def _check_shape(self) -> None:
        if not isinstance(self.document, dict):
            raise RealStopError(f"{self.path} must hold a JSON object")
        if not isinstance(hooks := self.document.get("hooks", {}), dict):
            raise RealStopError(f'{self.path}: "hooks" must be an object')
        for event in ARGUMENT_OF_EVENT:
            if not isinstance(hooks.get(event, []), list):
                raise RealStopError(f'{self.path}: "{event}" under "hooks" must be an array')
        if len(self.ours()) > MAX_OWN_HOOKS:
            raise RealStopError(f"{self.path} names RealStop's hook over {MAX_OWN_HOOKS} times")


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON value")
