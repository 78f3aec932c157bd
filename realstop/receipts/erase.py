"""Deleting turn text in bulk, a little at a time, so that hooks can still write. The receipts stay."""

import sqlite3
import time
from collections.abc import Iterable
from itertools import islice

from realstop.receipts.record import expire_text
from realstop.settings import Settings

TEXTS_PER_TRANSACTION = 200
PAUSE_SECONDS = 0.02  # SQLite has no queue: a waiting hook gets the lock only if it finds it free


def delete_text(database: sqlite3.Connection, receipt_ids: Iterable[int]) -> int:
    """Delete these receipts' text, and say how many had any."""
    remaining, deleted = iter(receipt_ids), 0
    while ids := list(islice(remaining, TEXTS_PER_TRANSACTION)):
        slots = ", ".join("?" * len(ids))
        deleted += database.execute(f"DELETE FROM receipt_texts WHERE receipt IN ({slots})", ids).rowcount
        time.sleep(PAUSE_SECONDS)
    return deleted


def delete_expired_text(database: sqlite3.Connection, settings: Settings) -> None:
    while expire_text(database, settings, TEXTS_PER_TRANSACTION):
        time.sleep(PAUSE_SECONDS)
