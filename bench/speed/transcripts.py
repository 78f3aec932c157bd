"""Stops as Claude Code transcripts, with the bookkeeping that makes real ones slow to read."""

import json
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from realstop.stop import Stop, ToolCall

Record = dict[str, Any]

PROMPT_ID = "00000000-0000-4000-8000-000000000000"
# Claude Code 2.1 writes about five lines and 6 KB for a short tool call.
ENVELOPE = {"version": "2.1.358", "timestamp": "2026-03-04T05:06:07.000Z", "usage": "u" * 900}
BOOKKEEPING = [
    {"type": kind, "params": "p" * 1000} for kind in ("call-started", "api-request", "api-response")
]


def write_transcript(path: Path, stop: Stop, history: bytes = b"", copies: int = 0) -> Record:
    """Write `copies` of `history` and then the stop's turns. Returns the Stop payload, less its session."""
    with path.open("wb") as file:
        for _ in range(copies):
            file.write(history)
        file.write(transcript_of(stop))
    jobs = [{"status": "running"}] if stop.background_running else []
    return {
        "hook_event_name": "Stop",
        "transcript_path": str(path),
        "cwd": str(path.parent),
        "prompt_id": PROMPT_ID,
        "permission_mode": "plan" if stop.plan_mode else "default",
        "last_assistant_message": stop.reply,
        "background_tasks": jobs,
    }


def transcript_of(stop: Stop) -> bytes:
    return "".join(json.dumps(record, separators=(",", ":")) + "\n" for record in _records(stop)).encode()


def _records(stop: Stop) -> Iterator[Record]:
    for request in stop.earlier_requests:
        yield _message("user", request)
        yield _message("assistant", [{"type": "text", "text": stop.previous_reply or "Done."}])
    yield _message("user", stop.request)
    # A row keeps only its turn's last calls, so they stand in for the others too.
    lost = islice(cycle(stop.calls), max(0, stop.tool_count - len(stop.calls)))
    for number, call in enumerate((*lost, *stop.calls)):
        yield from _call_records(call, f"toolu_{number:024}")
    yield _message("assistant", [{"type": "text", "text": stop.reply}])


def _call_records(call: ToolCall, key: str) -> Iterator[Record]:
    arguments = {"command": call.input}
    yield _message("assistant", [{"type": "tool_use", "id": key, "name": call.tool, "input": arguments}])
    yield from BOOKKEEPING
    output = f"Exit code {call.exit_code}\n{call.output_excerpt}" if call.exit_code else call.output_excerpt
    result = {"tool_use_id": key, "type": "tool_result", "content": output, "is_error": bool(call.exit_code)}
    yield _message("user", [result]) | {"toolUseResult": {"stdout": output}}


def _message(role: str, content: object) -> Record:
    message = {"role": role, "content": content}
    return {"isSidechain": False, "promptId": PROMPT_ID, "type": role, "message": message} | ENVELOPE
