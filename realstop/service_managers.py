"""launchd and systemd: the file that each reads, and the commands that load and unload it."""

import hashlib
import os
import plistlib
import re
import subprocess
import sys
import time
from pathlib import Path
from typing import Protocol
from xml.parsers.expat import ExpatError

from realstop.errors import RealStopError
from realstop.home import home_dir, home_path
from realstop.text import one_line

LOG_FILE = "server.log"


class Manager(Protocol):
    path: Path

    def render(self, command: list[str]) -> bytes: ...

    def options(self) -> list[str]:
        """What follows `serve` in the job's file."""

    def check(self) -> None:
        """Raise unless the manager can be reached."""

    def start(self) -> None:
        """Start the job from its file, now and at each login."""

    def halt(self) -> None:
        """Stop the job if it is loaded."""

    def remove(self) -> None: ...


def service_manager() -> Manager:
    # A second home, such as a test's, gets a job of its own and cannot remove the first one's.
    own_home = os.environ.get("REALSTOP_HOME")
    name = f"realstop-{hashlib.sha256(os.fsencode(home_dir())).hexdigest()[:8]}" if own_home else "realstop"
    return Launchd(name) if sys.platform == "darwin" else Systemd(name)


class Launchd:
    def __init__(self, name: str) -> None:
        self._label = f"local.{name}"
        self._domain = f"gui/{os.getuid()}"
        self._job = f"{self._domain}/{self._label}"
        self.path = Path.home() / "Library/LaunchAgents" / f"{self._label}.plist"

    def render(self, command: list[str]) -> bytes:
        job = {
            "Label": self._label,
            "ProgramArguments": command,
            "EnvironmentVariables": {"REALSTOP_HOME": home_dir()},
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},
            "ThrottleInterval": 30,
            "ProcessType": "Interactive",  # the default is throttled, and the owner waits on each stop
            "StandardOutPath": home_path(LOG_FILE),
            "StandardErrorPath": home_path(LOG_FILE),
        }
        try:
            return plistlib.dumps(job)
        except ValueError as error:
            raise RealStopError(f"launchd cannot take one of the paths: {error}") from error

    def options(self) -> list[str]:
        try:
            command: list[str] = plistlib.loads(self.path.read_bytes())["ProgramArguments"]
            return command[command.index("serve") + 1 :]
        except (ValueError, LookupError, ExpatError) as error:
            raise _not_ours(self.path) from error

    def check(self) -> None:
        _run("launchctl", "print", self._domain)

    def start(self) -> None:
        _run("launchctl", "enable", self._job)
        bootstrap = ("launchctl", "bootstrap", self._domain, str(self.path))
        if _try(*bootstrap):
            time.sleep(1)  # `bootout` may return before launchd has let go of the label
            _run(*bootstrap)

    def halt(self) -> None:
        _try("launchctl", "bootout", self._job)

    def remove(self) -> None:
        self.halt()
        self.path.unlink(missing_ok=True)


class Systemd:
    def __init__(self, name: str) -> None:
        self._unit = f"{name}.service"
        config = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
        self.path = Path(config, "systemd/user", self._unit)

    def render(self, command: list[str]) -> bytes:
        # Through sh, since systemd refuses a quote in a program's path, and cannot quote a log's.
        shell = ["-c", f'exec "$@" >>"$REALSTOP_HOME/{LOG_FILE}" 2>&1', "realstop", *command]
        lines = [
            "[Unit]",
            "Description=RealStop's judge",
            "StartLimitIntervalSec=300",
            "StartLimitBurst=10",
            "",
            "[Service]",
            f"Environment={_quoted(f'REALSTOP_HOME={home_dir()}')}",
            "ExecStart=/bin/sh " + " ".join(_quoted(word).replace("$", "$$") for word in shell),
            "Restart=on-failure",
            "RestartSec=2",
            "",
            "[Install]",
            "WantedBy=default.target",
        ]
        return os.fsencode("\n".join(lines) + "\n")

    def options(self) -> list[str]:
        unit = self.path.read_text(errors="replace")
        if not (found := re.search(r'^ExecStart=.* "serve"(.*)', unit, re.MULTILINE)):
            raise _not_ours(self.path)
        return [word.strip('"') for word in found[1].split()]

    def check(self) -> None:
        _run("systemctl", "--user", "daemon-reload")

    def start(self) -> None:
        _run("systemctl", "--user", "daemon-reload")
        _try("systemctl", "--user", "reset-failed", self._unit)
        _run("systemctl", "--user", "enable", self._unit)
        _run("systemctl", "--user", "restart", self._unit)

    def halt(self) -> None:
        _try("systemctl", "--user", "stop", self._unit)

    def remove(self) -> None:
        _try("systemctl", "--user", "disable", "--now", self._unit)
        (self.path.parent / "default.target.wants" / self._unit).unlink(missing_ok=True)
        self.path.unlink(missing_ok=True)
        _try("systemctl", "--user", "daemon-reload")


_UNIT_ESCAPES = {code: f"\\x{code:02x}" for code in (*range(0x20), 0x7F)} | {
    ord("\\"): "\\\\",
    ord('"'): '\\"',
    ord("%"): "%%",
}


def _quoted(word: str) -> str:
    return f'"{word.translate(_UNIT_ESCAPES)}"'


def _not_ours(path: Path) -> RealStopError:
    return RealStopError(f"{path} does not run `realstop serve`: write it again with `realstop serve --keep`")


def _run(*command: str) -> None:
    if failure := _try(*command):
        raise RealStopError(
            f"cannot keep the server running: {failure}. Run `realstop serve` in a terminal instead"
        )


def _try(*command: str) -> str | None:
    """Returns why the command failed, if it did."""
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=30, check=False
        )
    except FileNotFoundError:
        return f"this computer has no {command[0]}"
    except subprocess.TimeoutExpired:
        return f"`{' '.join(command)}` did not finish"
    if done.returncode:
        return f"`{' '.join(command)}` failed ({one_line(done.stderr, 200) or done.returncode})"
    return None
