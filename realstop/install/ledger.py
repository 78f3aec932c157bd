"""Where `setup` has registered, and what it found there, so that `uninstall` takes out only what it added."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from realstop.errors import RealStopError
from realstop.files import write_atomically
from realstop.home import home_path
from realstop.install.places import Place
from realstop_server.json_files import read_json

LEDGER_FILE = "registrations.json"

# For each place, which of "folder", "skills", "file", "hooks" and the events were there before us.
Ledger = dict[Place, list[str]]


class _Entry(BaseModel):
    client: Literal["claude", "codex"]
    folder: Path
    in_project: bool
    found: list[str]


class _File(BaseModel):
    format_version: Literal[1]
    registrations: list[_Entry]


def read_ledger() -> Ledger:
    path = Path(home_path(LEDGER_FILE))
    try:
        entries = read_json(path, _File).registrations if path.exists() else []
    except RealStopError as error:
        raise RealStopError(
            f"{error}. It lists where the hook is registered: mend it or delete it"
        ) from error
    return {Place(entry.client, entry.folder, entry.in_project): entry.found for entry in entries}


def write_ledger(ledger: Ledger) -> None:
    path = Path(home_path(LEDGER_FILE))
    if not ledger:
        path.unlink(missing_ok=True)
        return
    entries = [place._asdict() | {"found": found} for place, found in ledger.items()]
    file = _File.model_validate({"format_version": 1, "registrations": entries})
    write_atomically(path, file.model_dump_json(indent=2).encode())
