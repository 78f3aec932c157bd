"""What the hook remembers of each client session."""

import sqlite3
import time
from typing import NamedTuple

LOCK_WAIT_SECONDS = 1.0  # for the database; past it the stop is allowed


class Session(NamedTuple):
    """A row of `sessions`; migrations/001_sessions.sql describes the columns."""

    id: str
    saved_at: float = 0.0
    switched_off: bool = False
    wrong_blocks: int = 0
    told: str = ""
    turn: str = ""
    blocks: int = 0
    calls_at_block: int | None = None
    receipt: int | None = None
    handed_back: bool = False
    stop_key: int = 0
    by_plugin: bool = False

    def in_turn(self, turn: str) -> "Session":
        if turn == self.turn:
            return self
        return self._replace(turn=turn, blocks=0, calls_at_block=None, receipt=None, handed_back=False)


def load_session(database: sqlite3.Connection, session_id: str) -> Session:
    columns = ", ".join(Session._fields)
    row = database.execute(f"SELECT {columns} FROM sessions WHERE id = ?", (session_id,)).fetchone()
    return Session(*row) if row else Session(session_id)


def save_session(database: sqlite3.Connection, session: Session) -> None:
    columns, places = ", ".join(Session._fields), ", ".join("?" * len(session))
    row = session._replace(saved_at=time.time())
    database.execute(f"INSERT OR REPLACE INTO sessions ({columns}) VALUES ({places})", row)
