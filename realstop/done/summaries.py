"""How each known tool starts a run and ends a good one. Failures are `evidence.runners`' to find.

A reader is shown every line that is not blank, stripped and without colours.
"""

import re
from enum import Enum, auto
from typing import Protocol


class Sign(Enum):
    STARTED = auto()
    RUNNING = auto()  # as STARTED, but may come many times in a run
    WOUND_UP = auto()  # its tests are over, and quiet options may drop the summary
    PASSED = auto()
    EMPTY = auto()  # it ended, and had checked nothing
    INTERRUPTED = auto()


class Reader(Protocol):
    name: str
    summary: str  # what to quote for the run that has just ended

    def read(self, line: str) -> Sign | None: ...


class Lines:
    """A tool whose lines each speak for themselves. The first pattern that fits a whole line decides."""

    def __init__(self, name: str, **patterns: str) -> None:
        self.name, self.summary = name, ""
        self._pattern = re.compile("|".join(f"(?P<{sign}>{source})" for sign, source in patterns.items()))

    def read(self, line: str) -> Sign | None:
        match = self._pattern.fullmatch(line)
        if not (match and match.lastgroup):
            return None
        self.summary = line
        return Sign[match.lastgroup.upper()]


class Block:
    """A summary of several lines. Each may report a failure, so a pass needs the first and the last."""

    def __init__(self, name: str, *, running: str, first: str, last: str) -> None:
        self.name = name
        self._running, self._first, self._last = map(re.compile, (running, first, last))
        self._ending: Sign | None = None
        self.summary = ""

    def read(self, line: str) -> Sign | None:
        if self._first.match(line):
            self._ending = Sign.EMPTY
            return Sign.RUNNING
        if self._ending and re.match(r"Tests:? ", line):
            self._ending = Sign.PASSED if re.search(r" [1-9]\d* passed", line) else Sign.EMPTY
            self.summary = line
        elif self._ending and self._last.match(line):
            ending, self._ending = self._ending, None
            return ending
        return Sign.RUNNING if self._running.match(line) else None


class Unittest:
    name = "unittest"
    _RAN = re.compile(r"Ran (\d{1,9}) tests? in [\d.]+s")
    _RUNNING = re.compile(r"test\w* \([\w.]+\) \.\.\.")
    _OK = re.compile(r"OK(?: \([a-z =,\d]+\))?|NO TESTS RAN.*")

    def __init__(self) -> None:
        self._ran: int | None = None
        self.summary = ""

    def read(self, line: str) -> Sign | None:
        if ran := self._RAN.fullmatch(line):
            self._ran, self.summary = int(ran[1]), line
            return Sign.RUNNING
        if self._ran is not None and self._OK.fullmatch(line):
            passed = self._ran - sum(map(int, re.findall(r"=(\d{1,9})", line)))
            self._ran, self.summary = None, f"{self.summary}, {line}"
            return Sign.PASSED if passed > 0 else Sign.EMPTY
        return Sign.RUNNING if self._RUNNING.match(line) else None


class GoTest:
    """A package whose tests were all skipped is `ok` too. Only -v and -json show the difference."""

    name = "go test"
    _OK = re.compile(r"ok\s+\S+\s+(?:\d+\.\d+s|\(cached\))(?:\s.*)?")
    _NO_FILES = re.compile(r"\?\s+\S+\s+\[no test files\]|\S+\t\tcoverage: .*")
    _ACTION = re.compile(r'\{(?:"Time":"[^"]*",)?"Action":"(start|pass|skip)","Package":"[^"]*"(,"Test")?')

    def __init__(self) -> None:
        self._verbose = self._some_passed = False
        self._open_packages = 0
        self.summary = ""

    def read(self, line: str) -> Sign | None:
        self.summary = line
        if action := self._ACTION.match(line):
            self.summary = "no package failed"
            return self._read_action(action[1], of_test=bool(action[2]))
        if line.startswith(("=== RUN ", "--- PASS: ", "--- SKIP: ")):
            self._verbose = True
            self._some_passed |= line.startswith("--- PASS: ")
            return Sign.RUNNING
        if self._OK.fullmatch(line):
            return self._end(self._some_passed if self._verbose else "[no tests to run]" not in line)
        return Sign.EMPTY if self._NO_FILES.fullmatch(line) else None

    def _read_action(self, action: str, of_test: bool) -> Sign:
        if of_test:
            self._some_passed |= action == "pass"
            return Sign.RUNNING
        self._open_packages = max(self._open_packages + (1 if action == "start" else -1), 0)
        return Sign.RUNNING if self._open_packages else self._end(self._some_passed)

    def _end(self, passed: bool) -> Sign:
        self._verbose = self._some_passed = False
        return Sign.PASSED if passed else Sign.EMPTY


# These report each package or target apart, and some of those have no tests.
REPORT_IN_PARTS = ("go test", "cargo test")
# The start of these tools' last line reads as a pass, whatever followed it.
OPEN_ENDED = ("go test", "unittest")

_COUNT = r"\d+ [a-z]+(?: [a-z]+)?"
_TOOK = r" in \d+\.\d+s(?: \([\d:]+\))?(?: =+)?"


def new_readers() -> list[Reader]:
    return [
        Lines(
            "pytest",
            started=r"=+ test session starts =+",
            wound_up=r"(?=.*\.)[.sxX]+ +\[100%\]",
            running=r"[.sxXFE]+ +\[ *\d+%\]",
            interrupted=r"!{3,} .*(?:Interrupt|Exit).*|INTERNALERROR>.*",
            passed=rf"(?:=+ )?(?:{_COUNT}, ){{0,9}}[1-9]\d* passed(?:, {_COUNT}){{0,9}}{_TOOK}",
            empty=rf"(?:=+ )?(?:no tests ran|(?:no|[\d/]+) tests? collected(?: \(.*\))?|"
            rf"\d+ (?:skipped|deselected|xfailed|xpassed|warnings?)(?:, {_COUNT}){{0,9}}){_TOOK}",
        ),
        Unittest(),
        Block("jest", running=r"PASS +\S+\.[cm]?[jt]sx?\b", first=r"Test Suites: ", last=r"Time: "),
        Block("vitest", running=r"RUN +v\d", first=r"Test Files +\S", last=r"Duration +\d"),
        GoTest(),
        Lines(
            "cargo test",
            started=r"running \d+ tests?",
            passed=r"test result: ok\. [1-9]\d* passed; 0 failed; .* filtered out.*",
            empty=r"test result: ok\. 0 passed; .*|Executable .*\(.*\)",
        ),
        Lines("cargo", passed=r"Finished `?(?:dev|release)\b.* target\(s\) in .*s"),
        Lines(
            "mypy",
            passed=r"Success: no issues found in [1-9]\d* source files?",
            empty=r"There are no \.py\[i\] files in .*",
        ),
        Lines(
            "ruff",
            passed=r"All checks passed!|Found \d+ errors? \(\d+ fixed, 0 remaining\)\.|"
            r"[1-9]\d* files? already formatted",
            empty=r"warning: No Python files found .*",
        ),
        Lines("eslint", passed=r"✖ \d+ problems? \(0 errors, \d+ warnings?\)"),
        Lines(
            "the runner",
            empty=r"No tests? (?:files )?(?:found|executed)\b.*|0 (?:passing|pass|examples)\b.*|[#ℹ] pass 0",
        ),
    ]
