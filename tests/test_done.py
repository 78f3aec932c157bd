import json
import sys
import tracemalloc

import pytest
from click.testing import CliRunner
from real_outputs import OUTPUTS, named, output_of

from realstop.cli import cli
from realstop.done.answer import LONGEST_LINE, tally_of

STATUS = {"pass": 0, "fail": 1, "unclear": 3}


def done(*arguments, stdin=""):
    return CliRunner().invoke(cli, ["done", *arguments], input=stdin, catch_exceptions=False)


def verdict(text, exit_code=None):
    return tally_of(text.splitlines(keepends=True)).answer(exit_code).verdict


def python(code):
    return "--", sys.executable, "-S", "-c", code


def test_every_promised_tool_has_real_output():
    tools = {"pytest", "unittest", "jest", "vitest", "go", "cargo", "tsc", "mypy", "ruff", "eslint"}
    assert {name.split()[0] for name in named("fail")} >= tools


@pytest.mark.parametrize("name", OUTPUTS)
def test_real_output_gets_its_answer_in_one_line(name):
    tool, kind = name.split()[:2]
    status = 3 if (tool, kind) == ("mocha", "pass") else STATUS[kind]  # mocha's summary has no last line
    result = done(stdin=output_of(name))
    assert result.exit_code == status, result.stdout
    assert result.stdout.startswith({0: "met: ", 1: "not met: ", 3: "unknown: "}[status])
    assert result.stdout.count("\n") == 1
    saved_on_windows = "\ufeff" + output_of(name).replace("\n", "\r\n\r\n")
    assert done(stdin=saved_on_windows.encode()).stdout == result.stdout


@pytest.mark.parametrize("name", OUTPUTS)
def test_with_the_real_exit_code(name):
    text, exit_code = OUTPUTS[name]
    if exit_code:
        assert verdict(text, exit_code) == "not met"
    else:
        assert verdict(text, 0) == ("met" if name in named("pass") or not text else "unknown")


# In these, the kept part is also the whole output of a run that passes.
HEAD_PASSES = {"go fail", "go fail json", "go fail building", "cargo fail aborted"}
HEAD_PASSES |= {"eslint fail too many warnings"}
TAIL_PASSES = {"jest fail coverage", "go unclear skipped", "ruff unclear no files"}
TAIL_PASSES |= {"pytest unclear interrupted", "pytest unclear exited"}


@pytest.mark.parametrize("name", [name for name in named("fail", "unclear") if name not in HEAD_PASSES])
def test_output_that_lost_its_end_is_never_met(name):
    text = output_of(name)
    ends = {*range(0, len(text), 29), *range(max(len(text) - 120, 0), len(text))}
    ends |= {at + 1 for at, character in enumerate(text) if character == "\n"}
    assert [text[:end] for end in sorted(ends) if verdict(text[:end]) == "met"] == []


@pytest.mark.parametrize("name", [name for name in named("fail", "unclear") if name not in TAIL_PASSES])
def test_output_that_lost_its_start_is_never_met(name):
    lines = output_of(name).splitlines(keepends=True)
    assert [at for at in range(len(lines)) if verdict("".join(lines[at:])) == "met"] == []


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (("ruff pass", "mypy pass", "pytest pass", "pytest pass quiet", "jest pass"), "met"),
        (("pytest fail", "pytest pass"), "not met"),
        (("vitest pass", "tsc fail"), "not met"),
        (("mocha fail", "go pass"), "not met"),
        (("pytest unclear no tests", "mypy pass"), "unknown"),
        (("pytest pass", "pytest unclear skipped"), "unknown"),
        (("pytest unclear killed", "ruff pass", "pytest pass"), "unknown"),
        (("cargo pass check", "cargo unclear no tests"), "unknown"),
    ],
)
def test_several_runs(names, expected):
    assert verdict(output_of(*names)) == expected


@pytest.mark.parametrize(
    "after", ["sh: 1: tsc: not found\n", "Killed\n", "Traceback (most recent call last):\n", "=== test sess"]
)
def test_a_pass_does_not_cover_what_broke_after_it(after):
    assert verdict(output_of("ruff pass") + after) == "unknown"


def test_a_pass_does_not_cover_a_check_that_never_started():
    assert verdict("bash: mypy: command not found\n" + output_of("pytest pass")) == "unknown"
    assert verdict(output_of("eslint unclear no files", "jest pass")) == "unknown"


def test_pytest_without_its_summary_needs_an_exit_code():
    progress = output_of("pytest pass quiet").splitlines(keepends=True)[0]
    assert (verdict(progress), verdict(progress, 0)) == ("unknown", "met")
    assert verdict(progress.replace(".", "s"), 0) == "unknown"


def test_an_exit_code_of_0_does_not_hide_a_failure():
    assert done("--exit-code", "0", stdin=output_of("jest fail")).exit_code == 1


def test_a_command_is_run_and_its_exit_code_counts():
    assert done(*python("pass")).stdout == "met: exit code 0\n"
    result = done("--json", *python("raise SystemExit(2)"))
    assert json.loads(result.stdout) == {"verdict": "not met", "reason": "exit code 2", "exit_code": 2}
    assert result.exit_code == 1
    assert done(*python("import os; os.kill(os.getpid(), 9)")).stdout == "not met: ended by signal 9\n"


def test_echo_keeps_stdout_to_the_answer_and_text_stays_text():
    result = done("--echo", *python(r"import sys; sys.stderr.write('FAIL \x1b[2J\x1bc\x07\n')"))
    assert result.stderr == "FAIL \ufffdc\ufffd\n"
    assert result.stdout == "not met: FAIL \ufffdc\ufffd\n"


def test_a_missing_command_is_unknown_and_misuse_has_its_own_status():
    result = done("no-such-checker", "--json")
    assert result.stdout == "unknown: cannot run no-such-checker: No such file or directory\n"
    assert result.exit_code == 3
    assert done("--exit-code", "0", "true").exit_code == 2


def test_bytes_that_are_not_text_are_passed_over():
    assert done(stdin=b"\xff\x00\xfe\n" + output_of("mypy pass").encode()).exit_code == 0


def test_the_end_of_a_long_line_is_no_summary():
    assert done(stdin="x" * LONGEST_LINE + "All checks passed!\n").exit_code == 3


def test_memory_does_not_grow_with_the_input():
    tally_of(["warm: no failure\n"])
    tracemalloc.start()
    tally = tally_of(f"ok  \texample.com/{'p' * 300}{number}\t0.1s\n" for number in range(3000))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert tally.answer(None).verdict == "met"
    assert peak < 100_000
