"""Reading receipts. No query holds the database for long, since a reader keeps hooks from writing."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from typing import Any, NamedTuple

from realstop.errors import RealStopError
from realstop.receipts.erase import delete_expired_text
from realstop.receipts.record import ALLOWED
from realstop.settings import load_settings
from realstop.stop import Stop
from realstop.store import connect

IDS_PER_QUERY = 2000
MAX_ID = 2**63 - 1
MAX_SEARCH = 200
_IN_STATE = ("request", "reply", "context")


class Receipt(NamedTuple):
    """A row of `receipts`, with its row of `receipt_texts` where that is still kept."""

    id: int
    time: float
    version: str
    client: str
    session: str
    project: str
    judge: str
    pack: str | None
    raw: float | None
    p: float
    threshold: float | None
    strength: str
    block_optional_offers: int
    gate: str | None
    rule: str | None
    category: str | None
    reason: str
    outcome: str
    latency_ms: float
    tool_count: int
    state_digest: str
    redacted: int
    calls_after: int | None
    mark: str | None
    marked_at: float | None
    request: str | None
    reply: str | None
    quote: str | None
    context: str | None

    @property
    def block(self) -> bool:
        """The verdict, whether or not the mode let the hook act on it."""
        return self.outcome != ALLOWED

    @property
    def decision(self) -> str:
        return "block" if self.block else "allow"

    @property
    def utc_time(self) -> str:
        return (
            datetime.fromtimestamp(self.time, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        )

    def to_json(self) -> dict[str, Any]:
        fields = {name: value for name, value in self._asdict().items() if name not in _IN_STATE}
        return fields | {
            "time": self.utc_time,
            "decision": self.decision,
            "block_optional_offers": bool(self.block_optional_offers),
            "redacted": bool(self.redacted),
            "state": self.row(),
        }

    def row(self) -> dict[str, Any] | None:
        if self.context is None:
            return None
        return {"request": self.request, "reply": self.reply, **json.loads(self.context)}

    def stop(self) -> Stop | None:
        row = self.row()
        return None if row is None else Stop.from_row(row)


class Filter(NamedTuple):
    decision: str | None = None  # "block" or "allow"
    client: str | None = None
    judge: str | None = None
    project: str | None = None
    session: str | None = None
    mark: str | None = None  # "right", "wrong" or "any"
    since: float | None = None
    until: float | None = None
    search: str | None = None  # in the request or the reply, whatever the case of A to Z

    def sql(self) -> tuple[str, dict[str, Any]]:
        """A condition on a row of `receipts`, and its named parameters."""
        given = {name: value for name, value in self._asdict().items() if value not in (None, "")}
        if self.search:
            given["search"] = f"%{self.search.translate(_LIKE_ESCAPES)}%"
        return " AND ".join(_CONDITIONS[name] for name in given) or "1", given


_LIKE_ESCAPES = str.maketrans({char: f"\\{char}" for char in "\\%_"})
_CONDITIONS = {
    "decision": f"(outcome = '{ALLOWED}') = (:decision = 'allow')",
    **{name: f"{name} = :{name}" for name in ("client", "judge", "project", "session")},
    "mark": "mark IS NOT NULL AND :mark IN (mark, 'any')",
    "since": "receipts.time >= :since",
    "until": "receipts.time < :until",
    "search": "EXISTS (SELECT 1 FROM receipt_texts AS said WHERE said.receipt = id AND "
    r"(said.request LIKE :search ESCAPE '\' OR said.reply LIKE :search ESCAPE '\'))",
}
_COLUMNS = ", ".join("receipts.time" if name == "time" else name for name in Receipt._fields)
_SELECT = f"SELECT {_COLUMNS} FROM receipts LEFT JOIN receipt_texts ON receipt = id"


@contextmanager
def open_receipts() -> Iterator[sqlite3.Connection]:
    """The database, without any text that has expired since a hook last ran."""
    with closing(connect()) as database:
        delete_expired_text(database, load_settings())
        yield database


def get_receipt(database: sqlite3.Connection, receipt_id: int) -> Receipt | None:
    if not 0 < receipt_id <= MAX_ID:
        return None
    row = database.execute(f"{_SELECT} WHERE id = ?", (receipt_id,)).fetchone()
    return None if row is None else Receipt(*row)


def require_receipt(database: sqlite3.Connection, receipt_id: int) -> Receipt:
    if receipt := get_receipt(database, receipt_id):
        return receipt
    raise RealStopError(f"There is no receipt {receipt_id}. `realstop receipts` lists them.")


def id_ranges(database: sqlite3.Connection, before: int = MAX_ID) -> list[dict[str, int]]:
    """Parameters `low` and `high` that cover every id below `before`, oldest first."""
    first, last = database.execute(
        "SELECT (SELECT min(id) FROM receipts), (SELECT max(id) FROM receipts)"
    ).fetchone()
    if first is None:
        return []
    last = min(last, before - 1)
    return [
        {"low": low, "high": min(low + IDS_PER_QUERY - 1, last)}
        for low in range(first, last + 1, IDS_PER_QUERY)
    ]


def find_ids(
    database: sqlite3.Connection, chosen: Filter, newest_first: bool = True, before: int = MAX_ID
) -> Iterator[int]:
    condition, values = chosen.sql()
    step = -1 if newest_first else 1
    query = f"SELECT id FROM receipts WHERE id BETWEEN :low AND :high AND {condition} ORDER BY id"
    for ids in id_ranges(database, before)[::step]:
        yield from (row[0] for row in database.execute(query, values | ids).fetchall()[::step])


def find_receipts(
    database: sqlite3.Connection, chosen: Filter, newest_first: bool = True, before: int = MAX_ID
) -> Iterator[Receipt]:
    """Stream the receipts that pass a filter."""
    for receipt_id in find_ids(database, chosen, newest_first, before):
        yield require_receipt(database, receipt_id)
