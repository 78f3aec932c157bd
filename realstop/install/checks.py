"""`doctor`'s checks of RealStop's own links: launcher, settings, database, pack, server and judge."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Literal, NamedTuple

from realstop import store
from realstop.approvals import standing_approval
from realstop.errors import RealStopError
from realstop.home import home_dir, home_path
from realstop.hook_log import LOG
from realstop.install.launcher import hook_command, launcher_obstacle
from realstop.install.self_test import HAND_BACK, self_test
from realstop.judges.local import LocalJudge, find_server
from realstop.judges.readiness import judge_obstacle
from realstop.settings import Settings
from realstop.settings_words import describe_judge, describe_mode, describe_pause
from realstop.stop import Stop
from realstop.text import one_line
from realstop_server.installed import verify_pack

RUN_SETUP = "run `realstop setup`"
# Long enough for a pack that leaves short replies to the rules.
PROBE = Stop(HAND_BACK[0], "The release notes list each change since the last tag. " * 8 + HAND_BACK[1])


class Finding(NamedTuple):
    state: Literal["ok", "note", "fail"]
    link: str
    text: str  # a failure's includes its fix


def check_hook() -> Iterator[Finding]:
    if obstacle := launcher_obstacle():
        yield Finding("fail", "hook", f"{obstacle}: {RUN_SETUP}")
        return
    try:
        self_test(hook_command("Stop"))
    except RealStopError as error:
        yield Finding("fail", "hook", f"{error}. To repair it, {RUN_SETUP}")
    else:
        yield Finding("ok", "hook", "its command sends a hand-back back, and lets a right stop through")
    if os.environ.get("REALSTOP_OFF", "") not in ("", "0"):
        yield Finding("note", "hook", "REALSTOP_OFF is set, so it is off in clients started from this shell")
    log = Path(home_path(LOG))
    if log.is_file() and (lines := log.read_text(errors="replace").splitlines()):
        yield Finding("note", "hook", f"the last line of {log} is: {one_line(lines[-1], 300)}")


def check_settings(settings: Settings) -> Iterator[Finding]:
    for problem in settings.problems:
        yield Finding("fail", "settings", problem)
    if not settings.problems:
        yield Finding("ok", "settings", f"strength {settings.strength}, mode {describe_mode(settings)}")
    if settings.softened_by:
        yield Finding("note", "settings", f"paused or softened here by {settings.softened_by}")
    elif settings.paused:
        yield Finding("note", "settings", f"{describe_pause(settings)}: `realstop resume` ends the pause")
    try:
        standing_approval(os.getcwd())
    except RealStopError as error:
        yield Finding("fail", "approvals", str(error))


def check_database() -> Iterator[Finding]:
    if not os.path.isdir(home_dir()):
        return  # the hook's check has failed for it
    path = home_path(store.DATABASE)
    try:
        with closing(store.connect()) as database:
            database.execute("BEGIN IMMEDIATE")
            database.execute("INSERT INTO sessions SELECT * FROM sessions WHERE 0")
    except (OSError, sqlite3.Error, RealStopError) as error:
        fix = "Make it writable and end what locks it, or move it aside to start a new one"
        yield Finding("fail", "database", f"{path} cannot be written, so no stop is blocked ({error}). {fix}")
    else:
        yield Finding("ok", "database", f"{path} can be written")


def check_judge(settings: Settings) -> Iterator[Finding]:
    server, digest = find_server(), None
    if settings.judge == "local":
        try:
            digest = verify_pack(settings.pack).digest
        except RealStopError as error:
            yield Finding("fail", "pack", str(error))
            if not server:
                return
        else:
            yield Finding("ok", "pack", f"every file of the {settings.pack} pack has its recorded hash")
    if obstacle := judge_obstacle(settings, server):
        yield Finding("fail", "judge", f"the rules answer in its place, because {obstacle}")
    elif settings.judge == "jev":
        yield Finding("ok", "judge", f"{describe_judge(settings)} has a key; nothing was sent to try it")
    elif settings.judge == "rules" or not server:
        yield Finding("ok", "judge", describe_judge(settings))
    else:
        if digest not in (None, server.digest):
            fix = "`realstop serve --stop`, then `realstop serve --keep`, brings it into line"
            yield Finding("note", "server", f"it serves another pack than the settings name: {fix}")
        try:
            LocalJudge().score(PROBE, phrase_hit=True)
        except RealStopError as error:
            fix = "Run `realstop serve --stop`, then `realstop serve --keep`"
            yield Finding(
                "fail", "judge", f"the server did not score a turn in the hook's time ({error}). {fix}"
            )
        else:
            yield Finding("ok", "judge", f"a turn was scored by {server.describe()}")


def check_general(settings: Settings) -> Iterator[Finding]:
    if not settings.general_model:
        return
    try:
        verify_pack(settings.general_model, "--general")
    except RealStopError as error:
        yield Finding("fail", "general", str(error))
    else:
        yield Finding("ok", "general", f"every file of {settings.general_model} has its recorded hash")
