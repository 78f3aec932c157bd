"""Changing the owner's settings file, with their comments and line endings kept."""

import datetime
import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import tomlkit

from realstop.errors import RealStopError
from realstop.files import write_atomically
from realstop.home import ensure_home
from realstop.settings import FORMAT_VERSION, Settings, load_settings, settings_path
from realstop.settings_reader import parse_settings, read_text

NEW_FILE = (
    f"# RealStop's settings. `realstop status` shows what is in force.\nformat_version = {FORMAT_VERSION}\n"
)


@contextmanager
def home_locked() -> Iterator[None]:
    """Held from reading a file in the home to writing it, so that two commands lose no change."""
    folder = os.open(ensure_home(), os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(folder)


def update_settings(**changes: str | int | bool | datetime.datetime | None) -> Settings:
    """Set each key, or with None return it to its default. Writes nothing unless the result is sound."""
    path = settings_path()
    with home_locked():
        try:
            text = read_text(path) if os.path.lexists(path) else NEW_FILE
            document = tomlkit.parse(text.replace("\r\n", "\n"))
        except (OSError, ValueError, RecursionError, tomlkit.exceptions.TOMLKitError) as error:
            raise _refusal(load_settings().problems or (f"{path}: {error}",)) from error
        _apply({"format_version": document.get("format_version", FORMAT_VERSION)} | changes, document)
        changed = document.as_string().replace("\n", "\r\n" if "\r\n" in text else "\n")
        values, problems = parse_settings(changed, path, in_project=False)
        if problems:
            raise _refusal(problems)
        write_atomically(path, changed.encode())
    return Settings(**values)


def _apply(changes: dict[str, Any], document: tomlkit.TOMLDocument) -> None:
    for key, value in changes.items():
        if value is None:
            document.pop(key, None)
        else:
            document[key] = value


def _refusal(problems: tuple[str, ...]) -> RealStopError:
    return RealStopError("\n".join((*problems, "Nothing was changed.")))
