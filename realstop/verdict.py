"""What the pipeline decides about a stop."""

from typing import NamedTuple


class Finding(NamedTuple):
    """What a gate or a rule saw."""

    name: str
    reason: str  # our own words, never the turn's
    quote: str = ""  # the turn's words that show it


class Verdict(NamedTuple):
    block: bool
    p: float  # corrected P(hand-back): 0 where a gate allowed the stop, 1 where a rule blocked it
    judge: str  # the judge that answered
    reason: str  # our own words, so it may be stored with text off
    gate: str | None = None
    rule: str | None = None
    category: str | None = None  # the kind of hand-back, on a block
    quote: str = ""  # the turn's words behind the verdict
    raw: float | None = None  # set, like `threshold` and `pack`, only where a model scored the stop
    threshold: float | None = None
    pack: str | None = None

    @property
    def decision(self) -> str:
        return "block" if self.block else "allow"
