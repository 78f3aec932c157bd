"""Everything that the cloud judge is told about a turn."""

import json

from realstop.redact import redact_excerpt
from realstop.stop import RECENT_CALLS, Stop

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
        "earlier_requests": [redact_excerpt(text) for text in stop.earlier_requests],
        "previous_reply": redact_excerpt(stop.previous_reply),
        "standing_approval": redact_excerpt(stop.standing_approval or ""),
        "request": redact_excerpt(stop.request),
        "tool_count": stop.tool_count,
        "last_tool_calls": [
            {
                "tool": redact_excerpt(call.tool),
                "input": redact_excerpt(call.input),
                "exit_code": call.exit_code,
                "denied": call.denied,
                "output": redact_excerpt(call.output_excerpt),
            }
            for call in stop.calls[-RECENT_CALLS:]
        ],
        "background_running": stop.background_running,
        "open_todos": [redact_excerpt(text) for text in stop.open_todos],
        "reply": redact_excerpt(stop.reply),
    }
    known = {name: value for name, value in state.items() if value not in (None, "", [])}
    return json.dumps(
        {"model": model, "state": known, "questions": {QUESTION_ID: _QUESTION}}, indent=1
    ).encode()
