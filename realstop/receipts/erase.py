"""Deleting turn text at the owner's word. The receipts themselves stay."""

import sqlite3
from collections.abc import Iterable
from itertools import islice

TEXTS_PER_TRANSACTION = 200  # few enough that a hook never waits long for the lock


def delete_text(database: sqlite3.Connection, receipt_ids: Iterable[int]) -> int:
    """Delete these receipts' text, and say how many had any."""
    remaining, deleted = iter(receipt_ids), 0
    while ids := list(islice(remaining, TEXTS_PER_TRANSACTION)):
        slots = ", ".join("?" * len(ids))
        deleted += database.execute(f"DELETE FROM receipt_texts WHERE receipt IN ({slots})", ids).rowcount
    return deleted
