"""From a stream of output, and perhaps an exit code, to met, not met or unknown."""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

from realstop.done.summaries import OPEN_ENDED, REPORT_IN_PARTS, Reader, Sign, new_readers
from realstop.evidence.runners import shows_failure, without_escapes
from realstop.text import one_line

LONGEST_LINE = 4096  # a longer one is read in pieces, and is no summary

_COUNTS_FAILURES = re.compile(r"\b[1-9]\d{0,8} (?:fail|error|problem)|^FAILED \(")
# A passing test may log these. After the last summary, they belong to something that gave no verdict.
_LOOSE_END = re.compile(
    r"(?i:(?:\w*error|fatal|panic):|traceback \(|killed|terminated|aborted|segmentation fault)"
    r"|.*(?:No such file or directory|No module named|: error: )"
    r"|(?:Compiling|Checking) \S+ v\d|Finished `?(?:test|bench)|Running (?:`|unittests |\S+\.rs )|Doc-tests "
)
# Between runs, these show a check that never started, which no later pass makes good.
_NOT_STARTED = re.compile(r"command not found|: not found$|^\S*python[\d.]*: No module named|^Oops! ")


class Answer(NamedTuple):
    verdict: Literal["met", "not met", "unknown"]
    reason: str


class Tally:
    """What the output has shown so far. It holds a few lines for each tool, however much is read."""

    def __init__(self) -> None:
        self._readers = new_readers()
        self._running: list[str] = []
        self._passed: dict[str, str] = {}
        self._empty: dict[str, str] = {}
        self._failure = self._unfinished = self._loose_end = self._not_started = ""
        self._mid_line = self._cut_in_a_line = False

    def read(self, piece: str) -> None:
        """Take a line with its newline, or a part of one."""
        continues, self._mid_line = self._mid_line, not piece.endswith("\n")
        line = without_escapes(piece).rstrip()
        if not line:
            return
        if shows_failure(line) and (not self._failure or _COUNTS_FAILURES.search(line)):
            self._failure = line
        line = line.lstrip()
        self._cut_in_a_line = self._mid_line
        if continues or self._failure:
            return
        if _LOOSE_END.match(line):
            self._loose_end = line
        if not self._running and _NOT_STARTED.search(line):
            self._not_started = line
        for reader in self._readers:
            if sign := reader.read(line):
                self._note(reader, sign)

    def _note(self, reader: Reader, sign: Sign) -> None:
        name = reader.name
        if sign is Sign.INTERRUPTED or (sign is Sign.STARTED and name in self._running):
            self._unfinished = name
        if name in self._running:
            self._running.remove(name)
        if sign in (Sign.STARTED, Sign.RUNNING):
            self._running.append(name)
        elif sign is Sign.WOUND_UP:
            self._loose_end = reader.summary
        elif sign in (Sign.PASSED, Sign.EMPTY):
            (self._passed if sign is Sign.PASSED else self._empty)[name] = _quoted(reader.summary)
            self._loose_end = ""
            self._cut_in_a_line &= name in OPEN_ENDED

    def answer(self, exit_code: int | None) -> Answer:
        if self._failure:
            return Answer("not met", _quoted(self._failure))
        if exit_code:
            ending = f"exit code {exit_code}" if exit_code > 0 else f"ended by signal {-exit_code}"
            return Answer("not met", ending)
        if doubt := self._doubt_about_runs() or (self._doubt_about_ending() if exit_code is None else ""):
            return Answer("unknown", doubt)
        passes = "; ".join(f"{name}: {summary}" for name, summary in self._passed.items())
        return Answer("met", passes or "exit code 0")

    def _doubt_about_runs(self) -> str:
        for name, summary in self._empty.items():
            if not (name in REPORT_IN_PARTS and name in self._passed):
                return f"{name} checked nothing: {summary}"
        if name := self._unfinished or next(iter(self._running), ""):
            return f"{name} did not finish, or its output was cut short"
        return ""

    def _doubt_about_ending(self) -> str:
        """What an exit code of 0 would settle."""
        if self._not_started:
            return f"a command did not start: {_quoted(self._not_started)}"
        if self._loose_end:
            return f"no summary follows: {_quoted(self._loose_end)}"
        if not self._passed:
            return "no summary that shows a pass; add 2>&1, or run `realstop done -- COMMAND`"
        return "the output ends in the middle of a line" if self._cut_in_a_line else ""


def _quoted(line: str) -> str:
    return one_line(line.strip("= "), 160)


def tally_of(pieces: Iterable[str]) -> Tally:
    tally = Tally()
    for piece in pieces:
        tally.read(piece)
    return tally
