"""Peak memory of `replay --judge rules` on invented histories: `python -m bench.replay_memory [MB...]`.

Half of each history is one long Claude Code session, and the other half is sessions of 1 MB.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bench.invented_receipts import invent_stop

MB = 1_000_000
FILE_CONTENT = "    total = sum(line.amount for line in invoice.lines)\n" * 1000


def turn_records(rng: random.Random) -> Iterator[tuple[str, Any]]:
    stop = invent_stop(rng)
    yield "user", f"{stop.request} See ticket {rng.getrandbits(32)}."
    for call in stop.calls:
        key = f"toolu_{rng.getrandbits(64):x}"
        arguments = {"command" if call.tool == "Bash" else "file_path": call.input}
        yield "assistant", [{"type": "tool_use", "id": key, "name": call.tool, "input": arguments}]
        yield (
            "user",
            [{"tool_use_id": key, "type": "tool_result", "content": call.output_excerpt or FILE_CONTENT}],
        )
    yield "assistant", [{"type": "text", "text": stop.reply}]


def write_session(path: Path, size: int, rng: random.Random) -> None:
    with path.open("w") as file:
        while file.tell() < size:
            for role, content in turn_records(rng):
                record = {"type": role, "message": {"role": role, "content": content}, "sessionId": path.stem}
                file.write(json.dumps(record, separators=(",", ":")) + "\n")


def measure(megabytes: int) -> str:
    rng = random.Random(0)
    with tempfile.TemporaryDirectory() as home:
        history = Path(home, "history")
        history.mkdir()
        for at, size in enumerate([megabytes * MB // 2, *[MB] * (megabytes // 2)]):
            write_session(history / f"{at}.jsonl", size, rng)
        command = [sys.executable, "-m", "realstop", "replay", "--judge", "rules", "--json", str(history)]
        started = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE, env={"HOME": home}) as replay:
            assert replay.stdout
            found = json.load(replay.stdout)
            peak = os.wait4(replay.pid, 0)[2].ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return (
            f"{megabytes:>6} MB, {found['files']:,} files, {found['stops']:,} stops: "
            f"peak {peak / MB:.1f} MB, {time.perf_counter() - started:.1f} s"
        )


if __name__ == "__main__":
    for size in sys.argv[1:] or ["200", "2000"]:
        print(measure(int(size)))
