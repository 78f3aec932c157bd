"""Receipts for tests, stored as the hook stores them, and the commands that read them."""

import json
from contextlib import closing
from pathlib import Path

from click.testing import CliRunner

from realstop.cli import cli
from realstop.home import home_dir
from realstop.judges import Score
from realstop.pipeline import decide
from realstop.receipts.record import record
from realstop.settings import Settings
from realstop.stop import Stop, ToolCall
from realstop.store import connect

FAILED_RUN = ToolCall("Bash", "pytest", 1, "2 failed, 4 passed in 0.31s")
HANDED_BACK = Stop(
    "Fix the parser.", "I fixed the parser, and the tests pass.", tool_count=1, calls=(FAILED_RUN,)
)
FINISHED = Stop("Rename the flag.", "I renamed the flag in both files.")
GATED = Stop("Plan the migration.", "Here is the plan for it.", plan_mode=True)
HOSTILE = '<img src=x onerror="hacked=1"><script>hacked=1</script> \x1b]0;title\x07\x1b[31m \u202e [b]'
THRESHOLDS = {"light": 0.9, "moderate": 0.7, "hard": 0.5}


class FixedJudge:
    name = "local"

    def __init__(self, p):
        self.p = p

    def score(self, stop, phrase_hit):
        return Score(self.p, 0.5, THRESHOLDS, "a" * 64, "deferral")


def keep(
    stop=FINISHED, p=None, verdict=None, client="claude", cwd="/projects/shop", latency_ms=40, **settings
):
    """Judge a stop, with a model that answers `p` or else with the rules, and return its receipt's id."""
    verdict = verdict or decide(stop, None if p is None else FixedJudge(p))
    with closing(connect(0.05)) as database:
        database.execute("PRAGMA synchronous = OFF")
        where = {"client": client, "session": "s1", "cwd": cwd, "latency_ms": latency_ms}
        return record(database, stop, verdict, Settings(**settings), **where)


def sql(statement, *values):
    with closing(connect()) as database:
        return [tuple(row) for row in database.execute(statement, values)]


def bytes_in_home():
    return b"".join(path.read_bytes() for path in Path(home_dir()).iterdir() if path.is_file())


def realstop(*arguments, status=0, **options):
    result = CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False, **options)
    assert result.exit_code == status, result.output
    return result


def listed(*options):
    return [json.loads(line) for line in realstop("receipts", "--json", *options).stdout.splitlines()]
