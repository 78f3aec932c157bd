"""Reading one settings file. A sound one takes the short way here; `settings_salvage` has the rest."""

import os
from typing import Any

from realstop.regex_cache import parse_once
from realstop.settings import PROJECT_KEYS
from realstop.settings_values import READERS

MAX_BYTES = 64 * 1024
MAX_LINE = 2000  # tomllib takes quadratic time over a dotted key


def read_settings_file(path: str, in_project: bool) -> tuple[dict[str, Any], tuple[str, ...]]:
    """The file's values by key, and its problems."""
    try:
        text = read_text(path)
    except (OSError, ValueError) as error:
        from realstop.settings_salvage import unreadable

        return unreadable(path, error)
    return parse_settings(text, path, in_project)


def read_text(path: str) -> str:
    if not os.path.isfile(path):  # opening a pipe would hang
        raise ValueError("it is not a file, or is a link to none")
    with open(path, "rb") as file:
        raw = file.read(MAX_BYTES + 1)
    if len(raw) > MAX_BYTES:
        raise ValueError(f"it is over {MAX_BYTES // 1024} KB")
    text = raw.decode("utf-8-sig")
    if any(len(line) > MAX_LINE for line in text.split("\n")):
        raise ValueError(f"it has a line of over {MAX_LINE} characters")
    return text


def _parse_toml(text: str) -> dict[str, Any]:
    import tomllib  # a tenth of the hook's time, so the hook keeps the result

    return tomllib.loads(text)


def parse_settings(text: str, path: str, in_project: bool) -> tuple[dict[str, Any], tuple[str, ...]]:
    readers = {key: READERS[key] for key in PROJECT_KEYS} if in_project else READERS
    problems: list[str] = []
    try:
        parsed = _parse_toml(text) if in_project else parse_once(text, _parse_toml)
        values = {key: readers[key](value) for key, value in parsed.items()}
    except (KeyError, ValueError, RecursionError):
        from realstop.settings_salvage import salvage

        values, problems = salvage(text, path, tuple(readers))
    values.pop("format_version", None)
    return values, tuple(problems)
