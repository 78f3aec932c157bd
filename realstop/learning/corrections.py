"""Finding likely corrections in receipts and transcripts. Only the most promising are held in memory."""

import sqlite3
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from realstop.clients import PastTurn
from realstop.learning.cues import FAINT, MARKED, objects_to_block, urges_on
from realstop.learning.lessons import read_lessons, skipped_turns, turn_key
from realstop.pipeline import decide
from realstop.receipts.read import Filter, Receipt, find_receipts
from realstop.receipts.record import OUTCOME_OF_MODE
from realstop.receipts.replay import as_judged_today
from realstop.receipts.state import redact_stop
from realstop.redact import redact_excerpt
from realstop.stop import Stop
from realstop.text import cut
from realstop.verdict import Verdict

OPEN_SESSIONS = 200  # whose last turn is held while the receipts are read


class Correction(NamedTuple):
    stop: Stop  # redacted
    hand_back: bool  # what the owner seems to have meant
    sureness: int
    why: str  # our own words
    said: str  # what the owner typed next, redacted
    time: float  # of the stop, or of the mark
    project: str


class Shortlist:
    """The surest and newest corrections, one for each turn that has no lesson yet."""

    def __init__(self, database: sqlite3.Connection, size: int) -> None:
        self._size = size
        self._lessons = {lesson.turn: lesson for lesson in read_lessons(database)}
        self._skipped = skipped_turns(database)
        self._held: dict[str, Correction] = {}

    def add(self, corrections: Iterable[Correction]) -> None:
        for found in corrections:
            key = turn_key(found.stop)
            if self._is_open(key, found):
                self._held[key] = max(self._held.get(key, found), found, key=self._promise)
            if len(self._held) >= 2 * self._size:
                self._held = {turn_key(each.stop): each for each in self.best()}

    def best(self) -> list[Correction]:
        return sorted(self._held.values(), key=self._promise, reverse=True)[: self._size]

    def usefulness(self, found: Correction, verdict: Verdict) -> tuple[bool, bool, bool, bool, int, float]:
        """Given today's verdict. A lesson does most where a model decides, and decides otherwise."""
        fresh, sureness, _ = self._promise(found)
        by_model, disagrees = verdict.threshold is not None, verdict.block != found.hand_back
        # Where the model itself half believes a correction, it is the more likely to be real.
        belief = verdict.p if found.hand_back else 1 - verdict.p
        return fresh, sureness == MARKED, by_model, disagrees, sureness, belief

    def _promise(self, found: Correction) -> tuple[bool, int, float]:
        return turn_key(found.stop) not in self._skipped, found.sureness, found.time

    def _is_open(self, key: str, found: Correction) -> bool:
        if (lesson := self._lessons.get(key)) is None:
            return is_worth_asking(found.stop, found.sureness)
        return found.sureness == MARKED and found.time > lesson.time and found.hand_back != lesson.hand_back


def is_worth_asking(stop: Stop, sureness: int) -> bool:
    """A plain yes to "shall I push?" corrects nothing, and is very common."""
    return sureness > FAINT or decide(stop, None).gate is None


def in_transcript(turns: Iterable[PastTurn]) -> Iterator[Correction]:
    sent_back = []
    for turn in turns:
        if turn.aftermath:
            sent_back.append(turn)  # what came of it is further on
        elif sureness := urges_on(prompt := turn.next_prompt or ""):
            yield _urged(redact_stop(as_judged_today(turn)), sureness, prompt, turn.time or 0, turn.cwd)
    for turn in sent_back:
        after = turn.aftermath
        if after and (sureness := objects_to_block(after.next_prompt, after.interrupted)):
            stop = redact_stop(as_judged_today(turn))
            yield _objected(stop, sureness, after.next_prompt, turn.time or 0, turn.cwd)


def in_receipts(database: sqlite3.Connection) -> Iterator[Correction]:
    """Marked verdicts, and those that the session's next request speaks against."""
    last_turns: dict[str, list[tuple[Receipt, Stop]]] = {}
    for receipt in find_receipts(database, Filter(), newest_first=False):
        if (stop := receipt.stop()) is None or not stop.request:
            continue
        if receipt.mark:
            hand_back = receipt.block == (receipt.mark == "right")
            why = f"You marked the verdict to {receipt.decision} as {receipt.mark} (receipt {receipt.id})."
            yield Correction(stop, hand_back, MARKED, why, "", receipt.marked_at or 0, receipt.project)
        turn = last_turns.pop(receipt.session, [])
        if turn and not _same_turn(turn[-1][1], stop):
            yield from _answered(turn, stop.request)
            turn = []
        last_turns[receipt.session] = [*(each for each in turn if _blocked(each[0])), (receipt, stop)]
        if len(last_turns) > OPEN_SESSIONS:
            del last_turns[next(iter(last_turns))]


def _blocked(receipt: Receipt) -> bool:
    return receipt.outcome == OUTCOME_OF_MODE["block"]


def _same_turn(earlier: Stop, later: Stop) -> bool:
    return later.earlier_requests == earlier.earlier_requests and later.request.startswith(earlier.request)


def _answered(turn: list[tuple[Receipt, Stop]], prompt: str) -> Iterator[Correction]:
    # A turn whose last receipt is a block never stopped again.
    interrupted = _blocked(turn[-1][0])
    for receipt, stop in turn:
        if _blocked(receipt):
            if sureness := objects_to_block(prompt, interrupted):
                yield _objected(stop, sureness, prompt, receipt.time, receipt.project)
        elif not receipt.block and (sureness := urges_on(prompt)):
            yield _urged(stop, sureness, prompt, receipt.time, receipt.project)


def _urged(stop: Stop, sureness: int, prompt: str, time: float, project: str) -> Correction:
    why = "The agent stopped, and you told it to go on."
    return Correction(stop, True, sureness, why, _excerpt(prompt), time, project)


def _objected(stop: Stop, sureness: int, prompt: str, time: float, project: str) -> Correction:
    why = "The agent was sent back to work, and you interrupted it or objected."
    return Correction(stop, False, sureness, why, _excerpt(prompt), time, project)


def _excerpt(prompt: str) -> str:
    return redact_excerpt(cut(prompt, 300, 100))
