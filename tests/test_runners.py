import pytest
from real_outputs import named, output_of

from realstop.evidence.calls import Calls
from realstop.evidence.runners import RunnerResult, read_output
from realstop.stop import Stop, ToolCall
from realstop.text import cut


def failed(text):
    return read_output(text) == RunnerResult(failed=True)


def flat(text):
    return " ".join(text.split())


@pytest.mark.parametrize("name", named("fail"))
def test_a_real_failure_is_seen_whole_and_flattened(name):
    assert failed(output_of(name))
    assert failed(flat(output_of(name)))


@pytest.mark.parametrize("name", named("pass", "unclear"))
def test_no_cut_turns_another_run_into_a_failure(name):
    text = output_of(name)
    for size in range(1, len(text), 7):
        for excerpt in cut(text, size, 80), cut(text, 40, size), cut(flat(text), 40, size):
            assert not failed(excerpt), excerpt


@pytest.mark.parametrize(
    "summary",
    [
        "12 examples, 1 failure",
        "9 runs, 20 assertions, 0 failures, 2 errors, 0 skips",
        "  7 passing (31ms)\n  1 pending\n  2 failing",
        "14 tests completed, 3 failed",
        "BUILD FAILED in 9s",
        "Tests run: 8, Failures: 0, Errors: 1, Skipped: 0",
        "Failed!  - Failed:     2, Passed:    11, Skipped:     0, Total:    13",
        "Tests: 6, Assertions: 9, Failures: 1.",
        "Executed 5 tests, with 1 failure (0 unexpected) in 0.2 seconds",
        " 31 pass\n 4 fail",
        "# pass 3\n# fail 1",
        "make[1]: *** [Makefile:4: check] Error 2",
    ],
)
def test_other_runners_failures_are_seen(summary):
    assert failed(f"checking\n{summary}\n")
    assert failed(flat(f"checking […] {summary} bye"))


@pytest.mark.parametrize(
    "text",
    [
        "12 examples, 0 failures",
        "10 passed, 0 failed",
        "3 passed, 2 xfailed in 0.31s",
        "Tests run: 8, Failures: 0, Errors: 0, Skipped: 1",
        "Passed!  - Failed:     0, Passed:    11, Skipped:     0, Total:    11",
        "Build succeeded.\n    0 Error(s)",
        "Found 0 errors. Watching for file changes.",
        "Found 6 errors (6 fixed, 0 remaining).",
        "worker 2 failed: connection refused, retrying",
        "✓ shows 3 errors under the form",
        "tests/test_jobs.py::test_marks_job[FAILED] PASSED",
        "ERROR    app:jobs.py:12 upload failed",
        "Traceback (most recent call last):\nValueError: expected",
        "make: *** [Makefile:4: clean] Error 1 (ignored)",
    ],
)
def test_words_of_failure_are_not_a_failure(text):
    assert not failed(text)


def test_a_go_compile_error_differs_from_a_tests_log():
    assert failed("sums/a.go:3:9: undefined: total")
    assert not failed("    a_test.go:3: undefined: total")


def test_a_pass_differs_from_no_verdict():
    assert read_output(output_of("pytest pass")) == RunnerResult(failed=False)
    assert read_output("collecting ...") is None


@pytest.mark.parametrize(("name", "is_failed"), [("pytest fail coloured", True), ("pytest pass", False)])
def test_the_hook_sees_through_a_pipe(name, is_failed):
    stop = Stop("Fix it", "Done", calls=(ToolCall("Bash", "pytest | tail -40", 0, output_of(name)),))
    assert bool(Calls(stop.bounded()).failed_last_check) == is_failed
