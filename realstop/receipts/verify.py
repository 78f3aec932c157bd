"""Checking an export: each signature, each outcome against its threshold, and the rules once more."""

import sqlite3
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from realstop import __version__
from realstop.errors import RealStopError
from realstop.judges import Score
from realstop.pipeline import decide
from realstop.receipts.judgement import OUTCOMES, SCHEMA
from realstop.receipts.read import Receipt, get_receipt
from realstop.receipts.signing import open_line
from realstop.receipts.state import digest
from realstop.stop import Stop

MAX_LINE_BYTES = 64 * 1024
SESSION_GATES = ("subagent", "loop_cap", "declined", "transcript_behind")  # the hook's own

# How a line that passed stands, in the words of the report.
SAME = "run through the gates and rules again, with the same verdict"
NO_STATE = "not run again: the turn's text is not on this computer"
NEEDS_SESSION = "not run again: the verdict rested on the session, and not on the turn"
REDACTED = "run again with another verdict, which proves nothing: the kept text was redacted"
OTHER_RULES = "run again with another verdict, which proves nothing: the rules were another version's"


class Checked(NamedTuple):
    line: int
    passed: bool
    finding: str


class _RecordedJudge:
    """Gives the model's answer as it was recorded, so that only gates and rules run again."""

    def __init__(self, receipt: Receipt) -> None:
        self.name = receipt.judge
        self._receipt = receipt

    def score(self, stop: Stop, phrase_hit: bool) -> Score | None:
        kept = self._receipt
        if kept.raw is None or kept.threshold is None:
            return None
        return Score(kept.p, kept.raw, {kept.strength: kept.threshold})


def verify_export(
    file: IO[bytes], trusted: Ed25519PublicKey, database: sqlite3.Connection
) -> Iterator[Checked]:
    for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_BYTES + 1), b""), start=1):
        if len(line) > MAX_LINE_BYTES:
            raise RealStopError(f"Line {number} is over {MAX_LINE_BYTES // 1024} KB, so this is no export.")
        if not line.decode("utf-8-sig", "replace").strip():
            continue
        try:
            receipt_id, record = open_line(line, trusted)
            block = _decision_within_threshold(record)
            yield Checked(number, True, _run_again(get_receipt(database, receipt_id), record, block))
        except RealStopError as fault:
            yield Checked(number, False, str(fault))


def _decision_within_threshold(record: dict[str, Any]) -> bool:
    match record:
        case {
            "answer": {"noul": int(p) | float(p)},
            "threshold": {"value": int(bar) | float(bar)},
            "outcome": outcome,
            "effect": effect,
        } if record.get("schema") == SCHEMA and (outcome, effect) in OUTCOMES.values():
            block: bool = (outcome, effect) != OUTCOMES["allowed"]
        case _:
            raise RealStopError(f"its record is not a {SCHEMA} with an answer, a threshold and an outcome")
    if block != (p >= bar):
        raise RealStopError(f"its outcome, {outcome}, does not fit an answer of {p} and a threshold of {bar}")
    return block


def _run_again(receipt: Receipt | None, record: dict[str, Any], block: bool) -> str:
    # In somebody else's export, the same id names another stop.
    if receipt is None or receipt.utc_time != record.get("judged_at") or not (row := receipt.row()):
        return NO_STATE
    if digest(row) != record.get("state_digest"):
        raise RealStopError(f"the text kept for receipt {receipt.id} is not the text whose digest was signed")
    if receipt.gate in SESSION_GATES:
        return NEEDS_SESSION
    again = decide(
        Stop.from_row(row), _RecordedJudge(receipt), receipt.strength, bool(receipt.block_optional_offers)
    )
    if (again.block, again.gate, again.rule) == (block, receipt.gate, receipt.rule):
        return SAME
    if receipt.redacted:
        return REDACTED
    if receipt.version != __version__:
        return OTHER_RULES
    raise RealStopError(f"receipt {receipt.id} now gets another verdict: {again.decision}, as {again.reason}")
