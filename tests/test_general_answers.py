"""From a model's logits to typed answers, with a model whose logits are known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from realstop.errors import JudgeUnavailable
from realstop_server.general.judge import GeneralJudge
from realstop_server.general.questions import Choice, Inquiry, Score


class KnownModel:
    """An option's logit is its description, plus a liking for whichever comes first."""

    kind, most_options = "llm", 20

    def __init__(self, liking=0.0):
        self.liking = liking

    def subject(self, state, checkpoint):
        return self

    def tokens(self, questions):
        return 1

    def logits(self, question, options):
        assert len(options) <= self.most_options
        logits = np.array([float(option.description) for option in options])
        logits[0] += self.liking
        return logits


def choose(logits, liking=0.0):
    question = Choice(criteria={f"option {at}": str(logit) for at, logit in enumerate(logits)})
    judge = GeneralJudge("known", KnownModel(liking))
    return judge.ask(Inquiry(state="", questions={"q": question})).answers["q"]


def test_a_liking_for_the_first_option_cancels():
    assert list(choose([0, 0], liking=3)["probabilities"].values()) == pytest.approx([0.5, 0.5])
    assert choose([0, 1], liking=3)["choice"] == "option 1"


@given(st.integers(1, 255), st.integers(0, 99))
def test_heats_give_the_probabilities_of_one_reading(count, seed):
    logits = np.random.default_rng(seed).normal(0, 4, count)
    answer = choose(logits)
    assert list(answer["probabilities"].values()) == pytest.approx(np.exp(logits) / np.exp(logits).sum())
    assert answer["choice"] == f"option {logits.argmax()}"
    assert 0 <= answer["confidence"] <= 1


def test_the_arithmetic_of_a_choice_and_a_score():
    assert Choice(criteria={"a": None, "b": None}).answer([0.9, 0.1])["confidence"] == pytest.approx(0.8)
    score = Score(criteria=["low", {"mid": 1}, "high"]).answer([0.8, 0.1, 0.1])
    assert (score["score"], score["confidence"]) == pytest.approx((0.3, 0.55))
    assert score["legend"] == {"0": "low", "1": {"mid": 1}, "2": "high"}
    assert Score(criteria=["only"]).answer([1.0])["confidence"] == 1


def test_scores_that_are_not_numbers_give_no_answer():
    with pytest.raises(JudgeUnavailable, match="not numbers"):
        choose([float("nan"), 0])
