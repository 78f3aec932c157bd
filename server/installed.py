"""An installed pack: its folder in the home, the record of what was put there, and the check before use."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel

from realstop.errors import RealStopError
from realstop.home import home_path
from realstop_server.json_files import read_json
from realstop_server.manifest import PACK_NAME, SHIPPED_MANIFEST, Manifest, PinnedPack, pinned_pack
from realstop_server.pack_settings import Reference

RECORD_FILE = "installed.json"


class Record(BaseModel, extra="forbid"):
    format_version: Literal[1]
    own_manifest: bool  # the owner vouched for `pinned` with --hashes
    pinned: PinnedPack
    references: tuple[Reference, ...]  # scored in fp32 at setup, for a pack that ships none


class InstalledPack(NamedTuple):
    name: str
    folder: Path
    record: Record

    @property
    def digest(self) -> str:
        return self.record.pinned.digest


def pack_folder(name: str) -> Path:
    if not re.fullmatch(PACK_NAME, name):
        raise RealStopError(f"{name!r} is not a pack's name; give a folder with --pack-dir")
    return Path(home_path("packs", name))


def is_installed(name: str) -> bool:
    return (pack_folder(name) / RECORD_FILE).is_file()


def why_missing(name: str, option: str = "--pack") -> str:
    """For a pack that is not installed. `setup` cannot fetch a mistyped name, so it is not advised."""
    if name not in (known := read_json(SHIPPED_MANIFEST, Manifest).packs):
        return f"no pack named {name!r} is installed, and RealStop's own are {', '.join(known)}"
    return f"the {name} pack is not installed: run `realstop setup {option} {name}`"


def verify_pack(name: str, option: str = "--pack") -> InstalledPack:
    """Hash every file of the pack. Raises RealStopError, naming the first one that has changed."""
    folder = pack_folder(name)
    fix = f"run `realstop setup {option} {name}`"
    if not is_installed(name):
        raise RealStopError(f"there is no {folder / RECORD_FILE}, so {why_missing(name, option)}")
    try:
        record = read_json(folder / RECORD_FILE, Record)
    except RealStopError as error:
        raise RealStopError(f"{error}; {fix}") from error
    if record.own_manifest:
        fix += " with your --pack-dir and --hashes"
    elif record.pinned.digest != pinned_pack(name).digest:
        raise RealStopError(f"{folder / RECORD_FILE} is of another RealStop version's {name} pack: {fix}")
    files = record.pinned.files
    with ThreadPoolExecutor() as pool:
        mismatches = pool.map(lambda file: files[file].mismatch(folder / file), files)
    for file, mismatch in zip(files, mismatches, strict=True):
        if mismatch:
            raise RealStopError(f"{folder / file} {mismatch}, so it differs from {RECORD_FILE}: {fix}")
    return InstalledPack(name, folder, record)
