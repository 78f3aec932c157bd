"""Reading the last turn of a transcript from its end, so that the cost does not grow with the file."""

import mmap
import os

from realstop.clients.conversation import (
    CALL,
    NEEDED,
    NEEDED_CALL,
    NOISE,
    OPENS,
    RESULT,
    TEXT,
    WITHDRAWS,
    Conversation,
)
from realstop.clients.records import MAX_RECORD_BYTES, Record, parse_record
from realstop.stop import MAX_CALLS, MAX_EARLIER_REQUESTS

MAX_TURN_BYTES = 128 << 20
MAX_HISTORY_BYTES = 4 << 20  # read before the request, for earlier requests and the previous reply


def read_tail(path: str, conversation: Conversation) -> None:
    """Feed `conversation` the end of the file. Raises OSError."""
    # Without O_NONBLOCK, opening a named pipe would wait for a writer.
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        if not os.fstat(descriptor).st_size:
            return
        with mmap.mmap(descriptor, 0, access=mmap.ACCESS_READ) as data:
            selected = _select(data, conversation)
    finally:
        os.close(descriptor)
    for each in reversed(selected):
        if isinstance(each, int):
            conversation.count_calls(each)
        else:
            conversation.read(each)
    conversation.current()


def _select(data: mmap.mmap, conversation: Conversation) -> list[Record | int]:
    """The records worth parsing, newest first, with a count in place of each run of older calls."""
    selected: list[Record | int] = []
    glance = conversation.glance
    end = len(data)
    floor = max(0, end - MAX_TURN_BYTES)
    calls_wanted = MAX_CALLS
    skipped_calls = prompts = 0
    in_reply = True  # no call lies between here and the end of a turn
    withdrawn = False

    while end > floor and prompts <= MAX_EARLIER_REQUESTS:
        newline = data.rfind(b"\n", floor, end)
        if newline < 0 and floor:
            break
        start, stop, end = newline + 1, end, newline
        if not 0 < stop - start <= MAX_RECORD_BYTES:
            continue
        line = data[start:stop]
        kind = glance(line)
        if kind == NOISE or (kind == RESULT and calls_wanted <= 0) or (kind == TEXT and not in_reply):
            continue
        if kind in (CALL, NEEDED_CALL):
            in_reply = False
            calls_wanted -= 1
            if kind == CALL and calls_wanted < 0:
                skipped_calls += 1
                continue

        record = parse_record(line)
        if skipped_calls:
            selected.append(skipped_calls)
            skipped_calls = 0
        selected.append(record)
        if kind != NEEDED:
            continue
        boundary = conversation.boundary(record)
        if boundary == OPENS and not withdrawn:
            if not prompts:
                floor = max(0, start - MAX_HISTORY_BYTES)
            prompts, calls_wanted, in_reply = prompts + 1, 0, True
        if boundary in (OPENS, WITHDRAWS):
            withdrawn = boundary == WITHDRAWS
    return selected
