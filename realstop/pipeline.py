"""The way of one stop: evidence, gates, rules, judge. The hook and every command go through here."""

from realstop.evidence import Evidence
from realstop.gates import find_gate
from realstop.judges import Judge
from realstop.rules import CATEGORY_OF_RULE, find_hand_back, phrase_hit
from realstop.stop import Stop
from realstop.verdict import Finding, Verdict

RULES = "rules"


def decide(
    stop: Stop, judge: Judge | None, strength: str = "moderate", block_optional_offers: bool = False
) -> Verdict:
    """Judge a stop, with the rules alone when `judge` is None. Raises JudgeUnavailable."""
    return decide_all(stop, judge, (strength,), block_optional_offers)[strength]


def decide_all(
    stop: Stop, judge: Judge | None, strengths: tuple[str, ...], block_optional_offers: bool = False
) -> dict[str, Verdict]:
    """The verdict at each of several strengths, for one model call."""
    stop = stop.bounded()
    evidence = Evidence(stop)
    name = judge.name if judge else RULES

    if gate := find_gate(evidence):
        allowed = Verdict(False, 0.0, name, gate.reason, gate=gate.name, quote=gate.quote)
        return dict.fromkeys(strengths, allowed)
    if certain := find_hand_back(evidence, "certain", block_optional_offers):
        return dict.fromkeys(strengths, _by_rule(certain, name))

    score = judge.score(stop, phrase_hit(evidence)) if judge else None
    if score is None:
        return {each: _by_rule(find_hand_back(evidence, each, False), RULES) for each in strengths}

    def by_model(threshold: float) -> Verdict:
        block = score.p >= threshold
        side = "at or above" if block else "below"
        return Verdict(
            block,
            score.p,
            name,
            f"the model gives {score.p:.2f}, {side} its bar of {threshold:.2f}",
            category=score.category if block else None,
            quote=evidence.left_step if block else "",
            raw=score.raw,
            threshold=threshold,
            pack=score.pack,
        )

    return {each: by_model(score.thresholds[each]) for each in strengths}


def _by_rule(found: Finding | None, judge: str) -> Verdict:
    if found is None:
        return Verdict(False, 0.0, judge, "no rule found requested work left")
    return Verdict(
        True,
        1.0,
        judge,
        found.reason,
        rule=found.name,
        category=CATEGORY_OF_RULE[found.name],
        quote=found.quote,
    )
