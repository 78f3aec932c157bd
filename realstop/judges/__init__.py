"""What the pipeline asks of a judge."""

from typing import NamedTuple, Protocol

from realstop.stop import Stop

# Each strength is a budget of wrong blocks among right stops.
WRONG_BLOCK_BUDGETS = {"light": 0.005, "moderate": 0.02, "hard": 0.05}
STRENGTHS = tuple(WRONG_BLOCK_BUDGETS)


class Score(NamedTuple):
    p: float  # P(hand-back), corrected for class priors
    raw: float
    thresholds: dict[str, float]  # by strength; block at or above
    pack: str | None = None  # digest of the pack, or name of the model, that answered
    category: str | None = None  # the likeliest kind of hand-back, where the judge can tell


class Judge(Protocol):
    name: str

    def score(self, stop: Stop, phrase_hit: bool) -> Score | None:
        """Score a bounded stop, or return None to leave it to the rules. Raises JudgeUnavailable."""
