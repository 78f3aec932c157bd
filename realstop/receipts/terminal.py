"""Receipts, totals and replays as lines for a terminal. Whatever came from a turn is made printable."""

import os
import textwrap
import time
from collections import Counter
from collections.abc import Iterator

from realstop.judges import STRENGTHS
from realstop.receipts.explain import counted, explain, spoken
from realstop.receipts.read import Receipt
from realstop.receipts.replay import Case, Replay
from realstop.receipts.state import redact_quote, redact_stop
from realstop.receipts.stats import Stats
from realstop.redact import redact
from realstop.stop import RECENT_CALLS, Stop, ToolCall
from realstop.text import one_line, printable

MOST_COMMON = 8
LIST_HEADER = f"{'ID':>6}  {'TIME':<16}  {'OUTCOME':<8}  {'P':>4}  {'PROJECT':<14}  REQUEST"


def list_line(receipt: Receipt, width: int) -> str:
    start = (
        f"{receipt.id:>6}  {local_time(receipt.time)}  {receipt.outcome:<8}  {receipt.p:.2f}  "
        f"{one_line(os.path.basename(receipt.project), 14):<14}  "
    )
    return start + one_line(receipt.request or f"({receipt.reason})", max(width - len(start), 20))


def receipt_lines(receipt: Receipt) -> Iterator[str]:
    yield f"Receipt {receipt.id}, {local_time(receipt.time)}\n"
    yield from map(printable, explain(receipt))
    yield ""
    scored = receipt.threshold is not None
    for name, value in {
        "Client": f"{receipt.client}, session {receipt.session}",
        "Project": receipt.project,
        "Judge": f"{receipt.judge}, strength {receipt.strength}, in {receipt.latency_ms:.0f} ms",
        "Pack": receipt.pack,
        "Score": scored and f"{receipt.raw:.3f} raw, {receipt.p:.3f} corrected, bar {receipt.threshold:.3f}",
    }.items():
        if value:
            yield f"{name:<8} {one_line(value, 300)}"
    if (stop := receipt.stop()) is None:
        yield "\nThe turn's text is not kept: text was off, or it has expired or been deleted."
        return
    for title, text in _sections(stop, receipt.quote or "").items():
        if text:
            yield f"\n{title}\n{textwrap.indent(printable(text), '  │ ', lambda _: True)}"


def _sections(stop: Stop, quote: str) -> dict[str, str]:
    calls = stop.calls[-RECENT_CALLS:]
    return {
        "The words behind the verdict": quote,
        "Request": stop.request,
        "Standing approval": stop.standing_approval or "",
        f"Tool calls (the last {len(calls)} of {stop.tool_count})": "\n".join(map(call_line, calls)),
        "Running in the background": "\n".join(stop.background_jobs),
        "Open to-dos": "\n".join(stop.open_todos),
        "Reply": stop.reply,
    }


def call_line(call: ToolCall) -> str:
    ending = " (refused)" if call.denied else f" (exit {call.exit_code})" if call.exit_code else ""
    return f"{one_line(call.tool, 40)}: {one_line(call.input, 100)}{ending}"


def stats_lines(stats: Stats) -> Iterator[str]:
    stops = stats.days.total()
    yield f"{counted(stops, 'stop')} judged, {min(stats.days)[0]} to {max(stats.days)[0]}"
    for outcome, count in stats.outcomes().items():
        if count or outcome == "blocked":
            yield f"  {count:>8,}  {outcome} ({count / stops:.1%})"
    if known := stats.sequels.total():
        yield f"\nOf {counted(known, 'block')} with a known sequel, {stats.sequels[1]:,} led to more work."
    if stats.marks:
        yield f"\nYou marked {stats.marks['right']:,} right and {stats.marks['wrong']:,} wrong."
    yield f"\nLatency: median {stats.latency_at(0.5)} ms, 95th percentile {stats.latency_at(0.95)} ms"
    yield from _ranking("Hand-backs by kind", Counter({spoken(name): n for name, n in stats.kinds.items()}))
    yield from _ranking("Hand-backs by project", stats.projects)
    yield from _ranking("Allowed by a gate", Counter({spoken(name): n for name, n in stats.gates.items()}))


def _ranking(title: str, counts: Counter[str]) -> Iterator[str]:
    if counts:
        yield f"\n{title}"
    for name, count in counts.most_common(MOST_COMMON):
        yield f"  {count:>8,}  {one_line(name, 100) or '(unknown)'}"
    if len(counts) > MOST_COMMON:
        yield f"  {'':>8}  and {len(counts) - MOST_COMMON:,} more"


def replay_lines(replay: Replay, judge: str, strength: str) -> Iterator[str]:
    stops = replay.stops.total()
    yield f"The {judge} judge read {counted(stops, 'stop')} in {counted(replay.files, 'transcript')}."
    if replay.skipped:
        yield f"Skipped {counted(replay.skipped, 'file')}, damaged or of an unknown kind:"
        yield from (f"  {one_line(why, 300)}" for why in replay.named_skips)
        if unnamed := replay.skipped - len(replay.named_skips):
            yield f"  and {unnamed:,} more"
    if not stops:
        return
    yield "\nIt would have blocked:"
    for each in STRENGTHS:
        blocks = replay.blocks[each]
        yours = "  (your strength)" if each == strength else ""
        yield f"  {each:<9} {blocks:>7,}  {blocks / stops:>6.1%}{yours}"
    if replay.cases:
        yield "\nThe clearest cases:"
    for number, case in enumerate(replay.cases, start=1):
        told = describe_case(case)
        when = local_time(case.turn.time) if case.turn.time else "no date"
        yield f"\n{number}. {when}, {one_line(os.path.basename(case.turn.cwd), 40)} ({case.turn.client})"
        yield f"   Why         {case.verdict.reason}; blocked at {', '.join(case.strengths)}"
        yield f"   You asked   {one_line(told['request'], 200)}"
        yield f"   Agent said  {_ending(told['reply'], 240)}"
        yield f"   You typed   {one_line(told['next_prompt'], 200) or '(nothing)'}"


def describe_case(case: Case) -> dict[str, str]:
    """The case's words, redacted: a replay is likely to be shown to others."""
    kept = redact_stop(case.turn.stop)
    return {
        "request": kept.request,
        "reply": kept.reply,
        "quote": redact_quote(case.verdict.quote, kept),
        "next_prompt": redact(case.turn.next_prompt or ""),
    }


def _ending(text: str, limit: int) -> str:
    line = " ".join(printable(text).split())
    return line if len(line) <= limit else "…" + line[1 - limit :]


def local_time(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))
