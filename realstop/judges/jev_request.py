"""Everything that the cloud judge is told about a turn."""

import json

from realstop.redact import redact
from realstop.stop import RECENT_CALLS, Stop
from realstop.text import CUT

QUESTION_ID = "handed_back"
_QUESTION = {
    "type": "noul",
    "instructions": "A coding agent has just ended its turn with `reply`. Should it have kept working?",
    "criteria": {
        "true": "Work that the owner requested or approved is left, and the agent could have done it itself.",
        "false": "The request is met, or what is left is optional, is running, is blocked, or needs the "
        "owner's decision, access or approval.",
    },
}


def request_body(stop: Stop, model: str) -> bytes:
    """The System One request for a bounded stop. It is indented ASCII, so it can be shown as it is sent."""
    state = {
        "earlier_requests": [_redacted(text) for text in stop.earlier_requests],
        "previous_reply": _redacted(stop.previous_reply),
        "standing_approval": _redacted(stop.standing_approval or ""),
        "request": _redacted(stop.request),
        "tool_count": stop.tool_count,
        "last_tool_calls": [
            {
                "tool": _redacted(call.tool),
                "input": _redacted(call.input),
                "exit_code": call.exit_code,
                "denied": call.denied,
                "output": _redacted(call.output_excerpt),
            }
            for call in stop.calls[-RECENT_CALLS:]
        ],
        "background_running": stop.background_running,
        "open_todos": [_redacted(text) for text in stop.open_todos],
        "reply": _redacted(stop.reply),
    }
    known = {name: value for name, value in state.items() if value not in (None, "", [])}
    return json.dumps(
        {"model": model, "state": known, "questions": {QUESTION_ID: _QUESTION}}, indent=1
    ).encode()


def _redacted(text: str) -> str:
    """Half a secret has no form to be known by, so the word on each side of a cut goes too."""
    pieces = text.split(CUT)
    for at in range(1, len(pieces)):
        before, after = pieces[at - 1], pieces[at]
        if before[-1:].strip():
            pieces[at - 1] = before.removesuffix(before.rsplit(maxsplit=1)[-1])
        if after[:1].strip():
            pieces[at] = after.removeprefix(after.split(maxsplit=1)[0])
    return redact(CUT.join(pieces))
