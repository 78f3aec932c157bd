"""Adding the hooks and the skill to a place, and taking them out. Changes can be shown first."""

import difflib
import hashlib
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from realstop.errors import RealStopError
from realstop.files import write_atomically
from realstop.home import home_path
from realstop.install.codex_trust import trusted_neighbours
from realstop.install.hooks_file import HooksFile, read_small_file
from realstop.install.ledger import read_ledger, write_ledger
from realstop.install.places import Place
from realstop.settings_file import home_locked

BACKUPS = "client-backups"
SKILL = Path(__file__).with_name("SKILL.md")
SKILL_MARK = b"<!-- Installed by RealStop."
# Without a record, empty keys go, and files and folders stay.
FOUND_IF_UNKNOWN = ["folder", "skills", "file"]


class Change(NamedTuple):
    path: Path
    before: bytes | None  # None: there is no file
    after: bytes | None

    def diff(self) -> list[str]:
        """With no unchanged lines, since settings may hold keys."""
        old, new = ((side or b"").decode("utf-8-sig").splitlines() for side in (self.before, self.after))
        return list(difflib.unified_diff(old, new, n=0, lineterm=""))[2:]


def plan_register(place: Place) -> list[Change]:
    file = HooksFile(place.hooks_path)
    file.add_ours()
    return _changes(Change(file.path, file.original, file.to_bytes()), place, SKILL.read_bytes())


def plan_unregister(place: Place) -> list[Change]:
    file = HooksFile(place.hooks_path)
    after = file.original
    if file.ours():
        found = read_ledger().get(place, FOUND_IF_UNKNOWN)
        file.remove_ours(found, trusted_neighbours(file) if place.client == "codex" else ())
        after = file.to_bytes() if file.document or "file" in found else None
    return _changes(Change(file.path, file.original, after), place, None)


def register(place: Place) -> list[Path]:
    """Returns the backups. Plans again, as the client may have saved its settings meanwhile."""
    with home_locked():
        ledger, file = read_ledger(), HooksFile(place.hooks_path)
        if not file.ours():
            paths = {"folder": place.folder, "skills": place.skill_path.parents[1], "file": file.path}
            ledger[place] = [name for name, path in paths.items() if path.exists()] + file.containers()
        ledger.setdefault(place, FOUND_IF_UNKNOWN)
        write_ledger(ledger)  # first, so that nothing is ever registered that `uninstall` cannot find
        return _apply(plan_register(place), place)


def unregister(place: Place) -> list[Path]:
    with home_locked():
        backups = _apply(plan_unregister(place), place)
        ledger = read_ledger()
        found = ledger.pop(place, FOUND_IF_UNKNOWN)
        skill_folder = place.skill_path.parent
        for name, folder in {
            "skill": skill_folder,
            "skills": skill_folder.parent,
            "folder": place.folder,
        }.items():
            if name not in found:
                with suppress(OSError):  # it holds somebody else's files
                    folder.rmdir()
        write_ledger(ledger)
        return backups


def _changes(hooks: Change, place: Place, skill: bytes | None) -> list[Change]:
    changes = [hooks]
    installed = read_small_file(place.skill_path)
    if installed is None or SKILL_MARK in installed:
        changes.append(Change(place.skill_path, installed, skill))
    return [change for change in changes if change.before != change.after]


def _apply(changes: list[Change], place: Place) -> list[Path]:
    backups = []
    for change in changes:
        if change.before is not None and change.path == place.hooks_path:
            backups.append(_back_up(change.before, f"{place.client}-{change.path.name}"))
        try:
            if change.after is None:
                change.path.resolve().unlink()
            else:
                write_atomically(change.path, change.after)
        except OSError as error:
            raise RealStopError(f"cannot change {change.path}: {error.strerror}") from error
    return backups


def _back_up(content: bytes, name: str) -> Path:
    """In the home: beside the file, a copy that may hold keys could be committed with dotfiles."""
    stamp = f"{time.strftime('%Y%m%d-%H%M%S')}-{hashlib.sha256(content).hexdigest()[:8]}"
    path = Path(home_path(BACKUPS, f"{stamp}-{name}"))
    write_atomically(path, content)
    return path
