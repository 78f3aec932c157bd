"""Keeping, reading and forgetting lessons."""

import json
import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from realstop.errors import RealStopError
from realstop.home import home_path
from realstop.receipts.record import padding
from realstop.receipts.state import digest
from realstop.stop import Stop

HEADS = "personal-heads"  # the folder of heads that were fitted to the lessons
REPLY_IN_KEY = 120


class Lesson(NamedTuple):
    id: int
    time: float
    sitting: float
    turn: str
    hand_back: bool
    stop: Stop


def turn_key(stop: Stop) -> str:
    """Of a redacted stop. A transcript may hold more of a reply's start than the hook was given."""
    return digest([stop.request, " ".join(stop.reply.split())[-REPLY_IN_KEY:], stop.tool_count])


def stop_digest(stop: Stop) -> str:
    return digest(stop.to_row())


@contextmanager
def transaction(database: sqlite3.Connection) -> Iterator[None]:
    database.execute("BEGIN IMMEDIATE")
    with database:
        yield


def read_lessons(database: sqlite3.Connection) -> list[Lesson]:
    """Oldest first."""
    rows = database.execute("SELECT id, time, sitting, turn, hand_back, state FROM lessons ORDER BY id")
    return [
        Lesson(number, when, sitting, turn, bool(hand_back), Stop.from_row(json.loads(state)))
        for number, when, sitting, turn, hand_back, state in rows.fetchall()
    ]


def lesson_ids(database: sqlite3.Connection) -> list[int]:
    return [row[0] for row in database.execute("SELECT id FROM lessons ORDER BY id")]


def keep_lesson(database: sqlite3.Connection, stop: Stop, hand_back: bool, sitting: float) -> int:
    """Keep a redacted stop, in place of any earlier lesson about the same turn, and return its id."""
    state = json.dumps(stop.to_row(), ensure_ascii=False, separators=(",", ":"))
    values = (time.time(), sitting, turn_key(stop), hand_back, padding(database, {"state": state}), state)
    kept = database.execute(
        "INSERT OR REPLACE INTO lessons (time, sitting, turn, hand_back, padding, state) "
        "VALUES (?, ?, ?, ?, ?, ?)",
        values,
    )
    return kept.lastrowid or 0


def skip_turn(database: sqlite3.Connection, turn: str) -> None:
    database.execute("INSERT OR IGNORE INTO skipped_turns VALUES (?)", (turn,))


def skipped_turns(database: sqlite3.Connection) -> set[str]:
    return {row[0] for row in database.execute("SELECT turn FROM skipped_turns")}


def forget_lesson(database: sqlite3.Connection, lesson_id: int | None) -> Lesson:
    """Forget one lesson, by default the latest, and every head that may have seen it."""
    with transaction(database):
        matching = [lesson for lesson in read_lessons(database) if lesson_id in (None, lesson.id)]
        if not matching:
            which = "are no lessons" if lesson_id is None else f"is no lesson {lesson_id}"
            raise RealStopError(f"There {which}. `realstop learn --list` shows those that are kept.")
        lesson = matching[-1]
        database.execute("DELETE FROM lessons WHERE id = ?", (lesson.id,))
        database.execute("DELETE FROM vectors WHERE stop = ?", (stop_digest(lesson.stop),))
        _drop_heads()
    return lesson


def forget_all(database: sqlite3.Connection) -> int:
    """Returns how many lessons there were."""
    with transaction(database):
        count = database.execute("DELETE FROM lessons").rowcount
        database.execute("DELETE FROM skipped_turns")
        database.execute("DELETE FROM vectors")
        _drop_heads()
    return count


def _drop_heads() -> None:
    with suppress(FileNotFoundError):
        shutil.rmtree(home_path(HEADS))
