"""The settings in force: the owner's file, softened by a repository's own. Standard library only."""

import os
import time
from typing import Any, NamedTuple

from realstop.errors import RealStopError
from realstop.home import home_path
from realstop.judges import STRENGTHS
from realstop.projects import folders_up_to_root

FORMAT_VERSION = 1
PROJECT_FILE = ".realstop.toml"
JUDGES = ("local", "jev", "rules")
MODES = ("block", "soft", "shadow")
MAX_RETENTION_DAYS = 36_500
FOR_EVER = float("inf")

# What a repository's file may set besides `pause`, each with its values from softest to hardest.
SOFTEST_FIRST: dict[str, tuple[Any, ...]] = {
    "mode": MODES[::-1],
    "strength": STRENGTHS,
    "block_optional_offers": (False, True),
}
PROJECT_KEYS = ("format_version", "pause", *SOFTEST_FIRST)


class Settings(NamedTuple):
    judge: str = "local"  # `rules` while the owner's file has a problem
    strength: str = "moderate"
    mode: str = "block"
    pack: str = "evidence"
    general_model: str | None = None
    port: int = 8765
    pause: float = 0.0  # the Unix time at which the pause ends, or FOR_EVER
    block_optional_offers: bool = False
    store_text: bool = True
    text_retention_days: int = 90
    jev_url: str = "https://api.typesafe.ai"
    jev_model: str = "jev-latest"
    problems: tuple[str, ...] = ()  # each names the file and the key
    softened_by: str | None = None  # the repository's file, where it paused or softened something

    @property
    def paused(self) -> bool:
        return self.pause > time.time()

    def checked(self) -> "Settings":
        """These settings, for a command: unlike the hook, it does not go on past a problem."""
        if self.problems:
            raise RealStopError("\n".join(self.problems))
        return self


def settings_path() -> str:
    return home_path("settings.toml")


def load_settings(project_dir: str | None = None) -> Settings:
    """Never raises for what a file holds: see `problems`, and `checked`."""
    values, problems = _read(settings_path(), in_project=False)
    settings = Settings(**values, problems=problems)
    if problems:
        settings = settings._replace(judge="rules")
    for folder in folders_up_to_root(project_dir) if project_dir else ():
        settings = _softened(settings, os.path.join(folder, PROJECT_FILE))
    return settings


def _read(path: str, in_project: bool) -> tuple[dict[str, Any], tuple[str, ...]]:
    if not os.path.lexists(path):
        return {}, ()
    from realstop.settings_reader import read_settings_file

    return read_settings_file(path, in_project)


def _softened(settings: Settings, path: str) -> Settings:
    values, problems = _read(path, in_project=True)
    softer = {
        key: values[key]
        for key, order in SOFTEST_FIRST.items()
        if key in values and order.index(values[key]) < order.index(getattr(settings, key))
    }
    if values.get("pause", 0.0) > max(settings.pause, time.time()):
        softer["pause"] = values["pause"]
    if softer:
        softer["softened_by"] = path
    return settings._replace(**softer, problems=settings.problems + problems)
