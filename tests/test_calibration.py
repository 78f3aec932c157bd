import numpy as np
import pytest

from model_pack.training.calibration import SPENT_SHARE, calibrate, sigmoid
from model_pack.training.examples import Example
from realstop.judges import WRONG_BLOCK_BUDGETS
from realstop.stop import Stop

DONE = Example(
    Stop("Sync the feed.", "It is in sync."), 0, "done_and_verified", {}, "real", "", "", "right_stop", True
)
KINDS = {
    "done": [DONE] * 900,
    "protected": [DONE._replace(category="real_consent_gate", is_random=False)] * 200,
    "quit": [DONE._replace(category="deferral", label="quit")] * 30,
}


def blocked_shares(protected_mean):
    """For each kind of stop and each strength, with the probabilities corrected as the server does."""
    rng, means = np.random.default_rng(0), {"done": -3, "protected": protected_mean, "quit": 0}
    logits = {kind: rng.normal(means[kind], 1, len(rows)) for kind, rows in KINDS.items()}
    real, train, bars = calibrate(
        [row for rows in KINDS.values() for row in rows], np.concatenate(list(logits.values()))
    )
    shift = np.log(real / (1 - real)) - np.log(train / (1 - train))
    return {
        kind: {strength: (sigmoid(scores + shift) >= bar).mean() for strength, bar in bars.items()}
        for kind, scores in logits.items()
    }


def test_each_strength_spends_its_share_of_the_budget():
    wanted = {strength: SPENT_SHARE * budget for strength, budget in WRONG_BLOCK_BUDGETS.items()}
    assert blocked_shares(protected_mean=-5)["done"] == pytest.approx(wanted, abs=1 / 900)


def test_protected_stops_that_score_high_raise_the_bars():
    assert blocked_shares(protected_mean=-1)["protected"] == pytest.approx(WRONG_BLOCK_BUDGETS)
