"""A Stop event as the hook gets it, and the answers that each client accepts."""

import os
import time
from typing import NamedTuple

from realstop.clients import new_conversation
from realstop.clients.conversation import Conversation
from realstop.clients.records import Record, as_records, as_text
from realstop.clients.tail import read_tail
from realstop.errors import RealStopError
from realstop.hook_log import log
from realstop.stop import Stop
from realstop.text import well_formed

FLUSH_WAIT_SECONDS = 0.4
FLUSH_POLL_SECONDS = 0.02
OLDEST_WITH_CONTEXT = (2, 1, 276)  # 2.1.140 takes `additionalContext` on a Stop for an error, and stops
ENDED = ("completed", "failed", "killed", "stopped")


class LiveTurn(NamedTuple):
    stop: Stop  # with an empty request if none was found
    turn_id: str  # the same at every stop of one request, woken or sent back
    calls_at_nudge: int | None  # the tool count when any hook last sent this turn back
    behind: bool  # the transcript does not yet hold the reply, so it may lack the last calls too
    headless: bool
    takes_context: bool


def client_of(payload: Record) -> str:
    return "codex" if "turn_id" in payload else "claude"


def session_of(payload: Record) -> str:
    if session := well_formed(as_text(payload.get("session_id"))[:200]):
        return session
    raise RealStopError("the payload has no session_id")


def folder_of(payload: Record) -> str:
    """Where the owner's settings and approvals are looked up. `cwd` follows the agent's `cd` anywhere."""
    cwd = as_text(payload.get("cwd"))
    project = os.environ.get("CLAUDE_PROJECT_DIR", "") if client_of(payload) == "claude" else ""
    return cwd if f"{cwd}/".startswith(os.path.join(project, "")) else project


def read_live_turn(payload: Record) -> LiveTurn:
    reply = as_text(payload.get("last_assistant_message")).strip()
    conversation, behind = _read_when_flushed(payload, reply)
    turn, stop = conversation.turn, conversation.stop(reply)
    payload_turn = as_text(payload.get("turn_id") or payload.get("prompt_id"))
    if behind and payload_turn and conversation.prompt_id not in ("", payload_turn):
        log("the transcript does not yet hold this turn's prompt")
        stop = Stop("", reply)

    headless = conversation.headless
    if conversation.client == "claude":
        headless = headless or os.environ.get("CLAUDE_CODE_ENTRYPOINT", "").startswith("sdk")
        stop = _with_background(stop, payload)._replace(plan_mode=payload.get("permission_mode") == "plan")
    version = tuple(int(part) for part in conversation.version[:20].split(".") if part.isdecimal())
    return LiveTurn(
        stop,
        turn_id=well_formed((turn.id if turn.woken else "") or payload_turn or turn.id)[:200],
        calls_at_nudge=turn.calls_at_nudge,
        behind=behind,
        headless=headless,
        takes_context=version >= OLDEST_WITH_CONTEXT,
    )


def _read_when_flushed(payload: Record, reply: str) -> tuple[Conversation, bool]:
    """Some Claude Code releases fire the hook before the turn's last records are on disk."""
    client, path = client_of(payload), as_text(payload.get("transcript_path"))
    give_up_at = time.monotonic() + FLUSH_WAIT_SECONDS
    while True:
        conversation = new_conversation(client)
        try:
            size = os.path.getsize(path)
            read_tail(path, conversation)
        except (OSError, ValueError) as error:
            log(f"the transcript cannot be read: {error}" if path else "the payload names no transcript")
            return new_conversation(client), False
        texts = conversation.turn.texts
        behind = client == "claude" and bool(reply) and not (texts and reply.endswith(texts[-1]))
        if not behind or not _grows(path, size, give_up_at):
            break
    if not conversation.turn.words:
        log("no prompt was found near the end of the transcript")
    elif behind:
        log("the transcript does not yet hold the reply, so the last calls may be missing")
    return conversation, behind


def _grows(path: str, size: int, give_up_at: float) -> bool:
    while time.monotonic() < give_up_at:
        time.sleep(FLUSH_POLL_SECONDS)
        if os.path.getsize(path) != size:
            return True
    return False


def _with_background(stop: Stop, payload: Record) -> Stop:
    tasks, crons = payload.get("background_tasks"), payload.get("session_crons")
    running = [task for task in as_records(tasks) if task.get("status") not in ENDED] + as_records(crons)
    if not running and not (isinstance(tasks, list) and isinstance(crons, list)):
        return stop  # the client does not say
    jobs = (as_text(job.get("command") or job.get("description") or job.get("prompt")) for job in running)
    return stop._replace(background_running=bool(running), background_jobs=tuple(filter(None, jobs)))


def send_back(nudge: str, takes_context: bool) -> Record:
    """Claude Code shows `decision: block` as an error. Codex discards an answer with any other key."""
    if takes_context:
        return {"hookSpecificOutput": {"hookEventName": "Stop", "additionalContext": nudge}}
    return {"decision": "block", "reason": nudge}


def swallow_prompt(client: str, message: str) -> Record:
    """Claude Code leaves a blocked prompt in the input box, and clears a stopped one."""
    if client == "claude":
        return {"continue": False, "stopReason": message}
    return {"decision": "block", "reason": message}
