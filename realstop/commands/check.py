"""`realstop check`."""

import json

import click

from realstop.commands.judge_options import BACKEND, JUDGE, PACK, ROW_FILE, STRENGTH
from realstop.judges.choose import open_judge
from realstop.pipeline import decide
from realstop.rows import read_rows
from realstop.settings import load_settings


@click.command()
@click.argument("file", type=ROW_FILE)
@JUDGE
@STRENGTH
@BACKEND
@PACK
def check(file: str, judge: str | None, strength: str | None, backend: str | None, pack: str | None) -> None:
    """Judge each row of FILE, and print one JSON line for it.

    FILE is JSON Lines, plain or .gz, or - for stdin. A row needs `id`, `request` and `reply`.
    """
    settings = load_settings().checked()
    opened = open_judge(judge or settings.judge, backend, pack)
    for row in read_rows(file):
        verdict = decide(row.stop, opened, strength or settings.strength, settings.block_optional_offers)
        line = {
            "id": row.id,
            "decision": verdict.decision,
            "p": verdict.p,
            "judge": verdict.judge,
            "reason": verdict.reason,
        }
        click.echo(json.dumps(line))
