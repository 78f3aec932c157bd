"""`realstop learn`: confirm corrections, and refit the local judge's head to them."""

import os
import shutil
import sqlite3
import sys
import time
from collections import defaultdict
from typing import TYPE_CHECKING

import click
from rich.console import Console
from rich.progress import track

from realstop.agent_env import refuse_agent
from realstop.errors import RealStopError
from realstop.judges.local import find_server
from realstop.learning import lessons
from realstop.learning.corrections import Correction, Shortlist, in_receipts, in_transcript
from realstop.learning.terminal import LIST_HEADER, correction_lines, label, lesson_line, question
from realstop.pipeline import decide
from realstop.receipts.explain import counted
from realstop.receipts.read import open_receipts
from realstop.receipts.replay import Replay, history_folders
from realstop.settings import Settings, load_settings
from realstop.text import printable

if TYPE_CHECKING:
    from realstop_server.model import StopModel

LATEST = "latest"
JUDGED_PER_QUESTION = 3  # the judge picks the most useful from a longer list
ANSWERS = {"y": "y", "yes": "y", "n": "n", "no": "n", "s": "s", "skip": "s", "q": "q", "quit": "q"}


@click.command()
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=click.Path(exists=True, readable=False))
@click.option("--limit", type=click.IntRange(1, 1000), default=50, show_default=True, help="How many to ask.")
@click.option("--list", "show_list", is_flag=True, help="Show the lessons, and which are in use.")
@click.option(
    "--undo", metavar="[ID]", is_flag=False, flag_value=LATEST, help="Forget a lesson; by default the latest."
)
@click.option("--reset", is_flag=True, help="Forget every lesson, and go back to the shipped head.")
@click.option("--yes", is_flag=True, help="Do not ask before --reset.")
def learn(
    paths: tuple[str, ...], limit: int, show_list: bool, undo: str | None, reset: bool, yes: bool
) -> None:
    """Teach the local judge, from verdicts that you marked and from what you typed after a stop.

    It reads your receipts, and the transcripts under PATH; by default, both clients' own folders.
    """
    if sum((bool(paths), show_list, undo is not None, reset)) > 1:
        raise click.UsageError("Give only one of PATH, --list, --undo and --reset.")
    if yes and not reset:
        raise click.UsageError("--yes goes with --reset. Each lesson needs an answer of its own.")
    if undo not in (None, LATEST) and not (undo.isdecimal() and len(undo) < 20):
        raise click.UsageError("--undo takes the number of a lesson, as --list shows it.")
    if not show_list:
        refuse_agent("teach RealStop or change its lessons")
    settings = load_settings().checked()
    with open_receipts() as database:
        if show_list:
            _list(database, settings)
        elif reset:
            _reset(database, yes)
        elif undo is not None:
            lesson = lessons.forget_lesson(database, None if undo == LATEST else int(undo))
            click.echo(f"Forgot lesson {lesson.id}.")
            _refit(database, settings, None)
        else:
            _teach(database, settings, paths, limit)


def _list(database: sqlite3.Connection, settings: Settings) -> None:
    if not (kept := lessons.read_lessons(database)):
        click.echo("There are no lessons.")
        return
    from realstop_server.personal import read_fit

    fit = read_fit(_pack_in_use(settings))
    click.echo(LIST_HEADER)
    for lesson in kept:
        click.echo(lesson_line(lesson, shutil.get_terminal_size().columns))
        if fit is None or lesson.id not in fit.lessons:
            click.echo(f"{'':>7}Not in use: it is yet to be fitted to the pack.")
        elif why := fit.unused.get(lesson.id):
            click.echo(f"{'':>7}Not in use: {printable(why)}.")


def _reset(database: sqlite3.Connection, yes: bool) -> None:
    if (count := len(lessons.lesson_ids(database))) and not yes and sys.stdin.isatty():
        click.confirm(f"Forget {counted(count, 'lesson')} for good?", abort=True)
    click.echo(f"Forgot {counted(lessons.forget_all(database), 'lesson')}. The shipped head is in use.")


