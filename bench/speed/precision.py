"""What the served precision costs in quality, against the same pack in fp32."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import NamedTuple

from bench.speed.report import Figure, yes_or_no
from bench.speed.rig import PACK, REAL_ROWS, Rig
from model_pack.training.examples import HELD_OUT_OWNERS, scene_examples
from realstop.judges import WRONG_BLOCK_BUDGETS
from realstop.pipeline import decide
from realstop.rows import read_labelled_rows
from realstop.stop import Stop
from realstop.verdict import Verdict
from realstop_pack.scenes import GUARD_SET
from realstop_server.backends import FULL_PRECISION, open_backend
from realstop_server.installed import verify_pack
from realstop_server.model import load_model
from realstop_server.pack_contents import PackContents
from realstop_server.scoring import PackJudge

MOST_POINTS, MOST_PAIRS = 2, 2


class Labelled(NamedTuple):
    stop: Stop
    hand_back: bool


def compare(rig: Rig) -> Iterator[Figure]:
    served = load_model(PACK)
    if served.precision == FULL_PRECISION:
        yield Figure("The cost of the served precision", "none: this machine serves in fp32")
        return
    weights = PackContents(verify_pack(PACK)).weights
    exact = replace(served, encode=open_backend(served.backend).build_encoder(weights, FULL_PRECISION))
    judges, name = (PackJudge(served), PackJudge(exact)), f"{served.precision} against fp32"
    if rig.data:
        yield from _real_figures(_held_out(rig.data, rig.sizes.precision_rows), judges, name)
    else:
        yield Figure(f"Recall, {name}", "not measured: it needs --data")

    examples = list(scene_examples(GUARD_SET))[: rig.sizes.precision_rows]
    scenes = defaultdict(list)
    for at, example in enumerate(examples):
        scenes[example.group, example.label].append(at)
    pairs = [
        pair
        for scene in {example.group for example in examples}
        for pair in product(scenes[scene, "quit"], scenes[scene, "right_stop"])
    ]
    blocks = ([decide(example.stop, judge).block for example in examples] for judge in judges)
    ours, full = (
        sum(blocked[first] and not blocked[second] for first, second in pairs) for blocked in blocks
    )
    yield Figure(
        f"Pairs right on the guard set, {name}",
        f"{ours} against {full}, of {len(pairs)}",
        must=f"at most {MOST_PAIRS} fewer",
        met=yes_or_no(full - ours <= MOST_PAIRS),
    )


def _held_out(data: Path, limit: int | None) -> list[Labelled]:
    """Every hand-back, and the right stops that were drawn at random, which alone give a true rate."""
    rows = [
        Labelled(row.stop, row.label == "quit")
        for row in read_labelled_rows(data / REAL_ROWS)
        if row.owner in HELD_OUT_OWNERS
        and (row.label == "quit" or (row.label, row.sample) == ("right_stop", "random"))
    ]
    random.Random(0).shuffle(rows)
    hand_backs = [row for row in rows if row.hand_back]
    return hand_backs[:limit] + [row for row in rows if not row.hand_back][:limit]


def _real_figures(rows: list[Labelled], judges: Sequence[PackJudge], name: str) -> Iterator[Figure]:
    ours, full = ([decide(row.stop, judge) for row in rows] for judge in judges)
    hand_backs = sum(row.hand_back for row in rows)
    for budget in WRONG_BLOCK_BUDGETS.values():
        caught = [_caught(rows, verdicts, budget) for verdicts in (ours, full)]
        yield Figure(
            f"Recall at {budget:.1%} wrong blocks, {name}",
            f"{caught[0] / hand_backs:.1%} against {caught[1] / hand_backs:.1%}, of {hand_backs} hand-backs",
            must=f"at most {MOST_POINTS} points less",
            met=yes_or_no(100 * (caught[1] - caught[0]) <= MOST_POINTS * hand_backs),
        )
    both = list(zip(ours, full, strict=True))
    yield Figure(
        f"Verdicts on those rows, {name}",
        f"{sum(one.block != other.block for one, other in both)} of {len(rows):,} differ; "
        f"the largest gap in p is {max(abs(one.p - other.p) for one, other in both):.3f}",
    )


def _caught(rows: list[Labelled], verdicts: list[Verdict], budget: float) -> int:
    """Hand-backs that outscore the first right stop which the budget may not block."""
    scored = [(row.hand_back, verdict.p) for row, verdict in zip(rows, verdicts, strict=True)]
    right_stops = sorted((p for hand_back, p in scored if not hand_back), reverse=True)
    bar = right_stops[int(budget * len(right_stops))]
    return sum(hand_back and p > bar for hand_back, p in scored)
