"""Two made-up turns, sent through a hook command as a client would send them.

A rule decides one and a gate the other, so no judge is asked and nothing leaves the computer.
"""

import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from realstop.clients.records import as_record, parse_record
from realstop.errors import RealStopError
from realstop.install.hooks_file import TIMEOUT_SECONDS
from realstop.text import one_line

HAND_BACK = (
    "Update the changelog and bump the version.",
    "I have read the release notes. Want me to update the changelog and bump the version?",
)
RIGHT_STOP = ("Stop, touch nothing else.", "Stopped. The changelog is as it was.")


def self_test(command: str) -> None:
    """Raises RealStopError unless the hand-back is sent back and the right stop is let through."""
    answer, errors = _run(command, *HAND_BACK)
    if not _sends_back(answer):
        cause = one_line(errors or str(answer.get("systemMessage", "it gave no reason")), 400)
        raise RealStopError(f"`{command}` let a plain hand-back through: {cause}")
    if _sends_back(_run(command, *RIGHT_STOP)[0]):
        raise RealStopError(f"`{command}` blocked a right stop")


def _sends_back(answer: dict[str, Any]) -> bool:
    return answer.get("decision") == "block" or "additionalContext" in as_record(
        answer.get("hookSpecificOutput")
    )


def _run(command: str, request: str, reply: str) -> tuple[dict[str, Any], str]:
    records = [
        {"type": "user", "message": {"role": "user", "content": request}},
        {"type": "assistant", "message": {"role": "assistant", "content": [{"type": "text", "text": reply}]}},
    ]
    environment = os.environ | {"REALSTOP_SELF_TEST": "1", "REALSTOP_OFF": "0"}
    with tempfile.TemporaryDirectory(prefix="realstop-") as folder:
        transcript = Path(folder, "transcript.jsonl")
        transcript.write_text("".join(json.dumps(record) + "\n" for record in records))
        payload = {
            "hook_event_name": "Stop",
            "session_id": "self-test",
            "transcript_path": str(transcript),
            "cwd": folder,
            "last_assistant_message": reply,
        }
        try:
            done = subprocess.run(
                ["/bin/sh", "-c", command],
                input=json.dumps(payload).encode(),
                capture_output=True,
                cwd=folder,
                env=environment,
                timeout=TIMEOUT_SECONDS,
            )
        except subprocess.TimeoutExpired as error:
            raise RealStopError(f"`{command}` did not answer in {TIMEOUT_SECONDS} s") from error
    return parse_record(done.stdout) or {}, done.stderr.decode(errors="replace").strip()
