"""Typed questions as System One sends them, and the answer that goes with each one's probabilities."""

import json
from collections.abc import Sequence
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import AfterValidator, BaseModel, Field, JsonValue, model_validator

MAX_QUESTIONS = 64
MAX_OPTIONS = 255
MAX_LEVELS = 10

Answer = dict[str, Any]
ModelKind = Literal["llm", "decision-model"]


def _text_or_structure(value: JsonValue) -> JsonValue:
    if not isinstance(value, str | dict | list):
        raise ValueError("give text, an object or an array")
    return value


def no_empty_name(named: dict[str, Any]) -> dict[str, Any]:
    if "" in named:
        raise ValueError("a name is empty")
    return named


def at_most(limit: int) -> Any:
    return Field(min_length=1, max_length=limit, fail_fast=True)


Content = Annotated[JsonValue, AfterValidator(_text_or_structure)]


def as_text(value: JsonValue) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


class Option(NamedTuple):
    name: str  # empty for a level, which has only its description
    description: JsonValue


class Wire(BaseModel, strict=True, allow_inf_nan=False):
    pass


class NoulCriteria(Wire):
    true: Content | None = None
    false: Content | None = None


class Noul(Wire):
    type: Literal["noul"] = "noul"
    instructions: Content | None = None
    criteria: NoulCriteria | None = None

    @model_validator(mode="after")
    def _asks_something(self) -> Self:
        parts = [self.instructions, *(option.description for option in self.options)]
        if not any(as_text(part).strip() for part in parts):
            raise ValueError("a noul needs instructions or criteria")
        return self

    @property
    def options(self) -> list[Option]:
        criteria = self.criteria or NoulCriteria()
        return [Option("yes", criteria.true), Option("no", criteria.false)]

    def answer(self, shares: Sequence[float]) -> Answer:
        return {"type": self.type, "noul": shares[0]}


class Choice(Wire):
    type: Literal["choice"] = "choice"
    instructions: Content | None = None
    criteria: Annotated[dict[str, Content | None], at_most(MAX_OPTIONS), AfterValidator(no_empty_name)]

    @property
    def options(self) -> list[Option]:
        return [Option(*named) for named in self.criteria.items()]

    def answer(self, shares: Sequence[float]) -> Answer:
        probabilities, chance = dict(zip(self.criteria, shares, strict=True)), 1 / len(shares)
        return {
            "type": self.type,
            "choice": max(probabilities, key=probabilities.__getitem__),
            "probabilities": probabilities,
            "confidence": max(0.0, (max(shares) - chance) / (1 - chance)) if len(shares) > 1 else 1.0,
        }


class Score(Wire):
    type: Literal["score"] = "score"
    instructions: Content | None = None
    criteria: Annotated[list[Content], at_most(MAX_LEVELS)]

    @property
    def options(self) -> list[Option]:
        return [Option("", level) for level in self.criteria]

    def answer(self, shares: Sequence[float]) -> Answer:
        levels = range(len(shares))
        likeliest = max(levels, key=shares.__getitem__)
        spread = sum(shares[level] * abs(level - likeliest) for level in levels)
        even_spread = sum(abs(level - levels[-1] / 2) for level in levels) / len(levels)
        return {
            "type": self.type,
            "score": sum(level * shares[level] for level in levels),
            "legend": {str(level): self.criteria[level] for level in levels},
            "probabilities": {str(level): shares[level] for level in levels},
            "confidence": max(0.0, 1 - spread / even_spread) if even_spread else 1.0,
        }


Question = Annotated[Noul | Choice | Score, Field(discriminator="type")]
Questions = Annotated[dict[str, Question], at_most(MAX_QUESTIONS), AfterValidator(no_empty_name)]


class Inquiry(Wire):
    """Questions about one state."""

    state: Content
    questions: Questions


class Reply(NamedTuple):
    model: str
    kind: ModelKind
    answers: dict[str, Answer]
    input_tokens: int

    def to_wire(self) -> dict[str, Any]:
        usage = {"input_tokens": self.input_tokens, "output_tokens": 0}
        return {"model": self.model, "answers": self.answers, "usage": usage}
