"""The server: its start, the HTTP call, many clients, memory, idleness, and `check` through it."""

import json
import subprocess
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path
from statistics import median

import psutil

from bench.speed.report import Figure, against, milliseconds, spread, yes_or_no
from bench.speed.rig import REALSTOP, Rig
from realstop.errors import JudgeUnavailable, RealStopError
from realstop.judges.local import ServerBusy

CLIENTS = 16
PROMPT_REFUSAL_MS = 250
LEVEL = 1.05  # memory that has grown by no more than this is level


def start(rig: Rig) -> Iterator[Figure]:
    yield Figure("`serve` from start to healthy, first start", f"{milliseconds(rig.server) / 1000:.2f} s")
    rig.close()
    seconds = milliseconds(rig.server) / 1000
    yield against("`serve` from start to healthy, second start", f"{seconds:.2f} s", seconds, 5, 2, " s")
    first = milliseconds(rig.server().ask, rig.model_stops[0])
    yield Figure("The first HTTP call after a start", f"{first:.1f} ms")


def http(rig: Rig) -> Iterator[Figure]:
    times = [milliseconds(rig.server().ask, stop) for stop in rig.model_stops]
    yield against("Model call, over HTTP", spread(times), median(times), 100, 40, " ms")


def crowd(rig: Rig) -> Iterator[Figure]:
    server = rig.server()
    serial = [(stop, server.ask(stop)) for stop in rig.model_stops]
    end = time.monotonic() + rig.sizes.crowd_seconds

    def client(number: int) -> list[tuple[str, float]]:
        answers = []
        for stop, expected in islice(cycle(serial), number * len(serial) // CLIENTS, None):
            if (started := time.monotonic()) > end:
                break
            try:
                kind = "equal" if server.ask(stop) == expected else "different"
            except JudgeUnavailable as error:
                kind = "503" if isinstance(error, ServerBusy) else "errors"
            answers.append((kind, (time.monotonic() - started) * 1000))
        return answers

    with ThreadPoolExecutor(CLIENTS) as pool:
        answers = [answer for found in pool.map(client, range(CLIENTS)) for answer in found]
    kinds = Counter(kind for kind, _ in answers)
    wrong = bool(kinds["different"] or kinds["errors"])
    prompt = all(took <= PROMPT_REFUSAL_MS for kind, took in answers if kind == "503")
    yield Figure(
        f"{CLIENTS} clients for {rig.sizes.crowd_seconds} s",
        f"{kinds['equal']:,} equal, {kinds['different']:,} different, {kinds['errors']:,} errors, "
        f"{kinds['503']:,} refused; {spread([took for _, took in answers])}",
        must="as the serial answer, or a prompt 503",
        met=yes_or_no(prompt and not wrong),
        is_fault=wrong,
    )


def memory(rig: Rig) -> Iterator[Figure]:
    server = rig.server()
    for stop in islice(cycle(reversed(rig.stops)), max(0, rig.sizes.requests - len(server.megabytes))):
        server.ask(stop)
    sizes = server.megabytes
    halfway, last = sizes[len(sizes) // 2], sizes[-1]
    yield against(f"Server memory after {len(sizes):,} requests", f"{last:.0f} MB", last, 1000, 500, " MB")
    measured = f"{sizes[0]:.0f} MB at first, {halfway:.0f} halfway, {last:.0f} at last; peak {max(sizes):.0f}"
    yield Figure("Its growth", measured, must="level", met=yes_or_no(last <= halfway * LEVEL))


def idle(rig: Rig) -> Iterator[Figure]:
    server, stop = rig.server(), rig.model_stops[0]
    server.ask(stop)
    for seconds in rig.sizes.idle_seconds:
        time.sleep(seconds)
        first, second = milliseconds(server.ask, stop), milliseconds(server.ask, stop)
        yield Figure(f"HTTP call after {seconds} s idle", f"{first:.1f} ms, and {second:.1f} ms for the next")


def check(rig: Rig) -> Iterator[Figure]:
    rig.server()
    count, path = rig.sizes.check_rows, rig.folder / "rows.jsonl"
    lines = "".join(json.dumps({"id": "row", **stop.to_row()}) + "\n" for stop in rig.stops[:count])
    seconds, megabytes = [], []
    for copies in (1, 10):
        path.write_text(lines * copies)
        started = time.perf_counter()
        megabytes.append(_peak_of_check(path))
        seconds.append(time.perf_counter() - started)
    yield Figure(
        f"`check` on {count:,} and {count * 10:,} rows",
        f"{seconds[0]:.1f} and {seconds[1]:.1f} s; {megabytes[0]:.0f} and {megabytes[1]:.0f} MB",
        must="10× the time, the same memory",
        met=yes_or_no(seconds[1] <= 11 * seconds[0] and megabytes[1] <= megabytes[0] * LEVEL),
    )


def _peak_of_check(rows: Path) -> float:
    # Polled, since the peak that Linux reports for a child starts at its parent's size.
    peak = 0
    with psutil.Popen([*REALSTOP, "check", str(rows)], stdout=subprocess.DEVNULL) as run:
        while run.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, run.memory_info().rss)
            time.sleep(0.02)
    if run.returncode:
        raise RealStopError("`realstop check` failed")
    return peak / 1e6
