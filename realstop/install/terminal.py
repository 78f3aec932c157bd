"""What `setup` and `uninstall` show and ask."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click
from rich.console import Console
from rich.filesize import decimal
from rich.progress import BarColumn, DownloadColumn, Progress, TaskID, TextColumn, TimeRemainingColumn

from realstop.errors import RealStopError
from realstop.install.places import Place
from realstop.install.registration import Change
from realstop.text import printable

MAX_DIFF_LINE = 400


def say(text: str = "") -> None:
    click.echo(printable(text))


def show_changes(place: Place, changes: list[Change]) -> None:
    for change in changes:
        verb = "create" if change.before is None else "remove" if change.after is None else "change"
        if change.path == place.skill_path:
            say(f"{place.title}: {verb} the skill {change.path}")
            continue
        say(f"{place.title}: {verb} {change.path}")
        for line in change.diff():
            say(f"    {line[:MAX_DIFF_LINE]}")


@contextmanager
def asking() -> Iterator[None]:
    """For questions, all of which come before the first change."""
    try:
        yield
    except click.Abort:
        hint = "" if sys.stdin.isatty() else " With no terminal to ask in, pass --yes."
        raise RealStopError(f"Nothing was changed.{hint}") from None


@contextmanager
def download_progress() -> Iterator[Callable[[str, int, int], None]]:
    """A bar for each file on a terminal, and otherwise a line."""
    columns = TextColumn("  {task.description}", markup=False), BarColumn(), DownloadColumn()
    tasks: dict[str, TaskID] = {}
    with Progress(
        *columns, TimeRemainingColumn(), console=Console(), disable=not sys.stdout.isatty()
    ) as bars:

        def report(name: str, done: int, size: int) -> None:
            if name not in tasks:
                tasks[name] = bars.add_task(printable(name), total=size, completed=done)
                if bars.disable:
                    say(f"  {name} ({decimal(size)})")
            bars.update(tasks[name], completed=done)

        yield report
