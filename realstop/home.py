"""Where RealStop keeps its state. Paths are strings, since `pathlib` is slow for the hook to import.

install.sh runs this file before anything is installed, so it imports nothing of ours.
"""

import os
import stat
import sys


def home_dir() -> str:
    if chosen := os.environ.get("REALSTOP_HOME"):
        return os.path.abspath(os.path.expanduser(chosen))
    if sys.platform == "darwin":
        return os.path.expanduser("~/Library/Application Support/realstop")
    data_home = os.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share")
    return os.path.join(data_home, "realstop")


def home_path(*parts: str) -> str:
    return os.path.join(home_dir(), *parts)


def ensure_home() -> str:
    """Create the home, for its owner alone, and return it."""
    home = home_dir()
    os.makedirs(home, mode=0o700, exist_ok=True)
    mode = os.stat(home).st_mode
    if mode & stat.S_ISVTX:  # as /tmp is: closing it would lock others out
        raise PermissionError(f"{home} is a shared folder. Set REALSTOP_HOME to a folder of its own.")
    if mode & 0o077:
        os.chmod(home, 0o700)
    return home
