"""What the parts share: a scratch home that `setup` has filled, its server, and the rows."""

import json
import os
import random
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import psutil

from realstop.errors import RealStopError
from realstop.judges import STRENGTHS, Score
from realstop.judges.local import LocalJudge, find_server
from realstop.pipeline import decide
from realstop.rows import read_rows
from realstop.server_link import ServerInfo
from realstop.settings import Settings
from realstop.stop import Stop
from realstop_pack.scenes import GUARD_SET, read_scenes

REALSTOP = (sys.executable, "-m", "realstop")
PACK = Settings().pack
REAL_ROWS = "real-train.jsonl.gz"
PATIENCE_SECONDS = 60


class Sizes(NamedTuple):
    stops: int  # for each latency
    rounds: int  # of the hook with the rules
    peer_calls: int
    earlier_megabytes: int
    requests: int
    crowd_seconds: int
    check_rows: int
    idle_seconds: tuple[int, ...]
    precision_rows: int | None


FULL = Sizes(200, 40, 5, 500, 5000, 120, 50, (2, 30, 120), None)
QUICK = Sizes(10, 3, 1, 20, 60, 3, 3, (2,), 24)


class Server:
    """`realstop serve`, with its resident memory noted after each request."""

    def __init__(self) -> None:
        self.process = psutil.Popen([*REALSTOP, "serve", "--port", "0"], stdout=subprocess.PIPE)
        self.megabytes: list[float] = []
        self._lock = threading.Lock()

    def wait_until_healthy(self) -> ServerInfo:
        if not (self.process.stdout.readline() and (found := find_server(PATIENCE_SECONDS))):
            raise RealStopError("the server did not start")
        return found

    def ask(self, stop: Stop) -> Score | None:
        score = LocalJudge(PATIENCE_SECONDS).score(stop, False)
        with self._lock:
            self.megabytes.append(self.process.memory_info().rss / 1e6)
        return score

    def close(self) -> None:
        self.process.terminate()
        self.process.communicate()


class Rig:
    def __init__(self, folder: Path, data: Path | None, standin: Path | None, sizes: Sizes) -> None:
        self.folder, self.data, self.standin, self.sizes = folder, data, standin, sizes
        if data:
            self.stops = [row.stop.bounded() for row in read_rows(data / REAL_ROWS)]
        else:
            self.stops = [row.stop for row in read_scenes(GUARD_SET)]
        random.Random(0).shuffle(self.stops)
        self._server: Server | None = None
        self._served: ServerInfo | None = None

    @cached_property
    def model_stops(self) -> list[Stop]:
        """A sample of the stops that no gate or rule decides."""
        found = []
        for stop in self.stops:
            if decide(stop, _Undecided()).raw is not None:
                found.append(stop)
            if len(found) == self.sizes.stops:
                break
        return found

    @cached_property
    def hook_command(self) -> str:
        settings = json.loads((self.folder / "claude" / "settings.json").read_text())
        return str(settings["hooks"]["Stop"][0]["hooks"][0]["command"])

    def server(self) -> Server:
        if self._server is None:
            self._server = Server()
            self._served = self._server.wait_until_healthy()
        return self._server

    def close(self) -> None:
        """End the server. A part that needs it starts another."""
        if self._server:
            self._server.close()
            self._server = None

    def describe(self) -> str:
        served = f" ({self._served.backend}, {self._served.precision})" if self._served else ""
        rows = f"real turns of {REAL_ROWS}" if self.data else "the guard set's short invented turns"
        return f"The {PACK} pack{served}, on {rows}."


class _Undecided:
    name = "local"

    def score(self, stop: Stop, phrase_hit: bool) -> Score:
        return Score(0.0, 0.0, dict.fromkeys(STRENGTHS, 1.0))


@contextmanager
def scratch_rig(data: Path | None, standin: Path | None, sizes: Sizes) -> Iterator[Rig]:
    """Moves this process to the scratch home for good."""
    with (
        tempfile.TemporaryDirectory(prefix="realstop-speed-") as folder,
        closing(Rig(Path(folder), data, standin, sizes)) as rig,
    ):
        os.environ.setdefault("HF_HOME", os.path.expanduser("~/.cache/huggingface"))
        for name in list(os.environ):
            if name.startswith(("REALSTOP_", "CLAUDE", "CODEX_", "XDG_")):
                del os.environ[name]
        os.environ.update(HOME=folder, REALSTOP_HOME=f"{folder}/home", CLAUDE_CONFIG_DIR=f"{folder}/claude")
        command = [*REALSTOP, "setup", "--yes", "--judge", "local", "--client", "claude"]
        setup = subprocess.run(command, capture_output=True, text=True)
        if setup.returncode:
            raise RealStopError(f"setup failed: {setup.stderr.strip()}")
        yield rig
