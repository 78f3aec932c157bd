"""The command that clients run, and the script in the home that it names.

Codex trusts a hook by the hash of its command, so what an upgrade changes goes in the script.
"""

import json
import os
import re
import shlex
import sys
from pathlib import Path

import realstop
from realstop.errors import RealStopError
from realstop.files import write_atomically
from realstop.home import ensure_home, home_dir, home_path
from realstop.text import well_formed

LAUNCHER = "realstop-hook"
ENTRY = str(Path(realstop.__file__).with_name("hook_entry.py"))
ARGUMENT_OF_EVENT = {"Stop": "stop", "UserPromptSubmit": "prompt"}
PROGRAM_GONE = "RealStop's program was moved or deleted, so no stop is judged. Install it again."

# One shell word, so that a line which also runs something else is never taken for ours.
_OUR_COMMAND = re.compile(
    rf"""(?:[\w@%+=:,./-]*/{LAUNCHER}|'(?:[^']|'"'"')*/{LAUNCHER}') (?:stop|prompt) \|\| true"""
)
_SCRIPT = """\
#!/bin/sh
# Written by `realstop setup` (format 1), and run by Claude Code and Codex.
home={home}
python={python}
entry={entry}
if [ -x "$python" ] && [ -f "$entry" ]; then
    REALSTOP_HOME=${{REALSTOP_HOME:-$home}} exec "$python" -I -S "$entry" "$@"
fi
case "$1:${{REALSTOP_OFF:-0}}" in stop:0) echo {notice} ;; esac
"""


def launcher_path() -> Path:
    return Path(home_path(LAUNCHER))


def hook_command(event: str) -> str:
    """Means the same in sh, bash, zsh and fish. `|| true`: an exit status of 2 would read as a block."""
    path = str(launcher_path())
    if well_formed(path) != path:
        raise RealStopError(
            f"{path} is not UTF-8, so JSON cannot name it: set REALSTOP_HOME to another folder"
        )
    return f"{shlex.quote(path)} {ARGUMENT_OF_EVENT[event]} || true"


def is_our_command(command: str) -> bool:
    """Whichever home it was registered from."""
    return bool(_OUR_COMMAND.fullmatch(command))


def launcher_obstacle() -> str | None:
    """Why the launcher would not run this copy of RealStop."""
    path = launcher_path()
    if not (path.is_file() and os.access(path, os.X_OK)):
        return f"{path} is missing, or cannot be run"
    if os.fsencode(f"\nentry={shlex.quote(ENTRY)}\n") not in path.read_bytes():
        return f"{path} runs another copy of RealStop"
    return None


def _script() -> bytes:
    words = {
        "home": home_dir(),
        "python": sys.executable,
        "entry": ENTRY,
        "notice": json.dumps({"systemMessage": PROGRAM_GONE}),
    }
    return os.fsencode(_SCRIPT.format_map({name: shlex.quote(word) for name, word in words.items()}))


def write_launcher() -> None:
    ensure_home()
    write_atomically(launcher_path(), _script(), new_file_mode=0o700)
    launcher_path().chmod(0o700)
