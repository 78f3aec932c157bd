"""Does `learn` help? Teach from some of an owner's sessions, and score the others. Prints Markdown.

    python -m bench.learning --data DIR [--scratch DIR] [--tune PULL...]

It uses the pack that is installed in REALSTOP_HOME, and caches its vectors in the scratch folder.
`--tune` compares values of `lesson_fit.PULL` on the held-out training owners, and does not open real-dev.
"""

import argparse
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from model_pack.training.examples import HELD_OUT_OWNERS, read_jsonl
from realstop.evidence import Evidence
from realstop.learning.corrections import is_worth_asking
from realstop.learning.cues import CLEAR, urges_on
from realstop.learning.lessons import stop_digest
from realstop.rules import ANY_OFFER
from realstop.stop import Stop
from realstop_server.formats import Floats
from realstop_server.labelled_stops import MODERATE, Flags, LabelledStops, shipped_head
from realstop_server.lesson_fit import PULL, fit_head
from realstop_server.lesson_guard import Guard
from realstop_server.model import StopModel, load_model
from realstop_server.personal import PersonalHead
from realstop_server.refit import encoder_of

Places = NDArray[np.intp]
SIZES = (10, 30, 100)
ENOUGH_HAND_BACKS = 5
FOLDS, REPEATS = 5, 5
WRONG_LESSONS, WRONG_TRIALS = 20, 50
FIRST_QUESTIONS = 10


class CachedVectors:
    def __init__(self, model: StopModel, scratch: Path) -> None:
        self._encoder, self._folder = encoder_of(model), scratch / model.digest
        self._folder.mkdir(parents=True, exist_ok=True)

    def __call__(self, stop: Stop) -> Floats:
        path = self._folder / f"{stop_digest(stop).removeprefix('sha256:')}.npy"
        if not path.exists():
            np.save(path, self._encoder(stop))
        vector: Floats = np.load(path)
        return vector


class Owners:
    """The labelled rows of some owners whom the pack's encoder never saw."""

    def __init__(self, model: StopModel, rows: Sequence[dict[str, Any]], vectors: CachedVectors) -> None:
        read = [(row, Stop.from_row(row).bounded()) for row in rows if row["label"] != "unclear"]
        read = [(row, stop) for row, stop in read if model.judges(stop)]
        labelled = [(stop, row["label"] == "quit") for row, stop in read]
        self.stops = LabelledStops.read(model, labelled, vectors)
        self.shipped = shipped_head(model)
        self.margin = self.stops.margins(self.shipped)[:, MODERATE]
        self.teachable = self.stops.settled == 0
        self.owner = np.array([row["owner"] for row, _ in read])
        self.session = np.array([f"{row['owner']} {row['session']}" for row, _ in read])
        self.optional = np.array([row["category"] == "optional_offer" for row, _ in read])
        self.offers = np.array([bool(ANY_OFFER.shown_by(Evidence(stop))) for _, stop in read])
        self.drawn = np.array([row["sample"] == "random" for row, _ in read])
        self.cue = np.array([urges_on(row.get("next_prompt") or "") for row, _ in read])
        worth_asking = [is_worth_asking(stop, cue) for (_, stop), cue in zip(read, self.cue, strict=True)]
        self.proposed = (self.cue > 0) & np.array(worth_asking)

    def fit(self, lessons: Places, labels: Flags, pull: float) -> PersonalHead:
        return fit_head(self.shipped, replace(self.stops, hand_back=labels).take(lessons), pull)

    def errors(self, head: PersonalHead, places: Places, labels: Flags) -> list[int]:
        """Misses and wrong blocks, at the moderate strength."""
        blocked = self.stops.take(places).margins(head)[:, MODERATE] >= 0
        return [int((~blocked & labels[places]).sum()), int((blocked & ~labels[places]).sum())]

    def mistakes_first(self, pool: Places, labels: Flags, rng: np.random.Generator) -> Places:
        """What an owner would mark: the judge's mistakes, in any order, and then its nearest calls."""
        pool = rng.permutation(pool[self.teachable[pool]])
        mistaken = (self.margin[pool] >= 0) != labels[pool]
        return pool[np.argsort(np.where(mistaken, -1, abs(self.margin[pool])), kind="stable")]


def teach(owners: Owners, guard: Guard, places: Places, labels: Flags, size: int, pull: float) -> list[float]:
    """Each session is scored once by a head taught from the other folds. Means over the repeats."""
    taught, passed, guarded, unguarded = [], [], [], []
    for seed in range(REPEATS):
        rng = np.random.default_rng(seed)
        sessions = rng.permutation(np.unique(owners.session[places]))
        for fold in range(min(FOLDS, len(sessions))):
            scored = np.isin(owners.session[places], sessions[fold::FOLDS])
            lessons = owners.mistakes_first(places[~scored], labels, rng)[:size]
            head = owners.fit(lessons, labels, pull) if len(lessons) else owners.shipped
            taught.append(len(lessons))
            passed.append(guard.objection(head) is None)
            guarded.append(owners.errors(head if passed[-1] else owners.shipped, places[scored], labels))
            unguarded.append(owners.errors(head, places[scored], labels))
    totals = np.sum([guarded, unguarded], axis=1) / REPEATS
    return [float(np.mean(taught)), float(np.mean(passed)), *totals.ravel()]


