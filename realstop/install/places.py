"""The places where a hook can be registered: a client's own folder, or its folder in one repository."""

import os
from pathlib import Path
from shutil import which
from typing import NamedTuple

from realstop.errors import RealStopError
from realstop.projects import folders_up_to_root

TITLES = {"claude": "Claude Code", "codex": "Codex"}
FOLDER_VARIABLES = {"claude": "CLAUDE_CONFIG_DIR", "codex": "CODEX_HOME"}


class Place(NamedTuple):
    client: str
    folder: Path
    in_project: bool = False

    @property
    def title(self) -> str:
        return TITLES[self.client]

    @property
    def hooks_path(self) -> Path:
        if self.client == "codex":
            return self.folder / "hooks.json"
        # The command holds a path of this computer, so it stays out of the file that a team shares.
        return self.folder / ("settings.local.json" if self.in_project else "settings.json")

    @property
    def skill_path(self) -> Path:
        return self.folder / "skills/realstop/SKILL.md"


def user_place(client: str) -> Place:
    folder = os.environ.get(FOLDER_VARIABLES[client]) or f"~/.{client}"
    return Place(client, Path(os.path.abspath(os.path.expanduser(folder))))


def repository_here() -> Path | None:
    root = Path(folders_up_to_root(os.getcwd())[-1])
    return root if (root / ".git").exists() else None


def project_place(client: str) -> Place:
    if (root := repository_here()) is None:
        raise RealStopError(f"--project needs a git repository, and {os.getcwd()} is not in one")
    place = Place(client, root / f".{client}", in_project=True)
    if place.folder.resolve() == user_place(client).folder.resolve():
        raise RealStopError(
            f"{place.folder} is {place.title}'s folder for every project: leave out --project"
        )
    return place


def places_here(client: str) -> list[Place]:
    """Those whose hooks the client runs when it is started in the working folder."""
    try:
        return [user_place(client), project_place(client)]
    except RealStopError:
        return [user_place(client)]


def find_clients() -> list[str]:
    return [
        client
        for client, variable in FOLDER_VARIABLES.items()
        if which(client) or os.environ.get(variable) or user_place(client).folder.is_dir()
    ]
