"""`realstop ask`."""

import io
import json
import sys
from collections.abc import Iterator
from typing import Any, BinaryIO

import click

from realstop.errors import RealStopError

MAX_CHARACTERS = 1 << 17  # more than fits in the model's tokens, unless it is filler


@click.command()
@click.argument("question")
@click.argument("text", required=False)
@click.option("--file", "-f", type=click.File("rb"), help="Read the text from this file.  [default: stdin]")
@click.option("--lines", is_flag=True, help="Ask about each line of the text on its own.")
@click.option("--json", "is_json", is_flag=True, help="The text, or each line, is a JSON object or array.")
@click.option("--option", "-o", "options", multiple=True, metavar="NAME[=MEANING]", help="A choice's option.")
@click.option("--level", "-l", "levels", multiple=True, metavar="TEXT", help="A score's level, lowest first.")
def ask(
    question: str,
    text: str | None,
    file: BinaryIO | None,
    lines: bool,
    is_json: bool,
    options: tuple[str, ...],
    levels: tuple[str, ...],
) -> None:
    """Ask the general judge QUESTION about TEXT, and print one JSON line.

    It is a yes/no question, unless you give options or levels.
    """
    from realstop.rows import parse_json
    from realstop_server.general.client import GeneralClient
    from realstop_server.general.questions import Inquiry

    typed = _typed_question(question, options, levels)
    client = GeneralClient(lambda notice: click.echo(notice, err=True))
    for number, state in _states(_source(text, file), lines):
        try:
            body = {"state": _parsed(state) if is_json else state, "questions": {"question": typed}}
            reply = client.ask(parse_json(json.dumps(body).encode(), Inquiry))
        except RealStopError as error:
            raise RealStopError(f"line {number}: {error}" if lines else str(error)) from error
        place = {"line": number} if lines else {}
        click.echo(json.dumps({**place, **reply["answers"]["question"], "model": reply["model"]}))


def _typed_question(question: str, options: tuple[str, ...], levels: tuple[str, ...]) -> dict[str, Any]:
    from realstop_server.general.questions import MAX_LEVELS, MAX_OPTIONS

    if not question.strip():
        raise click.UsageError("QUESTION is empty.")
    if options and levels:
        raise click.UsageError("Give --option or --level, and not both.")
    if levels:
        if not 2 <= len(levels) <= MAX_LEVELS:
            raise click.UsageError(f"Give --level 2 to {MAX_LEVELS} times.")
        return {"type": "score", "instructions": question, "criteria": levels}
    if not options:
        return {"type": "noul", "instructions": question}
    parts = (option.partition("=") for option in options)
    criteria = {name.strip(): meaning.strip() or None for name, _, meaning in parts}
    if "" in criteria or not 2 <= len(criteria) == len(options) <= MAX_OPTIONS:
        raise click.UsageError(f"Give --option 2 to {MAX_OPTIONS} times, each with a name of its own.")
    return {"type": "choice", "instructions": question, "criteria": criteria}


def _source(text: str | None, file: BinaryIO | None) -> io.TextIOBase:
    if text is not None and file:
        raise click.UsageError("Give TEXT or --file, and not both.")
    if text not in (None, "-"):
        return io.StringIO(text, newline=None)
    if not (file or text) and sys.stdin.isatty():
        raise click.UsageError("Give the text to ask about: as TEXT, with --file, or through a pipe.")
    return io.TextIOWrapper(file or sys.stdin.buffer, "utf-8-sig")


def _states(source: io.TextIOBase, lines: bool) -> Iterator[tuple[int, str]]:
    """Each text that is not blank, with its line's number."""
    read, number, found = source.readline if lines else source.read, 0, False
    try:
        while state := read(MAX_CHARACTERS + 1):
            number += 1
            if len(state) > MAX_CHARACTERS:
                what = f"line {number}" if lines else "the text"
                raise RealStopError(f"{what} is over the limit of {MAX_CHARACTERS:,} characters")
            if "\0" in state:
                raise RealStopError("the input is not UTF-8 text: it holds a NUL byte")
            if state.strip():
                found = True
                yield number, state.strip()
    except UnicodeDecodeError:
        raise RealStopError("the input is not UTF-8 text") from None
    if not (found or lines):
        raise RealStopError("the text to ask about is empty")


def _parsed(state: str) -> Any:
    try:
        return json.loads(state)
    except (ValueError, RecursionError) as error:
        raise RealStopError(f"not JSON ({error})") from None
