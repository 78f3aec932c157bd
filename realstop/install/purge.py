"""Deleting RealStop's home. REALSTOP_HOME may name a folder that holds other things, so only our names go."""

import os
import shutil
from fnmatch import fnmatchcase
from pathlib import Path

from realstop import regex_cache, server_lock, server_record, service_managers, store
from realstop.approvals import approvals_path
from realstop.home import home_dir, home_path
from realstop.hook_log import LOG
from realstop.install.launcher import LAUNCHER
from realstop.install.ledger import LEDGER_FILE
from realstop.install.registration import BACKUPS
from realstop.learning.lessons import HEADS
from realstop.receipts.signing import KEY_FILE
from realstop.settings import settings_path
from realstop_server import installed

ENVIRONMENT = "realstop-env"  # the private one that install.sh makes
PACKS = "packs"


def purge_home() -> list[str]:
    """Returns the names in the home that are not ours, and so remain."""
    home = Path(home_dir())
    link = Path.home() / ".local/bin/realstop"
    if link.is_symlink() and link.resolve() == Path(home_path(ENVIRONMENT, "bin/realstop")).resolve():
        link.unlink()
    if not home.is_dir():
        return []
    _delete_packs(home / PACKS)
    patterns = [each for name in _our_names() for each in (name, f".{name}.*.tmp")]  # a crash leaves drafts
    for path in list(home.iterdir()):
        if any(fnmatchcase(path.name, pattern) for pattern in patterns):
            _delete(path)
    _remove_if_empty(home)
    return sorted(os.listdir(home)) if home.exists() else []


def _our_names() -> list[str]:
    return [
        os.path.basename(approvals_path()),
        os.path.basename(settings_path()),
        BACKUPS,
        ENVIRONMENT,
        HEADS,
        KEY_FILE,
        LAUNCHER,
        LEDGER_FILE,
        "hook.lock",
        f"{LOG}*",
        f"{regex_cache.CACHE}*",
        f"{store.DATABASE}*",
        server_lock.LOCK_FILE,
        server_record.RECORD_FILE,
        service_managers.LOG_FILE,
    ]


def _delete_packs(folder: Path) -> None:
    for path in list(folder.glob("*")):
        unfinished = path.name.startswith(".") and path.suffix in (".lock", ".new", ".old")
        if unfinished or (path / installed.RECORD_FILE).is_file():
            _delete(path)
    _remove_if_empty(folder)


def _delete(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink()


def _remove_if_empty(folder: Path) -> None:
    if folder.is_dir() and not folder.is_symlink() and not os.listdir(folder):
        folder.rmdir()
