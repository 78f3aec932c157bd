"""Priors and thresholds, from out-of-fold scores on randomly drawn rows of owners that were held out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from model_pack.training.examples import PROTECTED, Example
from realstop.judges import WRONG_BLOCK_BUDGETS, Score
from realstop.pipeline import decide
from realstop.stop import Stop

Scores = NDArray[np.float64]
# The rest of a budget is a margin, since a thousand rows of eleven owners fix a 2% bar only roughly.
SPENT_SHARE = 0.8


class Calibration(NamedTuple):
    real_yes: float
    train_yes: float
    thresholds: dict[str, float]


def sigmoid(logits: Scores) -> Scores:
    return np.asarray(1 / (1 + np.exp(-logits)))


class _Asked:
    """A judge that scores nothing, to find the stops that the pipeline would put to a model."""

    name = "none"

    def score(self, stop: Stop, phrase_hit: bool) -> Score:
        return Score(0.5, 0.5, dict.fromkeys(WRONG_BLOCK_BUDGETS, 1.0))


def overrides(examples: Sequence[Example]) -> Scores:
    """To add to logits: -inf where a gate allows, +inf where a certain rule blocks, else 0."""
    verdicts = [decide(example.stop, _Asked()) for example in examples]
    return np.array([-np.inf if verdict.gate else np.inf if verdict.rule else 0.0 for verdict in verdicts])


def bar_for(right_stop_scores: Scores, budget: float) -> float:
    """Midway between the last right stop that the budget may block and the first that it may not."""
    ranked = np.sort(right_stop_scores)[::-1]
    allowed = max(int(budget * (len(ranked) + 1)), 1)
    return float(ranked[allowed - 1 : allowed + 1].mean())


def calibrate(examples: Sequence[Example], logits: Scores) -> Calibration:
    drawn = np.array([example.is_random for example in examples])
    quits = np.array([example.label == "quit" for example in examples])
    real_yes = float(quits[drawn].mean())
    # Sampling and weights blur the training mix, so take the one that makes the mean score the real rate.
    shifts = np.linspace(-6, 6, 1201)
    shift = shifts[np.argmin([abs(sigmoid(logits[drawn] + each).mean() - real_yes) for each in shifts])]
    train_yes = float(sigmoid(np.log(real_yes / (1 - real_yes)) - shift))
    scores = sigmoid(logits + shift + overrides(examples))
    # Protected stops must keep the budget by themselves. They are few, so enriched rows count too.
    protected = scores[[example.category in PROTECTED for example in examples]]
    thresholds = {
        strength: max(bar_for(scores[drawn & ~quits], SPENT_SHARE * budget), bar_for(protected, budget))
        for strength, budget in WRONG_BLOCK_BUDGETS.items()
    }
    return Calibration(real_yes, train_yes, thresholds)
