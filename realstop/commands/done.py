"""`realstop done`."""

import io
import json
import subprocess
import sys
from collections.abc import Iterator
from typing import IO

import click

from realstop.done.answer import LONGEST_LINE, Answer, tally_of
from realstop.evidence.runners import without_escapes
from realstop.text import one_line, printable

EXIT_STATUS = {"met": 0, "not met": 1, "unknown": 3}  # 2 is click's, for a usage error


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("command", nargs=-1, type=click.UNPROCESSED)
@click.option("--exit-code", type=int, help="The exit code of the command whose output is on stdin.")
@click.option("--echo", is_flag=True, help="Copy the output to stderr as it is read.")
@click.option("--json", "as_json", is_flag=True, help="Print the answer as one JSON object.")
def done(command: tuple[str, ...], exit_code: int | None, echo: bool, as_json: bool) -> None:
    """Say whether checks passed: met (exit 0), not met (1) or unknown (3).

    Reads their output on stdin, or runs COMMAND and takes its exit code too, which tools that pass in
    silence need.

    \b
      pytest 2>&1 | realstop done
      realstop done -- tsc --noEmit
    """
    if command and exit_code is not None:
        raise click.UsageError("--exit-code is for output on stdin. COMMAND gives its own.")
    if command:
        answer, exit_code = _run(command, echo)
    elif sys.stdin is None or sys.stdin.isatty():
        raise click.UsageError("Pipe a check's output in, or name a COMMAND.")
    else:
        answer = tally_of(_pieces(sys.stdin.buffer, echo)).answer(exit_code)
    line = f"{answer.verdict}: {answer.reason}"
    click.echo(json.dumps({**answer._asdict(), "exit_code": exit_code}) if as_json else line)
    sys.exit(EXIT_STATUS[answer.verdict])


def _run(command: tuple[str, ...], echo: bool) -> tuple[Answer, int | None]:
    try:
        process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    except OSError as error:  # not an error's status 1, which would say that the checks failed
        return Answer("unknown", f"cannot run {one_line(command[0], 160)}: {error.strerror}"), None
    with process:
        assert process.stdout
        tally = tally_of(_pieces(process.stdout, echo))
    return tally.answer(process.returncode), process.returncode


def _pieces(stream: IO[bytes], echo: bool) -> Iterator[str]:
    text = io.TextIOWrapper(stream, encoding="utf-8-sig", errors="replace")
    while piece := text.readline(LONGEST_LINE):
        if echo:
            click.echo(printable(without_escapes(piece)), nl=False, err=True)
        yield piece
