"""Corrections and lessons as lines for a terminal. Whatever came from a turn is made printable."""

import os
import textwrap
from collections.abc import Iterator

from realstop.learning.corrections import Correction
from realstop.learning.lessons import Lesson
from realstop.receipts.terminal import call_line, local_time
from realstop.text import cut, one_line, printable

SHOWN_CALLS = 3
MAX_LINES = 12
LIST_HEADER = f"{'ID':>5}  {'KEPT':<16}  {'LESSON':<10}  REQUEST"


def label(hand_back: bool) -> str:
    return "hand-back" if hand_back else "right stop"


def question(correction: Correction) -> str:
    """Worded so that yes confirms the correction."""
    return "Should the agent have kept working?" if correction.hand_back else "Was the agent right to stop?"


def correction_lines(correction: Correction, number: int, total: int) -> Iterator[str]:
    stop = correction.stop
    when = local_time(correction.time) if correction.time else "no date"
    yield f"\n── {number} of {total}: {when}, {one_line(os.path.basename(correction.project), 40)}"
    calls = stop.calls[-SHOWN_CALLS:]
    for title, text in {
        "The agent had said": cut(stop.previous_reply, 0, 200) if len(stop.request) < 40 else "",
        "You asked": cut(stop.request, 400, 200),
        f"Tool calls (the last {len(calls)} of {stop.tool_count})": "\n".join(map(call_line, calls)),
        "The agent stopped with": cut(stop.reply, 0, 700),
        "You typed next": correction.said,
    }.items():
        if text.strip():
            yield f"{title}\n{_quoted(text)}"
    yield correction.why


def lesson_line(lesson: Lesson, width: int) -> str:
    start = f"{lesson.id:>5}  {local_time(lesson.time)}  {label(lesson.hand_back):<10}  "
    return start + one_line(lesson.stop.request, max(width - len(start), 20))


def _quoted(text: str) -> str:
    lines = [line for line in printable(text).splitlines() if line.strip()]
    if len(lines) > MAX_LINES:
        lines = [*lines[:3], "[…]", *lines[4 - MAX_LINES :]]
    return textwrap.indent("\n".join(lines), "  │ ")
