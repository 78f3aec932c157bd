"""Reading a test runner's, compiler's or linter's own verdict in a piece of its output.

The hook's excerpts may be cut anywhere or flattened to one line, and passing tests log errors too. So a
failure is known by the shape of a summary, never by a word alone.
"""

from re import Match
from typing import NamedTuple

from realstop.evidence.phrases import Phrase


class Printed(Phrase):
    """Alternatives in the case that tools print them in: `FAIL` is a verdict, and `fail` is a word."""

    def search(self, text: str) -> Match[str] | None:
        return self.regex.search(text)


_SOME = r"[1-9]\d{0,8}"
_BAD = rf"{_SOME} (?:failed|failures?|errors?)\b"
_GOOD = r"\d{1,9} (?:passed|examples?|assertions|tests?(?: completed)?)"
_MORE = r"(?:[,;|] ?\d{1,9} [a-z]{1,12} ?){0,6}"

_ESCAPE = Printed(r"\[[0-?]*[ -/]*[@-~]", r"\][^\x07\x1b\n]*(?:\x07|\x1b\\)", r"\([0-B]", start="\x1b")
_FAILURE = Printed(
    # Counts
    rf"{_BAD}{_MORE} in \d[\d.]*(?:s| seconds)\b",  # pytest
    rf"{_BAD} ?[,;|] \d+ (?:passed|total)\b",
    rf"{_GOOD} ?{_MORE}[,;|] (?:with )?{_BAD}",  # rspec, minitest, gradle, XCTest, ExUnit
    rf"(?:Tests?|Test Suites|Test Files|Errors):? +{_BAD}",  # jest, vitest
    rf"(?:Tests(?: run)?|summary: total): \d+,[^\n]{{0,40}} (?:Failures|Errors|failed): {_SOME}",  # phpunit
    rf"^ *{_SOME} (?:(?:tests? )?fail(?:ed\.?|ing)?|Error\(s\))\r?$",  # playwright, mocha, bun, dotnet
    rf"(?:pass|skip|todo|pending|passing \(\d+m?s\))\s+{_SOME} fail(?:ing)?\b",  # the same, flattened
    rf"[#ℹ] fail {_SOME}",  # node --test
    rf"Found {_SOME} errors?(?:\.| in | \((?!\d+ fixed, 0 remaining)\d+ fixed)",  # mypy, tsc, ruff, biome
    rf"due to {_SOME} previous error",  # rustc
    rf"problems? \({_SOME} error",  # eslint
    rf"{_SOME} issues:(?:\r?$| \* )",  # golangci-lint
    rf"{_SOME} files? would be reformatted",
    # Verdicts
    r"^ ?FAIL(?:\s|$)|--- FAIL: |FAIL\s+\S+\s+[\d.]+s\b|\[(?:build|setup) failed\]",
    r'"Action":"(?:build-)?fail"',
    r"FAILED (?:\((?:failures|errors|skipped|expected|unexpected)|[^\s:]+\.py::)",
    r"^ERROR [^\s:]+\.py(?:::| - |$)",
    r"test result: FAILED|error: (?:test|doctest) failed|could not compile `|warning: build failed",
    r"(?:BUILD|Build|TEST) FAIL(?:ED|URE)|Failed! +- Failed:|Test Run Failed\.|FAILURES!",
    r"ESLint found too many warnings|Some errors were emitted|Code style issues found",
    r"Jest: [^\n]{0,80}(?:threshold|was not found)|ERROR: Coverage for ",
    # Diagnostics
    r"error(?: TS\d+:| CS\d+:|\[E\d+\])",
    r"(?:pyi?:\d+|\d+:\d+): (?:fatal )?error: |^ +\d+:\d+ +error  |^\S+\.go:\d+:\d+: ",
    # What ran the tool
    r"ELIFECYCLE|ERR_PNPM_|npm (?:ERR!|error) |ERROR task failed",
    r"make(?:\[\d+\])?: \*\*\* (?![^\n]*\(ignored\))",
    rf"script \"[^\"\n]{{1,80}}\" exited with code {_SOME}",
    start=r"(?<!\w)",
)
# Every alternative above holds one of these. Most output has none, and is spared the long pattern.
_HINTS = ("fail", "err", "issues", "reformat", "compile", "lifecy", "***", "exited", "jest:", "many", ".go:")
_SUCCESS = Printed(
    rf"{_SOME} pass(?:ed|ing)?\b",
    r"All checks passed|Success: no issues|BUILD SUCCESS|^OK\b|^ok\s",
)


class RunnerResult(NamedTuple):
    failed: bool


def without_escapes(text: str) -> str:
    return _ESCAPE.regex.sub("", text) if "\x1b" in text else text


def shows_failure(text: str) -> bool:
    lower = text.lower()
    return any(sign in lower for sign in _HINTS) and _FAILURE(text)


def read_output(text: str) -> RunnerResult | None:
    """None where the text holds no verdict. An excerpt that shows a pass may have lost a failure."""
    text = without_escapes(text)
    if shows_failure(text):
        return RunnerResult(failed=True)
    return RunnerResult(failed=False) if _SUCCESS(text) else None
