"""The hook's answer to the prompts `realstop off`, `realstop on` and `realstop wrong`."""

import sqlite3
from contextlib import closing

from realstop import store
from realstop.clients.live import client_of, folder_of, session_of, swallow_prompt
from realstop.clients.records import Record
from realstop.errors import RealStopError
from realstop.hook_log import is_self_test, log_error
from realstop.hook_notices import WRONG_BLOCKS_TO_GO_SOFT
from realstop.receipts.read import get_receipt
from realstop.receipts.record import OUTCOME_OF_MODE, mark
from realstop.sessions import LOCK_WAIT_SECONDS, Session, load_session, save_session
from realstop.settings import load_settings
from realstop.text import one_line


def answer_prompt(payload: Record, command: str) -> Record:
    if is_self_test():
        return {}
    try:
        with closing(store.connect(LOCK_WAIT_SECONDS)) as database:
            database.execute("BEGIN IMMEDIATE")
            session = load_session(database, session_of(payload))
            if command == "off":
                session = session._replace(switched_off=True)
                message = 'RealStop is off for this session. Type "realstop on" to bring it back.'
            elif command == "on":
                session, message = _switch_on(session, payload)
            else:
                session, message = _mark_wrong(database, session)
            save_session(database, session)
            database.execute("COMMIT")
    except (OSError, sqlite3.Error, RealStopError) as error:
        log_error(f"`realstop {command}` was not saved", error)
        message = f'RealStop could not save "realstop {command}": {one_line(str(error), 300)}'
    return swallow_prompt(client_of(payload), message)


def _switch_on(session: Session, payload: Record) -> tuple[Session, str]:
    settings = load_settings(folder_of(payload) or None)
    message = "RealStop is on for this session."
    if settings.paused or settings.mode != "block":
        message += (
            f" Its settings still have it {'paused' if settings.paused else f'in {settings.mode} mode'}."
        )
    return session._replace(switched_off=False, wrong_blocks=0), message


def _mark_wrong(database: sqlite3.Connection, session: Session) -> tuple[Session, str]:
    receipt = get_receipt(database, session.receipt or 0)
    if receipt is None:
        return session, "RealStop has no verdict to mark in this session."
    if receipt.outcome == OUTCOME_OF_MODE["block"] and receipt.mark != "wrong":
        session = session._replace(wrong_blocks=session.wrong_blocks + 1)
    mark(database, receipt.id, "wrong")
    verdict = "block" if receipt.block else "allow"
    message = (
        f"RealStop marked its verdict to {verdict} as wrong (receipt {receipt.id}), for `realstop learn`."
    )
    if session.wrong_blocks >= WRONG_BLOCKS_TO_GO_SOFT:
        message += ' It will not block again in this session, unless you type "realstop on".'
    return session, message
