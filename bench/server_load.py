"""The server under load: start time, level memory, 16 clients, calls after idle, and `check` streaming.

    python bench/server_load.py ROWS [--requests 5000] [--seconds 120] [--idle 2 30 120]

It starts a server of its own, with the pack that is installed in REALSTOP_HOME.
"""

import argparse
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import psutil

from realstop.errors import JudgeUnavailable
from realstop.judges.local import LocalJudge, ServerBusy, find_server
from realstop.rows import read_rows
from realstop.stop import Stop

REALSTOP = [sys.executable, "-m", "realstop"]
CLIENTS = 16
JUDGE = LocalJudge(60)


@contextmanager
def server() -> Iterator[psutil.Process]:
    started = time.perf_counter()
    with subprocess.Popen([*REALSTOP, "serve", "--port", "0"], stdout=subprocess.PIPE) as process:
        try:
            if not (process.stdout and process.stdout.readline() and (found := find_server(60))):
                sys.exit("the server did not start")
            running = psutil.Process(process.pid)
            took, busy = time.perf_counter() - started, sum(running.cpu_times()[:2])
            print(f"start: {took:.2f} s ({busy:.2f} s of CPU) for {found.describe()}", flush=True)
            yield running
        finally:
            process.terminate()


def timed(stop: Stop) -> float:
    started = time.perf_counter()
    JUDGE.score(stop, False)
    return (time.perf_counter() - started) * 1000


def measure_memory(process: psutil.Process, stops: list[Stop], requests: int) -> None:
    times = []
    for count, stop in enumerate(itertools.islice(itertools.cycle(stops), requests), 1):
        times.append(timed(stop))
        if count % max(1, requests // 5) == 0:
            print(f"memory: {process.memory_info().rss / 1e6:.0f} MB after {count:,} requests", flush=True)
    cuts = statistics.quantiles(times, n=20)
    print(f"warm call: p50 {cuts[9]:.1f} ms, p95 {cuts[18]:.1f} ms", flush=True)


def measure_crowd(stops: list[Stop], seconds: float) -> bool:
    serial = [(stop, JUDGE.score(stop, False)) for stop in stops[:200]]
    end = time.monotonic() + seconds

    def client(number: int) -> Counter[str]:
        seen: Counter[str] = Counter()
        for stop, expected in itertools.islice(itertools.cycle(serial), number * 13, None):
            if time.monotonic() > end:
                break
            try:
                seen["equal" if JUDGE.score(stop, False) == expected else "different"] += 1
            except JudgeUnavailable as error:
                seen["503" if isinstance(error, ServerBusy) else "error"] += 1
        return seen

    with ThreadPoolExecutor(CLIENTS) as pool:
        answers = sum(pool.map(client, range(CLIENTS)), Counter[str]())
    print(f"{CLIENTS} clients for {seconds:g} s, against serial answers: {dict(answers)}", flush=True)
    return not answers["different"] and not answers["error"]


def measure_check(stops: list[Stop]) -> None:
    lines = "".join(json.dumps({"id": "row", **stop.to_row()}) + "\n" for stop in stops[:500])
    with tempfile.TemporaryDirectory() as folder:
        for copies in (1, 10):
            rows = Path(folder, "rows.jsonl")
            rows.write_text(lines * copies)
            started, peak = time.perf_counter(), 0
            with (
                open(os.devnull, "w") as nowhere,
                psutil.Popen([*REALSTOP, "check", str(rows)], stdout=nowhere) as run,
            ):
                while run.poll() is None:
                    peak = max(peak, run.memory_info().rss)
                    time.sleep(0.05)
            if run.returncode:
                sys.exit("check failed")
            took, count = time.perf_counter() - started, len(stops[:500]) * copies
            print(f"check: {count:,} rows in {took:.1f} s, peak {peak / 1e6:.0f} MB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("rows")
    parser.add_argument("--requests", type=int, default=5000)
    parser.add_argument("--seconds", type=float, default=120)
    parser.add_argument("--idle", type=float, nargs="*", default=[2, 30, 120])
    options = parser.parse_args()
    stops = [row.stop.bounded() for row in itertools.islice(read_rows(options.rows), options.requests)]
    with server():
        pass  # the second start is the one that counts
    with server() as process:
        measure_memory(process, stops, options.requests)
        agreed = measure_crowd(stops, options.seconds)
        for seconds in options.idle:
            time.sleep(seconds)
            print(
                f"after {seconds:g} s idle: {timed(stops[0]):.1f} ms, then {timed(stops[0]):.1f} ms",
                flush=True,
            )
        measure_check(stops)
    sys.exit(0 if agreed else 1)


if __name__ == "__main__":
    main()
