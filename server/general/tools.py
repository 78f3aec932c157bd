"""What the MCP tools do. A method's docstring is the description that an agent reads."""

import time
from collections.abc import Callable
from typing import Annotated, Any

from pydantic import BaseModel, Field

from realstop_server.general.questions import (
    MAX_OPTIONS,
    MAX_QUESTIONS,
    Answer,
    Choice,
    Content,
    Inquiry,
    Noul,
    Question,
    Questions,
)

NOTE = "An estimate by a small local model. It is not approval for any action."
NO_CANDIDATE = "none of these"
CONFIDENCE = 0.6  # for two options, a probability of 0.8

Result = dict[str, Any]
Text = Annotated[str, Field(pattern=r"\S")]
# A caller may ask for more confidence, but cannot have a guess reported as an answer.
Bar = Annotated[float, Field(ge=CONFIDENCE, le=1, description="Below this confidence, the outcome is review")]


class Signal(BaseModel):
    name: Text
    probability: float = Field(ge=0, le=1, description="The probability that it is true")
    wanted: bool = Field(True, description="False for a hazard, which should be untrue")


class Tools:
    def __init__(self, ask: Callable[[Inquiry], dict[str, Any]]) -> None:
        self._ask = ask
        self._usage: Result = {"model": None, "requests": 0, "questions": 0, "input_tokens": 0, "seconds": 0}

    def route(
        self,
        task: Text,
        routes: Annotated[dict[Text, str], Field(min_length=2, max_length=MAX_OPTIONS)],
        question: Text = "Which of these should handle it?",
        min_confidence: Bar = CONFIDENCE,
    ) -> Result:
        """Estimate which route fits a task. `routes` maps each name to what that route is for."""
        answer = self._one(task, Choice(instructions=question, criteria=dict(routes)))
        found = {"route": answer["choice"], "probabilities": answer["probabilities"]}
        return _result(found, answer["confidence"], min_confidence)

    def rank(
        self,
        query: Text,
        candidates: Annotated[list[Text], Field(min_length=1, max_length=MAX_QUESTIONS)],
        min_confidence: Bar = CONFIDENCE,
    ) -> Result:
        """Order candidates by relevance to a query. The outcome is review unless the first is relevant."""
        questions: dict[str, Question] = {
            str(at): Noul(instructions=f"candidate: {text}\nIs this candidate relevant to the query?")
            for at, text in enumerate(candidates)
        }
        answers = self._answers({"query": query}, questions)
        relevance = [answers[name]["noul"] for name in questions]
        order = sorted(range(len(candidates)), key=lambda at: -relevance[at])
        ranking = [{"index": at, "candidate": candidates[at], "relevance": relevance[at]} for at in order]
        return _result({"ranking": ranking}, max(0.0, 2 * max(relevance) - 1), min_confidence)

    def pick(
        self,
        text: Text,
        question: Text,
        candidates: Annotated[list[Text], Field(min_length=1, max_length=MAX_OPTIONS - 1)],
        min_confidence: Bar = CONFIDENCE,
    ) -> Result:
        """Pick the candidate that answers a question about a text. The value is null if none seems to."""
        criteria = dict.fromkeys([*candidates, NO_CANDIDATE])
        answer = self._one(text, Choice(instructions=question, criteria=criteria))
        value = answer["choice"] if answer["choice"] in candidates else None
        found = {"value": value, "probabilities": answer["probabilities"]}
        return _result(found, answer["confidence"] if value else 0.0, min_confidence)

    def verify(self, claim: Text, evidence: Text, min_confidence: Bar = CONFIDENCE) -> Result:
        """Estimate whether evidence supports a claim. Only the evidence given is read."""
        question = Noul(instructions="Does the evidence support the claim?")
        answer = self._one({"claim": claim, "evidence": evidence}, question)
        confidence, supported = confidence_of(answer), answer["noul"] > 0.5
        finding = "unclear" if confidence < min_confidence else "supported" if supported else "not supported"
        return _result({"finding": finding, "p_supported": answer["noul"]}, confidence, min_confidence)

    def ask(self, state: Content, questions: Questions, min_confidence: Bar = CONFIDENCE) -> Result:
        """Ask typed questions about a state: noul (yes or no), choice (`criteria` maps names to
        descriptions) or score (`criteria` lists levels from low to high). Give each one's `type`."""
        answers = self._answers(state, questions)
        unsure = [name for name, answer in answers.items() if confidence_of(answer) < min_confidence]
        least = min(map(confidence_of, answers.values()))
        return _result({"answers": answers, "unsure": unsure}, least, min_confidence)

    def combine(
        self,
        signals: Annotated[list[Signal], Field(min_length=1, max_length=MAX_OPTIONS)],
        min_confidence: Bar = CONFIDENCE,
    ) -> Result:
        """Combine probabilities into proceed or review, with no model. One weak signal gives review.
        Proceed means only that these signals raise no doubt: what needed approval still needs it."""
        bar = (1 + min_confidence) / 2
        doubts = [s.name for s in signals if (s.probability if s.wanted else 1 - s.probability) < bar]
        note = "Arithmetic on the signals given. It is not approval for any action."
        return {"outcome": "review" if doubts else "proceed", "doubts": doubts, "note": note}

    def usage(self) -> Result:
        """Report what has been asked of the local judge since this MCP server started."""
        return self._usage | {"seconds": round(self._usage["seconds"], 2)}

    def _one(self, state: Content, question: Question) -> Answer:
        return self._answers(state, {"only": question})["only"]

    def _answers(self, state: Content, questions: dict[str, Question]) -> dict[str, Answer]:
        started = time.monotonic()
        reply = self._ask(Inquiry(state=state, questions=questions))
        self._usage["model"] = reply["model"]
        self._usage["requests"] += 1
        self._usage["questions"] += len(questions)
        self._usage["input_tokens"] += reply["usage"]["input_tokens"]
        self._usage["seconds"] += time.monotonic() - started
        return dict(reply["answers"])


def confidence_of(answer: Answer) -> float:
    return float(abs(2 * answer["noul"] - 1) if answer["type"] == "noul" else answer["confidence"])


def _result(found: Result, confidence: float, bar: float) -> Result:
    outcome = "answered" if confidence >= bar else "review"
    return {"outcome": outcome, **found, "confidence": confidence, "note": NOTE}
