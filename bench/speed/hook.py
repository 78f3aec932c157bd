"""The whole hook process, run as Claude Code runs the command that `setup` registered."""

import json
import os
import subprocess
import sys
import uuid
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from statistics import median
from typing import NamedTuple

from bench.speed.peer import time_peer
from bench.speed.report import Figure, against, milliseconds, spread
from bench.speed.rig import Rig
from bench.speed.transcripts import Record, transcript_of, write_transcript
from realstop import store
from realstop.errors import RealStopError
from realstop.settings_file import update_settings
from realstop_server.formats.decisiontune import SHORTEST_REPLY

BARE_PYTHON = (sys.executable, "-I", "-S", "-c", "pass")
SMALL_TURN_CALLS, LONG_TURN_CALLS = 5, 2000


class Run(NamedTuple):
    time: float
    reached_model: bool


def run_hook(rig: Rig, payload: Record, judge: str) -> Run:
    """The hook fails open, and failing is quick, so each run must leave a receipt from the right judge."""
    session = str(uuid.uuid4())
    stdin = json.dumps(payload | {"session_id": session}).encode()
    time = _time_process(("/bin/sh", "-c", rig.hook_command), stdin)
    with closing(store.connect()) as database:
        receipt = database.execute("SELECT judge, raw FROM receipts WHERE session = ?", (session,)).fetchone()
    if receipt is None or receipt["judge"] != judge:
        raise RealStopError(f"a run of the hook left no receipt from the {judge} judge")
    return Run(time, receipt["raw"] is not None)


def _time_process(command: tuple[str, ...], stdin: bytes = b"") -> float:
    return milliseconds(partial(subprocess.run, command, input=stdin, capture_output=True, check=True))


def served(rig: Rig) -> Iterator[Figure]:
    rig.server()
    stops, path = rig.stops[: rig.sizes.stops], rig.folder / "turn.jsonl"
    run_hook(rig, write_transcript(path, rig.stops[-1]), "local")  # fills the pattern cache
    runs = [run_hook(rig, write_transcript(path, stop), "local") for stop in stops]
    for reached, name in ((True, "stops that reach the model"), (False, "stops that a gate or rule decides")):
        times = [run.time for run in runs if run.reached_model == reached]
        yield Figure(f"Whole hook, served: {name}", spread(times))
    # The peer's model skips short replies, and the guard set has few others.
    shortest = SHORTEST_REPLY if rig.data else 0
    long = [at for at, stop in enumerate(stops) if len(stop.reply.strip()) >= shortest]
    ours = [runs[at].time for at in long]
    replies = f"replies of {shortest} characters or more" if shortest else "all replies"
    yield Figure(f"Whole hook, served: {replies}", spread(ours))

    if not rig.standin:
        yield Figure("The peer", "not measured: it needs --standin")
        return
    peer = time_peer(rig.standin, [stops[at] for at in long], rig.sizes.peer_calls)
    yield Figure(f"The peer's forward pass alone on those replies ({peer.runtime})", spread(peer.times))
    ratio = median(peer.times) / median(ours)
    yield against("Whole hook against the peer", f"{ratio:.1f}× faster", ratio, 12, 30, "×")


def with_rules(rig: Rig) -> Iterator[Figure]:
    update_settings(judge="rules")
    try:
        yield from _against_bare_python(rig)
        yield from _on_large_transcripts(rig)
    finally:
        update_settings(judge="local")


def _against_bare_python(rig: Rig) -> Iterator[Figure]:
    bare, hook = [], []
    for stop in rig.stops[: rig.sizes.stops]:
        hook.append(run_hook(rig, write_transcript(rig.folder / "turn.jsonl", stop), "rules").time)
        bare.append(_time_process(BARE_PYTHON))
    yield Figure("Bare `python -I -S -c pass`", spread(bare))
    yield Figure("Whole hook with the rules", spread(hook))
    ratio = median(hook) / median(bare)
    yield against("Hook with the rules against bare Python", f"{ratio:.1f}×", ratio, 5, 3, "×")


def _on_large_transcripts(rig: Rig) -> Iterator[Figure]:
    """With the rules, since a model call would hide the growth."""
    stop = next(stop for stop in rig.stops if stop.calls)
    small = stop._replace(calls=stop.calls[-SMALL_TURN_CALLS:], tool_count=SMALL_TURN_CALLS)
    history = b"".join(map(transcript_of, rig.stops[:20]))
    copies = rig.sizes.earlier_megabytes * 10**6 // len(history) + 1
    payloads = {
        "small": write_transcript(rig.folder / "small.jsonl", small),
        f"Hook after {rig.sizes.earlier_megabytes} MB of transcript": write_transcript(
            rig.folder / "late.jsonl", small, history, copies
        ),
        f"Hook with {LONG_TURN_CALLS:,} tool calls in the turn": write_transcript(
            rig.folder / "long.jsonl", small._replace(tool_count=LONG_TURN_CALLS)
        ),
    }
    os.sync()  # or the receipt's commit would wait for these files to be written out
    times: dict[str, list[float]] = {name: [] for name in payloads}
    for _ in range(rig.sizes.rounds):
        for name, payload in payloads.items():
            times[name].append(run_hook(rig, payload, "rules").time)
    usual = median(times.pop("small"))
    for name, found in times.items():
        ratio = median(found) / usual
        measured = f"{ratio:.2f}× a small one ({median(found):.1f} ms against {usual:.1f})"
        yield against(name, measured, ratio, 2, 1.2, "×")