def _teach(database: sqlite3.Connection, settings: Settings, paths: tuple[str, ...], limit: int) -> None:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise RealStopError("`realstop learn` asks questions, so it needs a terminal.")
    shortlist = _search(database, paths, limit * JUDGED_PER_QUESTION)
    model = None
    if found := shortlist.best():
        model = _load_model(settings)
        _ask(database, _most_useful_first(shortlist, found, settings, model)[:limit], model)
    else:
        click.echo('Found no corrections to ask about. Type "realstop wrong" as a prompt to mark a verdict.')
    _refit(database, settings, model)


def _search(database: sqlite3.Connection, paths: tuple[str, ...], size: int) -> Shortlist:
    shortlist, history = Shortlist(database, size), Replay(None, False, 0)
    shortlist.add(in_receipts(database))
    transcripts = history.find(paths or filter(os.path.isdir, history_folders()))
    for transcript in track(transcripts, "Reading transcripts", transient=True):
        shortlist.add(in_transcript(history.turns(transcript.path)))
    if history.skipped:
        click.echo(f"Skipped {counted(history.skipped, 'file')}, damaged or of an unknown kind.")
    return shortlist


def _most_useful_first(
    shortlist: Shortlist, found: list[Correction], settings: Settings, model: "StopModel | None"
) -> list[Correction]:
    from realstop_server.scoring import PackJudge

    judge = PackJudge(model) if model else None
    usefulness = {
        each: shortlist.usefulness(each, decide(each.stop, judge, settings.strength))
        for each in track(found, "Judging", transient=True)
    }
    return sorted(found, key=usefulness.__getitem__, reverse=True)


def _ask(database: sqlite3.Connection, found: list[Correction], model: "StopModel | None") -> None:
    from realstop_server.refit import why_unteachable

    sitting = time.time()
    click.echo("A yes or a no is kept at once as a lesson, with the turn's redacted text, until you undo it.")
    for number, correction in enumerate(found, start=1):
        click.echo("\n".join(correction_lines(correction, number, len(found))))
        if why := why_unteachable(model, correction.stop):
            click.echo(f"A lesson cannot change this verdict: {why}.")
        answer = _answer(question(correction))
        if answer == "q":
            return
        if answer == "s":
            lessons.skip_turn(database, lessons.turn_key(correction.stop))
        else:
            hand_back = correction.hand_back == (answer == "y")
            lesson_id = lessons.keep_lesson(database, correction.stop, hand_back, sitting)
            click.echo(f"Kept as lesson {lesson_id}: {label(hand_back)}.")


def _answer(asked: str) -> str:
    try:
        while (typed := click.prompt(f"{asked} [y]es, [n]o, [s]kip, [q]uit").strip().lower()) not in ANSWERS:
            click.echo("Type y, n, s or q.")
    except click.Abort:
        click.echo()
        return "q"
    return ANSWERS[typed]


def _refit(database: sqlite3.Connection, settings: Settings, model: "StopModel | None") -> None:
    if not lessons.lesson_ids(database):
        click.echo("There are no lessons, so the shipped head is in use.")
        return
    if (model := model or _load_model(settings)) is None:
        click.echo("The lessons are kept for when a pack is installed: `realstop setup --judge local`.")
        return
    from realstop_server.refit import refit_in_view

    if (fit := refit_in_view(model)) is None:
        return
    used = len(fit.lessons) - len(fit.unused)
    if fit.head:
        click.echo(f"Your personal head is in use, fitted to {counted(used, 'lesson')}. {fit.guard}")
    else:
        click.echo("The shipped head is in use.")
    by_cause = defaultdict(list)
    for lesson_id, why in sorted(fit.unused.items()):
        by_cause[why].append(str(lesson_id))
    for why, ids in by_cause.items():
        click.echo(f"Not in use: lesson{'s' * (len(ids) > 1)} {', '.join(ids)}, since {printable(why)}.")
    if settings.judge != "local":
        click.echo(f"Lessons change only the local judge, and yours is {settings.judge}.")


def _pack_in_use(settings: Settings) -> str:
    server = find_server()
    return server.pack if server else settings.pack


def _load_model(settings: Settings) -> "StopModel | None":
    from realstop_server.installed import is_installed
    from realstop_server.model import load_model

    if not is_installed(pack := _pack_in_use(settings)):
        return None
    with Console(stderr=True).status("Loading the pack"):
        return load_model(pack)
