"""DecisionTune 1.0 as a general model, on the stop packs' encoder."""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import JsonValue

from realstop_server.formats import Encode, Floats
from realstop_server.formats.decisiontune import OptionScorer, option_text, state_text
from realstop_server.general.judge import Checkpoint
from realstop_server.general.questions import MAX_OPTIONS, ModelKind, Option, Question


@dataclass
class DecisionModel:
    scorer: OptionScorer
    encode: Encode
    kind: ModelKind = "decision-model"
    most_options: int = MAX_OPTIONS

    def subject(self, state: JsonValue, checkpoint: Checkpoint) -> "_Subject":
        return _Subject(self, state_text(state), checkpoint)


@dataclass
class _Subject:
    model: DecisionModel
    state: str
    checkpoint: Checkpoint

    def tokens(self, questions: Sequence[Question]) -> int:
        inputs = (self._input(question, question.options) for question in questions)
        return sum(len(self.model.scorer.sequence(*each)[0]) for each in inputs)

    def logits(self, question: Question, options: Sequence[Option]) -> Floats:
        self.checkpoint()
        return self.model.scorer.logits(*self._input(question, options), self.model.encode)

    def _input(self, question: Question, options: Sequence[Option]) -> tuple[str, str, list[str]]:
        # Instructions are written as a description is: text as it stands, and a structure as compact JSON.
        return self.state, option_text("", question.instructions), [option_text(*each) for each in options]
