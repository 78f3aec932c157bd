"""Totals over receipts, for `receipts stats` and the dashboard."""

import sqlite3
import time
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from realstop.receipts.read import Filter, id_ranges
from realstop.receipts.record import ALLOWED, MARKS, OUTCOMES

SCORE_BINS = 40
QUARTER_HOUR = 900  # no zone has a midnight within one, and asking SQLite for each local date is slow

_HAND_BACK = f"outcome != '{ALLOWED}'"
# For each counter of Stats: the receipts that it counts, and its key.
_COUNTED = {
    "quarters": ("1", f"CAST(time / {QUARTER_HOUR} AS INTEGER), outcome"),
    "latencies": ("1", "CAST(latency_ms + 0.5 AS INTEGER)"),
    "gates": ("gate IS NOT NULL", "gate"),
    "kinds": (_HAND_BACK, "coalesce(category, 'unspecified')"),
    "projects": (_HAND_BACK, "project"),
    "sequels": ("outcome = 'blocked' AND calls_after IS NOT NULL", "calls_after > 0"),
    "marks": ("mark IS NOT NULL", "mark"),
    "scores": (
        "threshold IS NOT NULL",
        f"min(CAST(p * {SCORE_BINS} AS INTEGER), {SCORE_BINS - 1}), {_HAND_BACK}",
    ),
}


@dataclass
class Stats:
    quarters: Counter[tuple[int, str]] = field(default_factory=Counter)  # by quarter of an hour and outcome
    latencies: Counter[int] = field(default_factory=Counter)  # by whole milliseconds
    gates: Counter[str] = field(default_factory=Counter)
    kinds: Counter[str] = field(default_factory=Counter)  # of hand-backs, like `projects`
    projects: Counter[str] = field(default_factory=Counter)
    sequels: Counter[int] = field(default_factory=Counter)  # blocks, by whether a tool call followed
    marks: Counter[str] = field(default_factory=Counter)
    scores: Counter[tuple[int, int]] = field(default_factory=Counter)  # by bin, and whether a hand-back

    @cached_property
    def days(self) -> Counter[tuple[str, str]]:
        """By local date and outcome."""
        days: Counter[tuple[str, str]] = Counter()
        for (quarter, outcome), count in self.quarters.items():
            days[time.strftime("%Y-%m-%d", time.localtime(quarter * QUARTER_HOUR)), outcome] += count
        return days

    def outcomes(self) -> dict[str, int]:
        return {name: sum(n for (_, outcome), n in self.days.items() if outcome == name) for name in OUTCOMES}

    def latency_at(self, share: float) -> int | None:
        """The least latency that this share of the stops did not exceed."""
        left = share * self.latencies.total()
        for milliseconds, count in sorted(self.latencies.items()):
            if (left := left - count) <= 0:
                return milliseconds
        return None

    def to_json(self) -> dict[str, Any]:
        dates = sorted({date for date, _ in self.days})
        return {
            "stops": self.days.total(),
            "outcomes": self.outcomes(),
            "after_block": {"more_work": self.sequels[1], "no_more_work": self.sequels[0]},
            "marks": {word: self.marks[word] for word in MARKS},
            "latency_ms": {f"p{rank}": self.latency_at(rank / 100) for rank in (50, 95, 99)},
            "hand_backs_by_kind": dict(self.kinds.most_common()),
            "hand_backs_by_project": dict(self.projects.most_common()),
            "gates": dict(self.gates.most_common()),
            "days": {date: {name: self.days[date, name] for name in OUTCOMES} for date in dates},
        }


def gather_stats(database: sqlite3.Connection, chosen: Filter) -> Stats:
    stats = Stats()
    condition, values = chosen.sql()
    for ids in id_ranges(database):
        where = f"id BETWEEN :low AND :high AND {condition}"
        for name, (counted, key) in _COUNTED.items():
            counter = getattr(stats, name)
            query = f"SELECT count(*), {key} FROM receipts WHERE {counted} AND {where} GROUP BY {key}"
            for count, *group in database.execute(query, values | ids).fetchall():
                counter[group[0] if len(group) == 1 else tuple(group)] += count
    return stats
