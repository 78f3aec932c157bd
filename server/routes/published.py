"""The wire format of the published RealStop's server. Its probabilities are not corrected for priors."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field, JsonValue, field_validator

from realstop import __version__
from realstop.errors import RealStopError
from realstop.text import well_formed
from realstop_server.context import Served, read_body
from realstop_server.formats import Reading
from realstop_server.formats.decisiontune import STOP_OPTIONS, option_text, state_text
from realstop_server.scoring import PackJudge, Raw
from realstop_server.stop_question import is_stop_question, question_of, read_state

MAX_OPTIONS = 255
MAX_STATES = 256

router = APIRouter()


class DecideRequest(BaseModel, strict=True):
    state: JsonValue
    question: str
    options: dict[str, JsonValue] = {}  # each with its description, if it has one

    @field_validator("state")
    @classmethod
    def _is_a_state(cls, state: JsonValue) -> JsonValue:
        if not isinstance(state, str | dict):
            raise ValueError("give text or an object")
        return state

    @field_validator("question")
    @classmethod
    def _asks_something(cls, question: str) -> str:
        if not question.strip():
            raise ValueError("the question is empty")
        return question

    @field_validator("options", mode="before")
    @classmethod
    def _name_options(cls, options: object) -> object:
        if options in (None, [], {}):
            return {}
        if not isinstance(options, list | dict) or not all(isinstance(name, str) for name in options):
            raise ValueError("give a list of names, or an object of names and descriptions")
        names = [well_formed(name) for name in options]
        if not 2 <= len(set(names)) == len(names) <= MAX_OPTIONS:
            raise ValueError(f"give 2 to {MAX_OPTIONS} options, all different")
        return dict(zip(names, options.values() if isinstance(options, dict) else names, strict=True))


class EmbedRequest(BaseModel, strict=True):
    states: Annotated[list[str], Field(max_length=MAX_STATES)]


@router.get("/health")
async def health(served: Served) -> dict[str, object]:
    model = served.judge.model
    return {
        "ok": True,
        "model": model.name,
        "personal": served.judge.personal_head() is not None,
        "version": __version__,
        "digest": model.digest,
        "backend": model.backend,
        "precision": model.precision,
    }


@router.post("/decide")
async def decide(request: Request, served: Served) -> dict[str, object]:
    body = await read_body(request, DecideRequest)
    model, state = served.judge.model, state_text(body.state)
    if is_stop_question(model, body.question, list(body.options) or STOP_OPTIONS):
        _, raw = await served.worker.run(partial(_read, served.judge, state), request)
        return _answer(
            {"no": 1 - raw.in_use, "yes": raw.in_use}, question_of(model), raw.shipped, raw.personal
        )
    if model.scorer is None:
        raise RealStopError(
            f"the {model.name} pack answers only {question_of(model)!r}, with the options no and yes. "
            "For other questions, run `realstop setup --general` and use /v1/systemone"
        )
    options = body.options or {"yes": None, "no": None}
    texts = [option_text(name, description) for name, description in options.items()]
    shares = await served.worker.run(partial(model.decide, state, body.question, texts), request)
    probabilities = dict(zip(options, shares, strict=True))
    return _answer(probabilities, well_formed(body.question), probabilities.get("yes"), None)


@router.post("/embed")
async def embed(request: Request, served: Served) -> dict[str, object]:
    vectors, shipped = [], []
    for at, state in enumerate((await read_body(request, EmbedRequest)).states):
        try:  # one turn in the queue for each, so that a stop waits for one state and not for all
            reading, raw = await served.worker.run(partial(_read, served.judge, state), request)
        except RealStopError as error:
            raise type(error)(f"states[{at}]: {error}") from error
        vectors.append(reading.vector.tolist())
        shipped.append(raw.shipped)
    return {"vectors": vectors, "p_shipped": shipped, "model": served.judge.model.name}


def _read(judge: PackJudge, state: str) -> tuple[Reading, Raw]:
    reading = read_state(judge.model, state)
    return reading, judge.raw(reading)


def _answer(
    probabilities: dict[str, float], question: str, shipped: float | None, personal: float | None
) -> dict[str, object]:
    choice = max(probabilities, key=probabilities.__getitem__)
    return {
        "choice": choice,
        "probabilities": probabilities,
        "confidence": probabilities[choice],
        "p_shipped": shipped,
        "p_personal": personal,
        "question": question,
    }
