"""What the page is told, as JSON."""

import sqlite3
from itertools import islice
from typing import Any

from realstop.receipts.explain import explain
from realstop.receipts.read import Filter, Receipt, find_receipts
from realstop.receipts.stats import SCORE_BINS, gather_stats
from realstop.text import one_line, printable

PAGE_SIZE = 25
LATENCY_EDGES_MS = (25, 50, 100, 200, 400, 800, 1600)


def overview(database: sqlite3.Connection, chosen: Filter) -> dict[str, Any]:
    stats = gather_stats(database, chosen)
    latencies = [0] * (len(LATENCY_EDGES_MS) + 1)
    for milliseconds, count in stats.latencies.items():
        latencies[sum(milliseconds >= edge for edge in LATENCY_EDGES_MS)] += count
    return stats.to_json() | {
        "scores": [{"allow": stats.scores[at, 0], "block": stats.scores[at, 1]} for at in range(SCORE_BINS)],
        "latencies": {"edges": LATENCY_EDGES_MS, "counts": latencies},
    }


def page_of_stops(database: sqlite3.Connection, chosen: Filter, before: int) -> dict[str, Any]:
    found = list(islice(find_receipts(database, chosen, before=before), PAGE_SIZE + 1))
    return {"stops": [_summary(receipt) for receipt in found[:PAGE_SIZE]], "more": len(found) > PAGE_SIZE}


def whole_stop(receipt: Receipt) -> Any:
    return _inert(receipt.to_json() | {"explanation": explain(receipt)})


def _summary(receipt: Receipt) -> dict[str, Any]:
    return {
        "id": receipt.id,
        "time": receipt.utc_time,
        "outcome": receipt.outcome,
        "p": receipt.p,
        "decided_by": "gate" if receipt.gate else "rules" if receipt.threshold is None else "model",
        "project": printable(receipt.project),
        "request": one_line(receipt.request or "", 160),
        "reason": receipt.reason,
        "mark": receipt.mark,
    }


def _inert(value: Any) -> Any:
    """Without escapes and bidi overrides, which would act if the text were copied to a terminal."""
    if isinstance(value, dict):
        return {name: _inert(each) for name, each in value.items()}
    if isinstance(value, list):
        return [_inert(each) for each in value]
    return printable(value) if isinstance(value, str) else value
