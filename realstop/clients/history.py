"""Reading a whole transcript forwards, one past stop at a time."""

import os
from collections.abc import Iterator

from realstop.clients import new_conversation
from realstop.clients.conversation import NOISE, Conversation, PastTurn
from realstop.clients.records import MAX_RECORD_BYTES, Record, parse_record
from realstop.errors import RealStopError


def read_history(path: str | os.PathLike[str]) -> Iterator[PastTurn]:
    conversation: Conversation | None = None
    for line in _lines(path):
        if conversation is None:
            if not (client := _client_of(parse_record(line))):
                continue
            conversation = new_conversation(client, keep_past=True)
        elif conversation.glance(line) == NOISE:
            continue
        conversation.read(parse_record(line))
        yield from _drain(conversation)
    if conversation is None:
        raise RealStopError(f"{os.fspath(path)} holds no Claude Code or Codex conversation.")
    conversation.current()
    conversation.note_stop(None)
    yield from _drain(conversation)


def _lines(path: str | os.PathLike[str]) -> Iterator[bytes]:
    # An overlong line arrives in pieces, none of which parses.
    with open(path, "rb") as file:
        while line := file.readline(MAX_RECORD_BYTES):
            yield line


def _client_of(record: Record) -> str | None:
    kind = record.get("type")
    if kind in ("user", "assistant") and "message" in record:
        return "claude"
    if kind in ("session_meta", "event_msg", "response_item", "turn_context") and "payload" in record:
        return "codex"
    return None


def _drain(conversation: Conversation) -> Iterator[PastTurn]:
    while conversation.past:
        yield conversation.past.pop(0)
