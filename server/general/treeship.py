"""Treeship's `--judge-url` contract, in which a choice's options and a score's levels are plain lists."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from realstop_server.general.questions import (
    MAX_LEVELS,
    MAX_OPTIONS,
    MAX_QUESTIONS,
    Choice,
    Content,
    Inquiry,
    Noul,
    Reply,
    Score,
    Wire,
    at_most,
    no_empty_name,
)


def _distinct(names: list[str]) -> list[str]:
    if len(no_empty_name(dict.fromkeys(names))) < len(names):
        raise ValueError("an option is given twice")
    return names


class _Choice(Wire):
    type: Literal["choice"]
    instructions: Content | None = None
    options: Annotated[list[str], at_most(MAX_OPTIONS), AfterValidator(_distinct)]


class _Score(Wire):
    type: Literal["score"]
    instructions: Content | None = None
    options: Annotated[list[Content], at_most(MAX_LEVELS)]


_Question = Annotated[Noul | _Choice | _Score, Field(discriminator="type")]


class TreeshipRequest(Wire):
    state: Content
    questions: Annotated[dict[str, _Question], at_most(MAX_QUESTIONS), AfterValidator(no_empty_name)]

    def inquiry(self) -> Inquiry:
        questions = {name: _translated(question) for name, question in self.questions.items()}
        return Inquiry(state=self.state, questions=questions)


def _translated(question: _Question) -> Noul | Choice | Score:
    if isinstance(question, _Choice):
        return Choice(instructions=question.instructions, criteria=dict.fromkeys(question.options))
    if isinstance(question, _Score):
        return Score(instructions=question.instructions, criteria=question.options)
    return question


def treeship_response(reply: Reply, seconds: float) -> dict[str, object]:
    return {
        # Not replayable: another CPU or back end rounds differently.
        "judge": {"model": reply.model, "provider": "local", "kind": reply.kind, "replayable": False},
        "answers": {
            name: {field: value for field, value in answer.items() if field not in ("type", "legend")}
            for name, answer in reply.answers.items()
        },
        "latency_ms": round(seconds * 1000),
    }
