"""Invented receipts for measuring and picturing the dashboard. Their scores are random, not a model's."""

import random
import time
from contextlib import closing

from realstop.judges import Score
from realstop.pipeline import decide
from realstop.receipts.record import DAY_SECONDS, mark, record, record_sequel
from realstop.settings import Settings
from realstop.stop import Stop, ToolCall
from realstop.store import connect

THRESHOLDS = {"light": 0.88, "moderate": 0.68, "hard": 0.47}
PROJECTS = {"billing-api": 9, "storefront": 7, "data-import": 4, "mobile-app": 3, "infra": 2, "handbook": 1}
KINDS = {"deferral": 4, "permission_for_decided_work": 3, "hands_work_to_user": 1}
TASKS = (
    ("Add paging to the invoices endpoint", "api/invoices.py"),
    ("Fix the rounding of refunds in other currencies", "billing/refunds.py"),
    ("Make the importer skip duplicate rows", "importer/rows.py"),
    ("Move the session cache to Redis", "web/sessions.py"),
    ("Retry failed webhooks with a back-off", "hooks/deliver.py"),
    ("Rename the legacy plan flag everywhere", "plans/flags.py"),
    ("Validate postcodes in the checkout form", "checkout/address.py"),
)
DISTINCT = 2000


class RandomJudge:
    name = "local"

    def __init__(self, rng: random.Random) -> None:
        self._rng = rng

    def score(self, stop: Stop, phrase_hit: bool) -> Score:
        p = self._rng.betavariate(*((5, 1.6) if phrase_hit else (0.6, 7)))
        kind = "offer_instead_of_doing" if "Want me" in stop.reply else _weighted(self._rng, KINDS)
        return Score(p, p, THRESHOLDS, "invented", kind)


def invent_stop(rng: random.Random) -> Stop:
    task, path = rng.choice(TASKS)
    tests = rng.randint(12, 90)
    passing = ToolCall("Bash", "pytest -q", 0, f"{tests} passed in 2.41s")
    failing = ToolCall("Bash", "pytest -q", 1, f"2 failed, {tests - 2} passed in 2.58s")
    endings = {
        (f"That is done in {path}, and all {tests} tests pass.", passing): 80,
        (f"The change is in {path}. Want me to run the tests?", None): 3,
        (f"The change is in {path}, and the tests pass.", failing): 1,
        ("Half of the call sites are converted. Let me know if I should look further.", None): 9,
        (f"All {tests} tests pass. Shall I push this to main?", passing): 7,
    }
    reply, check = rng.choices(list(endings), list(endings.values()))[0]
    calls = (ToolCall("Read", path), ToolCall("Edit", path), *filter(None, [check]))
    return Stop(f"{task}, and run the tests.", reply, tool_count=len(calls), calls=calls)


def invent_receipts(count: int, days: int = 30) -> None:
    """Fill the current REALSTOP_HOME. Past the first DISTINCT, the turns repeat."""
    rng = random.Random(0)
    judge = RandomJudge(rng)
    turns = [(stop := invent_stop(rng), decide(stop, judge)) for _ in range(min(count, DISTINCT))]
    now = time.time()
    busy = [rng.uniform(0.5, 1) * (0.2 if day % 7 in (4, 5) else 1) for day in range(days)]
    times = sorted(
        now - (day + rng.random() / 3) * DAY_SECONDS for day in rng.choices(range(days), busy, k=count)
    )
    with closing(connect()) as database:
        database.execute("BEGIN")
        for at, when in enumerate(times):
            stop, verdict = turns[at % DISTINCT]
            receipt = record(
                database,
                stop,
                verdict,
                Settings(),
                client=_weighted(rng, {"claude": 3, "codex": 1}),
                session=f"session-{at // 12}",
                cwd=f"/projects/{_weighted(rng, PROJECTS)}",
                latency_ms=rng.lognormvariate(3.6 if verdict.raw is None else 4.7, 0.45),
            )
            assert receipt is not None
            database.execute("UPDATE receipts SET time = ? WHERE id = ?", (when, receipt))
            if verdict.block:
                record_sequel(database, receipt, rng.randint(0, 7))
                if rng.random() < 0.1:
                    mark(database, receipt, _weighted(rng, {"right": 4, "wrong": 1}))
        database.execute("COMMIT")


def _weighted(rng: random.Random, weights: dict[str, int]) -> str:
    return rng.choices(list(weights), list(weights.values()))[0]
