"""A broken settings file: what is wrong with it, and what of it still counts.

What is sound counts as written. What is not may only make the hook gentler than its defaults, so that a
typo never ends a pause, starts blocking, stores text or deletes it.
"""

import difflib
import re
import tomllib
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from realstop.settings import FOR_EVER, MAX_RETENTION_DAYS, SOFTEST_FIRST, Settings
from realstop.settings_values import CHOICES, READERS
from realstop.text import one_line, printable

MAX_PROBLEMS = 8
_WHEN_UNKNOWN: dict[str, Any] = {
    "mode": "soft",
    "strength": "light",
    "store_text": False,
    "text_retention_days": MAX_RETENTION_DAYS,
}
_KEY_NAMES = re.compile(r"key|token|secret|password", re.IGNORECASE)

Entries = list[tuple[str, Any]]


def unreadable(path: str, error: Exception) -> tuple[dict[str, Any], tuple[str, ...]]:
    cause = error.strerror if isinstance(error, OSError) else error
    if isinstance(error, UnicodeError):
        cause = "it is not saved as UTF-8"
    return dict(_WHEN_UNKNOWN), (f"{printable(path)} cannot be read: {cause}.",)


def salvage(text: str, path: str, allowed: tuple[str, ...]) -> tuple[dict[str, Any], list[str]]:
    problems: list[str] = []
    doubtful: Entries = []
    try:
        entries = list(tomllib.loads(text).items())
    except (ValueError, RecursionError) as error:
        problems.append(_syntax_problem(text, error))
        entries, doubtful = _entries_by_line(text)

    values: dict[str, Any] = {}
    for key, value in entries:
        if key not in allowed:
            problems.append(_key_problem(key, value, allowed))
            doubtful += value.items() if isinstance(value, dict) else [(key, value)]
            continue
        try:
            value = READERS[key](value)
            values[key] = _gentler(key, values.get(key, value), value)  # a key may be given twice
        except ValueError as error:
            problems.append(f"`{key}` {error}.{_did_you_mean(value, CHOICES.get(key, ()))}")
            doubtful.append((key, value))
    for key, value in doubtful:
        meant = _nearest(key, READERS)
        if meant in allowed and (meant == "pause" or meant in _WHEN_UNKNOWN):
            otherwise = values.get(meant, getattr(Settings(), meant))
            if (gentler := _gentler(meant, otherwise, _guess(meant, value))) != otherwise:
                values[meant] = gentler

    if len(problems) > MAX_PROBLEMS:
        problems[MAX_PROBLEMS:] = [f"and {len(problems) - MAX_PROBLEMS} more problems."]
    return values, [f"{printable(path)}: {problem}" for problem in problems]


def _syntax_problem(text: str, error: Exception) -> str:
    if isinstance(error, RecursionError):
        return "not valid TOML: it is nested too deeply."
    place = re.search(r"at line (\d+)", str(error))
    line = text.split("\n")[int(place[1]) - 1] if place else text.rstrip().rpartition("\n")[2]
    key = re.match(r"\s*(\w{1,40})\s*[=:]", line)
    hint = f' Check `{key[1]}`: lines look like mode = "soft", pause = true or port = 8765.' if key else ""
    return f"not valid TOML: {one_line(str(error), 120)}.{hint}"


def _entries_by_line(text: str) -> tuple[Entries, Entries]:
    """Those of the lines that are TOML by themselves, and a loose reading of the others."""
    entries: Entries = []
    doubtful: Entries = []
    for line in text.splitlines():
        try:
            entries += tomllib.loads(line).items()
        except (ValueError, RecursionError):
            if loose := re.match(r"\s*([\w-]++)[\s=:\"'“”‘’]*+([^\s#\"'“”‘’]*)", line):
                doubtful.append((loose[1], loose[2]))
    return entries, doubtful


def _key_problem(key: str, value: Any, allowed: tuple[str, ...]) -> str:
    shown = one_line(key, 40)
    if isinstance(value, dict):
        return f"`[{shown}]` is a table, and settings stand at the top level."
    if key.lower().startswith(("approv", "standing")):
        return f"`{shown}` is not a setting: approvals are added only with `realstop approve`."
    if _KEY_NAMES.search(key):
        return f"`{shown}` is not a setting: a key is read only from the keychain or the environment."
    if key in READERS:
        return f"`{shown}` is ignored: a repository's file may only pause or soften the hook."
    hint = _did_you_mean(key, allowed) or f" The settings are {', '.join(allowed[1:])}."
    return f"`{shown}` is not a setting.{hint}"


def _nearest(word: Any, candidates: Iterable[str]) -> str | None:
    if not isinstance(word, str):
        return None
    matches = difflib.get_close_matches(word[:40].lower(), list(candidates), n=1, cutoff=0.7)
    return matches[0] if matches else None


def _did_you_mean(word: Any, candidates: Iterable[str]) -> str:
    nearest = _nearest(word, candidates)
    return f" Did you mean `{nearest}`?" if nearest else ""


def _guess(key: str, value: Any) -> Any:
    """What the owner most likely meant or, where there is no telling, the cautious value."""
    with suppress(ValueError):
        return READERS[key](value)
    if key == "pause":
        return 0.0 if str(value).lower() in ("false", "no", "off", "0") else FOR_EVER
    return _nearest(value, CHOICES.get(key, ())) or _WHEN_UNKNOWN.get(key)


def _gentler(key: str, first: Any, second: Any) -> Any:
    if key in SOFTEST_FIRST:
        return min(first, second, key=SOFTEST_FIRST[key].index)
    return max(first, second) if key in ("pause", "text_retention_days") else min(first, second)
