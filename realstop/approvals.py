"""Reading the owner's standing approvals. They live in the home, where no repository can add one."""

import json
import os
from typing import NamedTuple

from realstop.errors import RealStopError
from realstop.home import home_path
from realstop.projects import folders_up_to_root, project_of

FORMAT_VERSION = 1
MAX_FILE_BYTES = 1 << 20


class Approval(NamedTuple):
    id: int
    text: str
    project: str | None  # None for every project


def approvals_path() -> str:
    return home_path("approvals.json")


def standing_approval(folder: str) -> str | None:
    """The approvals in force in `folder`, one a line, for `Stop`. Raises RealStopError for a damaged file."""
    return "\n".join(approval.text for approval in in_force(read_approvals(), folder)) or None


def in_force(approvals: list[Approval], folder: str) -> list[Approval]:
    projects = {None, project_of(folder), *folders_up_to_root(folder)} if approvals and folder else {None}
    return [approval for approval in approvals if approval.project in projects]


def read_approvals() -> list[Approval]:
    path = approvals_path()
    if not os.path.lexists(path):
        return []
    try:
        if not os.path.isfile(path) or os.path.getsize(path) > MAX_FILE_BYTES:
            raise ValueError(f"it is not a file of at most {MAX_FILE_BYTES >> 20} MB")
        with open(path, encoding="utf-8-sig") as file:
            stored = json.load(file)
        if stored["format_version"] > FORMAT_VERSION:
            raise RealStopError(f"{path} was written by a newer RealStop. Upgrade to read it.")
        approvals = [Approval(**entry) for entry in stored["approvals"]]
        if not all(map(_is_sound, approvals)):
            raise TypeError
    except (OSError, ValueError, RecursionError, KeyError, TypeError) as error:
        cause = "it does not hold a list of approvals" if isinstance(error, KeyError | TypeError) else error
        raise RealStopError(f"{path} cannot be read: {cause}. Mend it, or delete it.") from error
    return approvals


def _is_sound(approval: Approval) -> bool:
    return (
        isinstance(approval.id, int)
        and isinstance(approval.text, str)
        and isinstance(approval.project, str | None)
    )
