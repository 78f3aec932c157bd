"""Writing receipts. Each function works inside the caller's transaction, or else makes its own."""

import json
import sqlite3
import time

from realstop import __version__
from realstop.hook_log import log_error
from realstop.projects import project_of
from realstop.receipts.state import digest, redact_quote, redact_stop
from realstop.settings import Settings
from realstop.stop import Stop
from realstop.text import well_formed
from realstop.verdict import Verdict

ALLOWED = "allowed"
OUTCOME_OF_MODE = {"block": "blocked", "soft": "warned", "shadow": "shadowed"}
OUTCOMES = (ALLOWED, *OUTCOME_OF_MODE.values())
MARKS = ("right", "wrong")
DAY_SECONDS = 86_400
EXPIRED_PER_STOP = 25


def record(
    database: sqlite3.Connection,
    stop: Stop,
    verdict: Verdict,
    settings: Settings,
    *,
    client: str,
    session: str,
    cwd: str,
    latency_ms: float,
) -> int | None:
    """Store a receipt and return its id, or log why the database would not take it and return None.

    `settings` are those that the hook acted on: its `mode` says what came of a verdict to block.
    """
    judged = stop.bounded()
    kept = redact_stop(judged)
    row, now = kept.to_row(), time.time()
    receipt = {
        **{name: value for name, value in verdict._asdict().items() if name not in ("block", "quote")},
        "time": now,
        "version": __version__,
        "client": client,
        "session": well_formed(session[:200]),
        "project": well_formed(project_of(cwd)) if cwd else "",
        "strength": settings.strength,
        "block_optional_offers": settings.block_optional_offers,
        "outcome": OUTCOME_OF_MODE[settings.mode] if verdict.block else ALLOWED,
        "latency_ms": round(latency_ms, 1),
        "tool_count": stop.tool_count,
        "state_digest": digest(row),
        "redacted": kept != judged,
    }
    texts = {
        "request": row.pop("request"),
        "reply": row.pop("reply"),
        "quote": verdict.quote if kept == judged else redact_quote(verdict.quote, kept),
        "context": json.dumps(row, ensure_ascii=False, separators=(",", ":")),
    }
    inside_callers = database.in_transaction
    try:
        database.execute("SAVEPOINT receipt")
        receipt_id = _insert(database, "receipts", receipt)
        if settings.store_text:
            place = {"receipt": receipt_id, "time": now, "padding": padding(database, texts)}
            _insert(database, "receipt_texts", {**place, **texts})
        expire_text(database, settings, EXPIRED_PER_STOP)
        database.execute("RELEASE receipt")
    except sqlite3.Error as error:
        if inside_callers and database.in_transaction:  # a full disk may have ended it already
            database.execute("ROLLBACK TO receipt")
        else:
            database.rollback()
        log_error("kept no receipt", error)
        return None
    return receipt_id


def record_sequel(database: sqlite3.Connection, receipt_id: int, calls_after: int) -> None:
    """Note how many tool calls the agent made between a block and its next stop."""
    database.execute("UPDATE receipts SET calls_after = ? WHERE id = ?", (calls_after, receipt_id))


def mark(database: sqlite3.Connection, receipt_id: int, word: str | None) -> bool:
    """Mark a verdict "right" or "wrong" for `learn`, or clear its mark. False if there is no such receipt."""
    changed = database.execute(
        "UPDATE receipts SET mark = ?, marked_at = ? WHERE id = ?",
        (word, time.time() if word else None, receipt_id),
    )
    return changed.rowcount == 1


def expire_text(database: sqlite3.Connection, settings: Settings, at_most: int) -> int:
    """Delete the oldest texts that are past their time, and say how many."""
    return database.execute(
        "DELETE FROM receipt_texts WHERE receipt IN "
        "(SELECT receipt FROM receipt_texts WHERE time < ? ORDER BY time LIMIT ?)",
        (time.time() - settings.text_retention_days * DAY_SECONDS, at_most),
    ).rowcount


def padding(database: sqlite3.Connection, texts: dict[str, str]) -> bytes:
    """As many zeros as put all of the text on overflow pages, which never move and are wiped when freed.

    SQLite moves the rest of a row about as its neighbours go, and leaves copies that `secure_delete` misses.
    It fills overflow pages whole from the row's end, if that leaves the leaf an eighth of a page or more.
    """
    page: int = database.execute("PRAGMA page_size").fetchone()[0]
    size = sum(len(text.encode()) for text in texts.values())
    return bytes(page // 8 + -size % (page - 4))


def _insert(database: sqlite3.Connection, table: str, values: dict[str, object]) -> int:
    slots = ", ".join("?" * len(values))
    cursor = database.execute(
        f"INSERT INTO {table} ({', '.join(values)}) VALUES ({slots})", (*values.values(),)
    )
    return cursor.lastrowid or 0
