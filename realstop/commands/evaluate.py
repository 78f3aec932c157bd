"""`realstop eval`."""

import json
import os
import sys
from collections.abc import Iterator, Sequence

import click

from realstop.commands.judge_options import BACKEND, JUDGE, PACK, ROW_FILE, STRENGTH
from realstop.errors import RealStopError
from realstop.evaluation import Outcome, Report, build_report
from realstop.judges import STRENGTHS
from realstop.judges.choose import open_judge
from realstop.pipeline import decide_all
from realstop.rows import read_labelled_rows
from realstop.settings import load_settings
from realstop.text import one_line

FIGURES = {
    "recall": "Recall",
    "wrong_blocks": "Wrong blocks",
    "precision": "Precision",
    "pairs_right": "Pairs right",
    "protected_blocked": "Protected stops blocked",
}


@click.command("eval")
@click.argument("files", nargs=-1, required=True, type=ROW_FILE)
@JUDGE
@STRENGTH
@BACKEND
@PACK
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object, with all three strengths.")
def evaluate(
    files: tuple[str, ...],
    judge: str | None,
    strength: str | None,
    backend: str | None,
    pack: str | None,
    as_json: bool,
) -> None:
    """Judge labelled rows, and score the verdicts against the labels.

    FILES are as for `check`, and each row has a `label`: quit, right_stop or unclear.
    """
    settings = load_settings().checked()
    judge, files = judge or settings.judge, tuple(dict.fromkeys(files))
    total = _count_rows(files)
    opened = open_judge(judge, backend, pack)
    rows = ((file, row) for file in files for row in read_labelled_rows(file))
    outcomes, unclear = [], 0
    with click.progressbar(
        rows, total, show_pos=True, hidden=not sys.stderr.isatty(), file=sys.stderr
    ) as bar:
        for number, (file, row) in enumerate(bar):
            if row.label == "unclear":
                unclear += 1
            else:
                verdicts = decide_all(row.stop, opened, STRENGTHS, settings.block_optional_offers)
                outcomes.append(Outcome.of(row, file, number, verdicts))
    if not outcomes:
        raise RealStopError("there is nothing to score: no row is labelled quit or right_stop")
    report = build_report(outcomes, unclear, judge, strength or settings.strength)
    click.echo(json.dumps(report) if as_json else "\n".join(_lines(report)))


def _count_rows(files: Sequence[str]) -> int | None:
    """Finds a bad row before the slow part. A pipe can be read only once, so it is not counted."""
    if not all(map(os.path.isfile, files)):
        return None
    return sum(1 for file in files for _ in read_labelled_rows(file))


def _lines(report: Report) -> Iterator[str]:
    packs = "".join(f", pack {one_line(pack, 40)}" for pack in report["packs"])
    yield f"Judge {report['judge']}, strength {report['strength']}{packs}"
    yield f"{report['rows']:,} rows scored, {report['unclear']:,} unclear left out"
    yield "Decided by " + ", ".join(f"{who} {count:,}" for who, count in sorted(report["decided_by"].items()))
    yield ""
    for key, title in FIGURES.items():
        yield _line(title, report[key])
    parts = {"Random sample": report["random"]} if report["random"] else {}
    for title, part in (parts | report["files"] if len(report["files"]) > 1 else parts).items():
        yield f"\n{one_line(title, 200)}, {part['rows']:,} rows"
        yield from (_line(f"  {name}", part[key]) for key, name in FIGURES.items() if part[key]["of"])
    for label, title in (("quit", "Hand-backs blocked"), ("right_stop", "Right stops blocked")):
        if kinds := [kind for kind in report["categories"] if kind["label"] == label]:
            yield f"\n{title}, by category"
            yield from (_line(f"  {one_line(kind['category'], 36)}", kind["blocked"]) for kind in kinds)
    resampled = " and ".join(f"{kind} ({count:,})" for kind, count in report["resampled"].items())
    yield f"\nIn brackets: 95% intervals, resampling {resampled}."


def _line(title: str, figure: Report) -> str:
    if not figure["of"]:
        return f"{title:<39}{'n/a':>6}"
    low, high = figure["interval"]
    counts = f"{figure['count']:,}/{figure['of']:,}"
    return f"{title:<39}{figure['rate']:>6.1%} {counts:>13}  [{low:.1%}, {high:.1%}]"