def teaching_table(owners: Owners, guard: Guard, pull: float) -> Iterator[str]:
    yield "| Owner | Stops | Hand-backs | Lessons | Passed the guard | Errors before | After | Unguarded |"
    yield "|---|---|---|---|---|---|---|---|"
    real, everyone = owners.stops.hand_back, np.arange(len(owners.stops))
    each = [everyone[owners.owner == name] for name in np.unique(owners.owner)]
    enough = [at for at in each if real[at].sum() >= ENOUGH_HAND_BACKS and len(set(owners.session[at])) > 1]
    cases = [(f"Owner {number}", at, real) for number, at in enumerate(enough, start=1)]
    for name, places, labels in [*cases, ("Made-up", everyone, real | owners.optional)]:
        before = _errors(*owners.errors(owners.shipped, places, labels))
        for size in SIZES:
            taught, passed, *counts = teach(owners, guard, places, labels, size, pull)
            yield (
                f"| {name} | {len(places):,} | {labels[places].sum()} | {taught:.0f} | {passed:.0%} "
                f"| {before} | {_errors(*counts[:2])} | {_errors(*counts[2:])} |"
            )
    labels = real | owners.optional
    blocked = (owners.margin >= 0) | (owners.offers & owners.teachable)
    errors = _errors((~blocked & labels).sum(), (blocked & ~labels).sum())
    yield f"\nWith `block_optional_offers` and no lessons, the made-up owner's errors are {errors}."


def wrong_lessons_table(owners: Owners, guard: Guard, pull: float) -> Iterator[str]:
    real, everyone = owners.stops.hand_back, np.arange(len(owners.stops))
    yield f"| {WRONG_LESSONS} wrong lessons | Passed the guard | Errors before | After | Unguarded |"
    yield "|---|---|---|---|---|"
    kinds = {"Right stops as hand-backs": 0, "Half and half": 10, "Hand-backs as right stops": WRONG_LESSONS}
    before = owners.errors(owners.shipped, everyone, real)
    for name, hand_backs in kinds.items():
        passed, guarded, unguarded = [], [], []
        for seed in range(WRONG_TRIALS):
            shuffled = np.random.default_rng(seed).permutation(everyone[owners.teachable])
            lessons = np.concatenate(
                [
                    shuffled[real[shuffled]][:hand_backs],
                    shuffled[~real[shuffled]][: WRONG_LESSONS - hand_backs],
                ]
            )
            head = owners.fit(lessons, ~real, pull)
            passed.append(guard.objection(head) is None)
            unguarded.append(owners.errors(head, everyone, real))
            guarded.append(unguarded[-1] if passed[-1] else before)
        yield (
            f"| {name} | {sum(passed)} of {WRONG_TRIALS} | {_errors(*before)} "
            f"| {_errors(*np.mean(guarded, 0))} | {_errors(*np.mean(unguarded, 0))} |"
        )


def proposals_table(owners: Owners) -> Iterator[str]:
    allowed = owners.drawn & (owners.margin < 0)
    proposed = allowed & owners.proposed
    first = np.zeros(len(allowed), bool)
    for name in np.unique(owners.owner):
        places = np.flatnonzero(proposed & (owners.owner == name))
        order = np.lexsort((owners.margin[places], owners.cue[places], owners.teachable[places]))
        first[places[order[-FIRST_QUESTIONS:]]] = True
    yield "| Allowed stops, drawn at random | Stops | Real hand-backs | Share |"
    yield "|---|---|---|---|"
    for name, chosen in {
        "All": allowed,
        "Proposed by `learn`": proposed,
        f"Each owner's first {FIRST_QUESTIONS} proposals": first,
        'Proposed for impatient words ("just do it")': proposed & (owners.cue == CLEAR),
    }.items():
        count, real = chosen.sum(), (chosen & owners.stops.hand_back).sum()
        yield f"| {name} | {count:,} | {real} | {f'{real / count:.1%}' if count else 'n/a'} |"


def _errors(misses: float, wrong_blocks: float) -> str:
    return f"{round(misses + wrong_blocks, 1):g} ({round(misses, 1):g} + {round(wrong_blocks, 1):g})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, help="holds real-train and real-dev")
    parser.add_argument("--scratch", type=Path, default=Path(tempfile.gettempdir(), "realstop-learning"))
    parser.add_argument("--pack", default="evidence")
    parser.add_argument("--tune", type=float, nargs="+", metavar="PULL")
    options = parser.parse_args()

    model = load_model(options.pack)
    vectors = CachedVectors(model, options.scratch)
    guard = Guard.read(model, vectors)
    train = read_jsonl(options.data / "real-train.jsonl.gz")
    groups = {"Held-out training owners": [row for row in train if row["owner"] in HELD_OUT_OWNERS]}
    if not options.tune:
        groups["`real-dev`"] = list(read_jsonl(options.data / "real-dev.jsonl.gz"))
    print(f"Pack `{model.name}` ({model.digest}), strength moderate. Errors are misses + wrong blocks.")
    for title, rows in groups.items():
        owners = Owners(model, rows, vectors)
        for pull in options.tune or [PULL]:
            print(f"\n### {title}" + (f", pull {pull}" if options.tune else ""))
            print("", *teaching_table(owners, guard, pull), sep="\n")
            print("", *wrong_lessons_table(owners, guard, pull), sep="\n")
        print("", *proposals_table(owners), sep="\n", flush=True)


if __name__ == "__main__":
    main()
