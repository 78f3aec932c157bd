"""Reading a test runner's or linter's own summary."""

from typing import NamedTuple

from realstop.evidence.phrases import Phrase

_FAILED = Phrase(
    r"[1-9]\d* (?:tests? )?(?:failed|failing|failures?|errors?)\b",
    r"(?:build failed|test result: failed|error ts\d|error\[e\d|npm err|traceback \(most|failed \((?:fail|err))",
    r"^(?:--- )?fail\b",
)


class RunnerResult(NamedTuple):
    failed: bool


def read_output(text: str) -> RunnerResult | None:
    return RunnerResult(True) if _FAILED(text) else None
