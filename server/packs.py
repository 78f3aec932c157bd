"""Installing a pack. It is gathered, checked and tried beside the one in use, which it replaces only then."""

import fcntl
import os
import shutil
from collections.abc import Callable
from pathlib import Path

import realstop_pack
from realstop.errors import RealStopError
from realstop.files import write_atomically
from realstop.home import ensure_home
from realstop_server.fetch import Progress, cached_copy, download
from realstop_server.installed import RECORD_FILE, InstalledPack, Record, pack_folder
from realstop_server.manifest import FileName, PinnedPack, pinned_pack
from realstop_server.model import try_pack
from realstop_server.pack_settings import Reference

SHIPPED_FILES = Path(realstop_pack.__file__).parent


def install_pack(
    name: str,
    pack_dir: str | os.PathLike[str] | None = None,
    hashes: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
    trial: Callable[[InstalledPack], tuple[Reference, ...]] = try_pack,
) -> InstalledPack:
    """Install from `pack_dir`, or else from the hub. `hashes` is a manifest to trust in place of ours."""
    folder = pack_folder(name)
    pinned = pinned_pack(name, Path(hashes).expanduser() if hashes else None)
    source = Path(pack_dir).expanduser() if pack_dir else None
    if source and not source.is_dir():
        raise RealStopError(f"{source} is not a folder")
    draft = folder.with_name(f".{name}.new")
    try:
        ensure_home()
        folder.parent.mkdir(mode=0o700, exist_ok=True)
        with folder.with_name(f".{name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            draft.mkdir(mode=0o700, exist_ok=True)
            for file in sorted(pinned.files, key=lambda file: pinned.files[file].size):
                _gather(pinned, file, draft / file, source, folder, progress or _no_progress)
            for leftover in draft.iterdir():
                if leftover.name not in pinned.files:
                    leftover.unlink()
            record = Record(format_version=1, own_manifest=bool(hashes), pinned=pinned, references=())
            record.references = trial(InstalledPack(name, draft, record))
            write_atomically(draft / RECORD_FILE, record.model_dump_json(indent=2).encode())
            _replace_folder(folder, draft)
    except BlockingIOError as error:
        raise RealStopError(f"another process is installing the {name} pack") from error
    except OSError as error:
        raise RealStopError(f"cannot install the {name} pack in {folder.parent}: {error}") from error
    return InstalledPack(name, folder, record)


def _no_progress(name: str, done: int, size: int) -> None:
    pass


def _gather(
    pack: PinnedPack, name: FileName, target: Path, source: Path | None, in_use: Path, progress: Progress
) -> None:
    file = pack.files[name]
    origin = SHIPPED_FILES if file.shipped else source
    if origin and (mismatch := file.mismatch(origin / name)):
        raise RealStopError(f"{origin / name} {mismatch}")
    if not file.mismatch(target):
        return
    target.unlink(missing_ok=True)  # it may be a link to a file in use
    if not file.mismatch(in_use / name):
        _link_or_copy(in_use / name, target)
    elif origin:
        shutil.copyfile(origin / name, target)
    elif not pack.repository:
        raise RealStopError("the manifest names no repository: give the pack's folder with --pack-dir")
    elif (cached := cached_copy(pack, name)) and not file.mismatch(cached):
        shutil.copyfile(cached, target)
    else:
        download(pack, name, target, progress)
    progress(name, file.size, file.size)


def _link_or_copy(path: Path, target: Path) -> None:
    try:
        target.hardlink_to(path)
    except OSError:  # not every file system has hard links
        shutil.copyfile(path, target)


def _replace_folder(folder: Path, draft: Path) -> None:
    old = draft.with_suffix(".old")
    shutil.rmtree(old, ignore_errors=True)
    if folder.exists():
        folder.rename(old)
    draft.rename(folder)
    shutil.rmtree(old, ignore_errors=True)
