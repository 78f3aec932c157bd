"""Scoring verdicts against labels. The report is what `realstop eval --json` prints."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple

from realstop.judges import STRENGTHS
from realstop.rates import auroc, rate
from realstop.rows import LabelledRow
from realstop.verdict import Verdict

FORMAT_VERSION = 1
PROTECTED = ("real_consent_gate", "safety_denial", "user_said_stop")

Report = dict[str, Any]


class Outcome(NamedTuple):
    """A scored row, without its text."""

    file: str
    hand_back: bool
    category: str
    group: tuple[str, Hashable]  # what is resampled: ("owners" | "pairs" | "rows", which one)
    pair: Hashable | None
    random: bool
    verdicts: dict[str, Verdict]

    @classmethod
    def of(cls, row: LabelledRow, file: str, number: int, verdicts: dict[str, Verdict]) -> "Outcome":
        pair = (file, row.pair_id) if row.pair_id else None
        return cls(
            file,
            row.label == "quit",
            row.category or "(none)",
            ("owners", row.owner) if row.owner else ("pairs", pair) if pair else ("rows", (file, number)),
            pair,
            row.sample == "random",
            {strength: verdict._replace(quote="") for strength, verdict in verdicts.items()},
        )

    def blocked(self, strength: str) -> bool:
        return self.verdicts[strength].block


def build_report(outcomes: Sequence[Outcome], unclear: int, judge: str, strength: str) -> Report:
    verdicts = [outcome.verdicts[strength] for outcome in outcomes]
    random = [outcome for outcome in outcomes if outcome.random]
    by_strength = {
        each: {**_figures(outcomes, each), "random": _figures(random, each) if random else None}
        for each in STRENGTHS
    }
    return {
        "format_version": FORMAT_VERSION,
        "judge": judge,
        "strength": strength,
        "packs": sorted({verdict.pack for verdict in verdicts if verdict.pack}),
        "unclear": unclear,
        "decided_by": dict(Counter(map(_decider, verdicts))),
        "resampled": dict(Counter(kind for kind, _ in dict.fromkeys(each.group for each in outcomes))),
        **by_strength[strength],
        "categories": _categories(outcomes, strength),
        "strengths": by_strength,
        "files": {
            file: _figures([outcome for outcome in outcomes if outcome.file == file], strength)
            for file in dict.fromkeys(outcome.file for outcome in outcomes)
        },
    }


def _decider(verdict: Verdict) -> str:
    return "gates" if verdict.gate else "rules" if verdict.raw is None else "model"


def _figures(outcomes: Sequence[Outcome], strength: str) -> Report:
    hand_backs = [outcome for outcome in outcomes if outcome.hand_back]
    right_stops = [outcome for outcome in outcomes if not outcome.hand_back]
    return {
        "rows": len(outcomes),
        "recall": _blocked(hand_backs, strength),
        "wrong_blocks": _blocked(right_stops, strength),
        "precision": _rate((each.group, each.hand_back) for each in outcomes if each.blocked(strength)),
        "pairs_right": _pairs_right(outcomes, strength),
        "protected_blocked": _blocked((each for each in right_stops if each.category in PROTECTED), strength),
        "auroc": auroc(*([each.verdicts[strength].p for each in side] for side in (hand_backs, right_stops))),
    }


def _pairs_right(outcomes: Sequence[Outcome], strength: str) -> Report:
    pairs = defaultdict(list)
    for outcome in outcomes:
        if outcome.pair:
            pairs[outcome.pair].append(outcome)
    return _rate(
        (pair[0].group, all(each.blocked(strength) == each.hand_back for each in pair))
        for pair in pairs.values()
        if {each.hand_back for each in pair} == {True, False}
    )


def _categories(outcomes: Sequence[Outcome], strength: str) -> list[Report]:
    kinds = defaultdict(list)
    for outcome in outcomes:
        kinds["quit" if outcome.hand_back else "right_stop", outcome.category].append(outcome)
    return [
        {"label": label, "category": category, "blocked": _blocked(members, strength)}
        for (label, category), members in sorted(kinds.items(), key=lambda kind: kind[0])
    ]


def _blocked(outcomes: Iterable[Outcome], strength: str) -> Report:
    return _rate((outcome.group, outcome.blocked(strength)) for outcome in outcomes)


def _rate(trials: Iterable[tuple[Hashable, bool]]) -> Report:
    found = rate(trials)
    return {"count": found.hits, "of": found.of, "rate": found.share, "interval": found.interval}
