"""Answering questions with any model that scores options: each question alone, and in both orders."""

import math
from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from pydantic import JsonValue

from realstop.errors import JudgeUnavailable
from realstop_server.formats import Floats
from realstop_server.formats.decisiontune import InputTooLong
from realstop_server.general.questions import Inquiry, ModelKind, Option, Question, Reply

MAX_REQUEST_TOKENS = 65_536

Shares = NDArray[np.float64]
# Called between slices of slow work. It may wait, to give way to a stop, or raise, to abandon the work.
Checkpoint = Callable[[], None]


def carry_on() -> None:
    """The checkpoint of a caller that has nothing to give way to."""


class Subject(Protocol):
    """One state, ready to be asked about."""

    def tokens(self, questions: Sequence[Question]) -> int:
        """How many the model must read. Raises InputTooLong if any one question does not fit."""

    def logits(self, question: Question, options: Sequence[Option]) -> Floats: ...


class OptionModel(Protocol):
    kind: ModelKind
    most_options: int  # in one reading

    def subject(self, state: JsonValue, checkpoint: Checkpoint) -> Subject: ...


class GeneralJudge:
    """It takes one call at a time, on the thread that loaded its model."""

    def __init__(self, name: str, model: OptionModel) -> None:
        self.name = name
        self.model = model

    def ask(self, inquiry: Inquiry, checkpoint: Checkpoint = carry_on) -> Reply:
        subject = self.model.subject(inquiry.state, checkpoint)
        tokens = subject.tokens(list(inquiry.questions.values()))
        if tokens > MAX_REQUEST_TOKENS:
            raise InputTooLong(f"the request has {tokens:,} tokens, and the limit is {MAX_REQUEST_TOKENS:,}")
        answers = {
            name: question.answer(self._shares(subject, question, question.options).tolist())
            for name, question in inquiry.questions.items()
        }
        return Reply(self.name, self.model.kind, answers, tokens)

    def _shares(self, subject: Subject, question: Question, options: Sequence[Option]) -> Shares:
        if len(options) == 1:
            return np.ones(1)
        if len(options) > self.model.most_options:
            return self._shares_by_heats(subject, question, options)
        given = self._softmax(subject.logits(question, options))
        reverse = self._softmax(subject.logits(question, options[::-1]))
        return (given + reverse[::-1]) / 2

    def _shares_by_heats(self, subject: Subject, question: Question, options: Sequence[Option]) -> Shares:
        """Each heat's winner goes to a final, and every other option keeps its odds against its winner."""
        heats = np.array_split(np.arange(len(options)), math.ceil(len(options) / self.model.most_options))
        results = [self._shares(subject, question, [options[at] for at in heat]) for heat in heats]
        winners = [options[heat[result.argmax()]] for heat, result in zip(heats, results, strict=True)]
        final = self._shares(subject, question, winners)
        odds = np.concatenate([won * each / each.max() for won, each in zip(final, results, strict=True)])
        shares: Shares = odds / odds.sum()
        return shares

    def _softmax(self, logits: Floats) -> Shares:
        if not np.isfinite(logits).all():
            raise JudgeUnavailable(f"the {self.name} model gave scores that are not numbers")
        odds = np.exp(logits.astype(np.float64) - logits.max())
        shares: Shares = odds / odds.sum()
        return shares
