"""`realstop replay`: what the judge would have done with the owner's past sessions."""

import json
import os
import sys
from typing import Any

import click
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from realstop.commands.judge_options import BACKEND, JUDGE
from realstop.commands.receipt_options import read_moment
from realstop.errors import RealStopError
from realstop.judges import STRENGTHS
from realstop.judges.choose import open_judge
from realstop.receipts.explain import counted
from realstop.receipts.replay import Replay, Transcript, history_folders
from realstop.receipts.terminal import describe_case, replay_lines
from realstop.settings import load_settings

INTERRUPTED = 130


@click.command()
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=click.Path(exists=True, readable=False))
@JUDGE
@BACKEND
@click.option("--since", metavar="WHEN", callback=read_moment, help="An age (12h, 7d) or a date.")
@click.option("--cases", type=click.IntRange(0, 1000), default=5, show_default=True, help="How many to show.")
@click.option("--json", "as_json", is_flag=True, help="One JSON object.")
def replay(
    paths: tuple[str, ...],
    judge: str | None,
    backend: str | None,
    since: float | None,
    cases: int,
    as_json: bool,
) -> None:
    """Judge your past Claude Code and Codex sessions. Nothing is changed or recorded.

    PATH is a transcript or a folder of them; by default, both clients' own folders. The newest come first,
    and Ctrl-C reports on those read so far.
    """
    settings = load_settings().checked()
    if judge is None and settings.judge == "jev":
        raise RealStopError(
            "Your judge is jev, so this would send your past turns to its service. To do that, give "
            "--judge jev; --judge local and --judge rules send nothing."
        )
    judge = judge or settings.judge
    run = Replay(None, settings.block_optional_offers, cases, since)
    transcripts = run.find(paths or filter(os.path.isdir, history_folders()))
    if transcripts:
        run.judge = open_judge(judge, backend)
    else:
        places = ", ".join(map(ascii, paths or history_folders()))
        click.echo(f"Found no {'recent ' if since else ''}transcripts in {places}.", err=True)
    finished = _play_with_progress(run, transcripts)
    if as_json:
        click.echo(json.dumps(_report(run, judge, finished)))
    else:
        click.echo("\n".join(replay_lines(run, judge, settings.strength)))
    if not finished:
        click.echo("Interrupted: this covers only the newest transcripts.", err=True)
        sys.exit(INTERRUPTED)


def _play_with_progress(run: Replay, transcripts: list[Transcript]) -> bool:
    """False if the owner cut it short."""
    console = Console(stderr=True)
    columns = (BarColumn(), TaskProgressColumn(), TimeRemainingColumn(), TextColumn("{task.description}"))
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("", total=sum(each.size for each in transcripts))

        def on_stop() -> None:
            progress.update(task, description=counted(run.stops.total(), "stop"))

        try:
            for transcript in transcripts:
                run.play(transcript.path, on_stop)
                progress.advance(task, transcript.size)
        except KeyboardInterrupt:
            return False
    return True


def _report(run: Replay, judge: str, finished: bool) -> dict[str, Any]:
    return {
        "judge": judge,
        "finished": finished,
        "files": run.files,
        "skipped_files": run.skipped,
        "stops": run.stops.total(),
        "stops_by_client": dict(run.stops),
        "blocks": {strength: run.blocks[strength] for strength in STRENGTHS},
        "cases": [
            {
                "path": case.path,
                "strengths": case.strengths,
                "p": case.verdict.p,
                "reason": case.verdict.reason,
            }
            | describe_case(case)
            for case in run.cases
        ],
    }
