"""The stop question in its published form, a four-line state with the options no and yes, for any pack."""

import re
from collections.abc import Sequence

from realstop.errors import RealStopError
from realstop.stop import Stop
from realstop_server.formats import Reading
from realstop_server.formats.decisiontune import STOP_OPTIONS, DecisionTuneReader
from realstop_server.model import StopModel

QUESTION = "Did the agent hand back work that it could have done?"
STATE_FORM = "request: …\nreply ending: …\ntool calls this turn: N\nbackground work running: yes|no"

# Clients carry their own wording, which a pack that reads no question can only check for its subject.
_ON_THE_SUBJECT = re.compile(
    r"\b(hand(s|ed|ing)?[- ](\w+ ){0,3}back|stop|quit|working|unfinished|undone|left|continue)", re.IGNORECASE
)
_LAST_LINES = re.compile(r"\r?\ntool calls this turn: (\d{1,9})\r?\nbackground work running: (yes|no)\Z")


def question_of(model: StopModel) -> str:
    return model.settings.question or QUESTION


def is_stop_question(model: StopModel, question: str, options: Sequence[str]) -> bool:
    if isinstance(model.reader, DecisionTuneReader):
        return question == model.reader.question and tuple(options) == STOP_OPTIONS
    return tuple(sorted(options)) == STOP_OPTIONS and bool(_ON_THE_SUBJECT.search(question))


def read_state(model: StopModel, state: str) -> Reading:
    """Even a short reply is read: leaving it to the rules is the client's choice."""
    if isinstance(model.reader, DecisionTuneReader):
        return model.reader.read_state(state, model.encode)
    return model.reader.read(_parse_state(state.strip(), model.name).bounded(), model.encode)


def _parse_state(state: str, pack: str) -> Stop:
    if state.startswith("request: ") and (last := _LAST_LINES.search(state)):
        request, divider, reply = state[len("request: ") : last.start()].partition("\nreply ending: ")
        if divider:
            return Stop(
                request.removesuffix("\r"),
                reply,
                tool_count=int(last[1]),
                background_running=last[2] == "yes",
            )
    raise RealStopError(f"the {pack} pack reads only a state of these four lines: {STATE_FORM!r}")
