"""Judging past transcripts, one stop at a time. Only counts and a few cases are held."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from realstop.approvals import standing_approval
from realstop.clients import PastTurn, iter_turns
from realstop.errors import RealStopError
from realstop.evidence.project_rules import read_project_rules
from realstop.install.places import user_place
from realstop.judges import STRENGTHS, Judge
from realstop.pipeline import decide_all
from realstop.stop import Stop
from realstop.verdict import Verdict

MAX_NAMED_SKIPS = 5


class Transcript(NamedTuple):
    modified: float
    path: str
    size: int


class Case(NamedTuple):
    turn: PastTurn
    verdict: Verdict
    strengths: tuple[str, ...]  # those that block it
    path: str

    @property
    def clearness(self) -> tuple[bool, int, float, float]:
        """A case that the owner answered comes first, since the answer shows whether the verdict is right."""
        return self.turn.next_prompt is not None, len(self.strengths), self.verdict.p, self.turn.time or 0


@dataclass
class Replay:
    judge: Judge | None
    block_optional_offers: bool
    max_cases: int
    since: float | None = None
    files: int = 0
    skipped: int = 0
    named_skips: list[str] = field(default_factory=list)
    stops: Counter[str] = field(default_factory=Counter)  # by client
    blocks: Counter[str] = field(default_factory=Counter)  # by strength
    cases: list[Case] = field(default_factory=list)  # clearest first

    def find(self, paths: Iterable[str]) -> list[Transcript]:
        """Each transcript once, newest first, so that a replay cut short covers the latest work."""
        found = set()
        for path in (path for named in paths for path in self._files_under(named)):
            if not os.path.isfile(path):  # opening a pipe would hang
                self._skip(f"{path} is not a file.")
            elif (status := os.stat(path)).st_mtime >= (self.since or 0):
                found.add(Transcript(status.st_mtime, os.path.realpath(path), status.st_size))
        return sorted(found, reverse=True)

    def play(self, path: str, on_stop: Callable[[], None]) -> None:
        """Raises JudgeUnavailable. A file that cannot be read is counted and passed over."""
        for turn in self.turns(path):
            if self.since is None or turn.time is None or turn.time >= self.since:
                self._judge(turn, path)
                on_stop()

    def _files_under(self, path: str) -> Iterator[str]:
        if not os.path.isdir(path):
            yield path
            return
        for folder, _, names in os.walk(path, onerror=lambda error: self._skip(str(error))):
            yield from (os.path.join(folder, name) for name in names if name.endswith(".jsonl"))

    def turns(self, path: str) -> Iterator[PastTurn]:
        try:
            yield from iter_turns(path)
        except (OSError, RealStopError) as error:
            self._skip(str(error))
        else:
            self.files += 1

    def _skip(self, why: str) -> None:
        self.skipped += 1
        if len(self.named_skips) < MAX_NAMED_SKIPS:
            self.named_skips.append(why)

    def _judge(self, turn: PastTurn, path: str) -> None:
        verdicts = decide_all(as_judged_today(turn), self.judge, STRENGTHS, self.block_optional_offers)
        blocking = tuple(strength for strength in STRENGTHS if verdicts[strength].block)
        self.stops[turn.client] += 1
        self.blocks.update(blocking)
        if blocking:
            self._keep_if_clear(Case(turn, verdicts[blocking[0]], blocking, path))

    def _keep_if_clear(self, case: Case) -> None:
        # A forked session repeats the turns that came before the fork.
        ranked = sorted([*self.cases, case], key=lambda each: each.clearness, reverse=True)
        distinct: dict[tuple[str, str], Case] = {}
        for each in ranked:
            distinct.setdefault((each.turn.stop.request, each.turn.stop.reply), each)
        self.cases = list(distinct.values())[: self.max_cases]


def history_folders() -> list[str]:
    """Where the two clients keep transcripts, whether or not the folders exist."""
    claude, codex = user_place("claude").folder, user_place("codex").folder
    return [str(claude / "projects"), str(codex / "sessions"), str(codex / "archived_sessions")]


def as_judged_today(turn: PastTurn) -> Stop:
    approval, rules = _owners_rules(turn.cwd)
    return turn.stop._replace(standing_approval=approval, project_rules=rules)


@lru_cache(maxsize=64)
def _owners_rules(cwd: str) -> tuple[str | None, tuple[str, ...]]:
    """Today's approvals and project rules, as the hook would read them now."""
    folder = cwd if os.path.isdir(cwd) else ""
    return standing_approval(folder), read_project_rules(folder) if folder else ()
