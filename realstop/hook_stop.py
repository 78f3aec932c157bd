"""The hook's answer to a Stop event."""

import fcntl
import os
import sqlite3
import time
from binascii import crc32
from typing import NamedTuple

from realstop import regex_cache, store
from realstop.clients.live import client_of, folder_of, read_live_turn, send_back, session_of
from realstop.clients.records import Record, as_text
from realstop.errors import RealStopError
from realstop.home import home_path
from realstop.hook_log import is_self_test, log
from realstop.hook_notices import mode_in, settings_notices, untold
from realstop.hook_verdict import allowed_by, judge_turn, with_owners_rules
from realstop.nudge import write_nudge
from realstop.receipts.record import record, record_sequel
from realstop.sessions import LOCK_WAIT_SECONDS, Session, load_session, save_session
from realstop.settings import Settings, load_settings
from realstop.stop import Stop
from realstop.text import one_line
from realstop.verdict import Verdict

SAME_STOP_SECONDS = 10


class Ruling(NamedTuple):
    answer: Record
    session: Session  # as it must be saved before the answer is given
    judged: tuple[Stop, Verdict] | None = None
    calls_after_block: int | None = None  # where this stop is the first since a block of ours


def answer_stop(payload: Record, started: float) -> Record:
    if payload.get("hook_event_name", "Stop") not in ("Stop", "SubagentStop"):
        raise RealStopError("`hook stop` is registered for an event other than Stop")
    session_id = session_of(payload)
    regex_cache.load()
    settings = load_settings(folder_of(payload) or None)
    if is_self_test():
        return _rule(payload, Session(session_id), settings._replace(mode="block", pause=0.0)).answer

    key = crc32(ascii(sorted(payload.items())).encode())
    by_plugin = "CLAUDE_PLUGIN_ROOT" in os.environ
    database = store.connect(LOCK_WAIT_SECONDS)
    try:
        with open(home_path("hook.lock"), "ab") as lock:
            if not _claim(lock.fileno(), key):
                return {}
            session = load_session(database, session_id)
            if session.switched_off or _already_answered(session, key, by_plugin, started):
                return {}
            settings = settings._replace(mode=mode_in(session, settings))
            ruling = _rule(payload, session._replace(stop_key=key, by_plugin=by_plugin), settings)
            _save(database, ruling, payload, settings, started)
            regex_cache.save()
            return ruling.answer
    finally:
        database.close()


def _claim(lock_file: int, key: int) -> bool:
    """The plugin and `setup` may each run a hook on one stop. The first locks the byte at the stop's key."""
    try:
        fcntl.lockf(lock_file, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, key)
    except (BlockingIOError, PermissionError):
        return False
    return True


def _already_answered(session: Session, key: int, by_plugin: bool, started: float) -> bool:
    """An agent may repeat itself word for word, but that stop comes later and by the same route."""
    since = started - session.saved_at
    return key == session.stop_key and since < (SAME_STOP_SECONDS if by_plugin != session.by_plugin else 0)


def _rule(payload: Record, session: Session, settings: Settings) -> Ruling:
    if payload.get("hook_event_name") == "SubagentStop" or payload.get("agent_id"):
        report = Stop("", as_text(payload.get("last_assistant_message")))
        verdict = allowed_by("subagent", "a subagent's reply is its report", settings)
        return Ruling({}, session, None if settings.paused else (report, verdict))

    for problem in settings.problems:
        log(problem)
    notices = settings_notices(settings)
    if settings.paused:
        session, messages = untold(session, notices)
        return Ruling(_telling(messages), session)

    turn = read_live_turn(payload)
    stop = with_owners_rules(turn.stop, folder_of(payload), notices)
    session = session.in_turn(turn.turn_id)
    verdict = judge_turn(turn._replace(stop=stop), session, settings, notices)
    calls_after = None if session.calls_at_block is None else max(0, stop.tool_count - session.calls_at_block)
    session, messages = untold(session._replace(calls_at_block=None), notices)
    answer = {}
    if verdict.block and settings.mode == "block":
        session = session._replace(blocks=session.blocks + 1, calls_at_block=stop.tool_count)
        answer = send_back(write_nudge(verdict, turn.headless), turn.takes_context)
    elif verdict.block and settings.mode == "soft":
        quote = f' ("{one_line(verdict.quote, 160)}")' if verdict.quote else ""
        messages.append(f"RealStop would have sent the agent back: {verdict.reason}{quote}.")
    return Ruling(answer | _telling(messages), session, (stop, verdict), calls_after)


def _telling(messages: list[str]) -> Record:
    return {"systemMessage": "\n".join(messages)} if messages else {}


def _save(
    database: sqlite3.Connection, ruling: Ruling, payload: Record, settings: Settings, started: float
) -> None:
    """Raises if the session cannot be saved: a block that is not counted could repeat without end."""
    session = ruling.session
    database.execute("BEGIN")  # one commit for all, since each waits for the disk
    if ruling.judged:
        stop, verdict = ruling.judged
        receipt = record(
            database,
            stop,
            verdict,
            settings,
            client=client_of(payload),
            session=session.id,
            cwd=folder_of(payload),
            latency_ms=(time.time() - started) * 1000,
        )
        if session.receipt and ruling.calls_after_block is not None:
            record_sequel(database, session.receipt, ruling.calls_after_block)
        # `realstop wrong` after a block means the block, not the stop that ended the turn.
        if verdict.block or not session.handed_back:
            session = session._replace(receipt=receipt, handed_back=verdict.block)
    save_session(database, session)
    database.commit()
