"""The options that choose receipts."""

import functools
import os
import re
import time
from collections.abc import Callable
from datetime import datetime
from typing import Any

import click

from realstop.commands.controls import SECONDS_IN
from realstop.projects import project_of
from realstop.receipts.read import MAX_SEARCH, Filter
from realstop.receipts.record import MARKS
from realstop.settings import JUDGES
from realstop.text import well_formed


def read_moment(ctx: click.Context, param: click.Parameter, value: str | None) -> float | None:
    """Seconds since the epoch, from an age or a date. A date without a zone is local."""
    if value is None:
        return None
    if age := re.fullmatch(r"(\d{1,6})([mhdw])", value, re.ASCII):
        return time.time() - int(age[1]) * SECONDS_IN[age[2]]
    try:
        return datetime.fromisoformat(value).timestamp()
    except (ValueError, OverflowError):
        raise click.BadParameter("give an age such as 12h, 7d or 2w, or a date such as 2030-01-31.") from None


def _text(ctx: click.Context, param: click.Parameter, value: str | None) -> str | None:
    # An empty value, as from an unset shell variable, would otherwise choose every receipt.
    if value is not None and not 0 < len(value) <= MAX_SEARCH:
        raise click.BadParameter(f"give 1 to {MAX_SEARCH} characters.")
    return value and well_formed(value)


def _project(ctx: click.Context, param: click.Parameter, value: str | None) -> str | None:
    if value == "":
        raise click.BadParameter("give a folder.")
    return value and well_formed(project_of(os.path.expanduser(value)))


_OPTIONS = (
    click.option("--decision", type=click.Choice(["block", "allow"]), help="The verdict, in whatever mode."),
    click.option("--client", type=click.Choice(["claude", "codex"])),
    click.option("--judge", type=click.Choice(JUDGES), help="The judge that answered."),
    click.option("--project", metavar="FOLDER", callback=_project, help="Any folder of the project."),
    click.option("--session", metavar="ID", callback=_text, help="The client's id for the session."),
    click.option("--mark", type=click.Choice([*MARKS, "any"]), help="How you marked the verdict."),
    click.option("--since", metavar="WHEN", callback=read_moment, help="An age (12h, 7d) or a date."),
    click.option(
        "--until", metavar="WHEN", callback=read_moment, help="The same; only earlier stops are chosen."
    ),
    click.option("--search", metavar="TEXT", callback=_text, help="In the request or the reply."),
)


def with_filter(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options, and pass them on as one argument, `chosen`."""

    @functools.wraps(command)
    def run(**given: Any) -> None:
        command(chosen=Filter(*(given.pop(name) for name in Filter._fields)), **given)

    decorated: Callable[..., None] = run
    for option in reversed(_OPTIONS):
        decorated = option(decorated)
    return decorated
