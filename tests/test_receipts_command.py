import json
import time
from contextlib import closing

import pytest
from hook_runs import receipts
from kept_stops import FINISHED, GATED, HANDED_BACK, HOSTILE, bytes_in_home, keep, listed, realstop, sql

from realstop.receipts import read
from realstop.receipts.record import DAY_SECONDS, record_sequel
from realstop.settings import load_settings
from realstop.stop import Stop, ToolCall
from realstop.store import connect


@pytest.fixture
def four(monkeypatch):
    monkeypatch.setattr(read, "IDS_PER_QUERY", 3)
    keep(HANDED_BACK, latency_ms=10)
    keep(FINISHED, p=0.2, client="codex", latency_ms=20)
    keep(GATED, cwd="/projects/blog", latency_ms=30)
    keep(Stop("Get to 100% of lines.", "That is half of them."), p=0.8, mode="soft", latency_ms=400)
    sql("UPDATE receipts SET time = ? WHERE id = 1", time.time() - 10 * DAY_SECONDS)
    with closing(connect()) as database:
        record_sequel(database, 1, 3)


def test_without_receipts():
    assert "No receipts yet" in realstop("receipts").output
    assert "No receipts yet" in realstop("receipts", "stats").output
    assert listed() == []
    assert json.loads(realstop("receipts", "stats", "--json").output)["stops"] == 0


@pytest.mark.parametrize(
    ("options", "ids"),
    [
        ("", [4, 3, 2, 1]),
        ("--limit 2", [4, 3]),
        ("--limit 0", [4, 3, 2, 1]),
        ("--decision block", [4, 1]),
        ("--decision allow --client claude", [3]),
        ("--judge local", [4, 2]),
        ("--project /projects/blog/", [3]),
        ("--session other", []),
        ("--since 7d", [4, 3, 2]),
        ("--until 7d --since 2001-01-31", [1]),
        ("--search PARSER", [1]),
        ("--search both", [2]),
        ("--search %", [4]),
        ("--search '_--", []),
    ],
)
def test_filters(four, options, ids):
    assert [receipt["id"] for receipt in listed(*options.split())] == ids


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["--since", "soon"], 2, "give an age"),
        (["--limit", "-1"], 2, "--limit"),
        (["--search", "x" * 201], 2, "200 characters"),
        (["--json", "stats"], 2, "after `stats`"),
        (["show", "9"], 1, "no receipt 9"),
        (["show", "9" * 30], 1, "no receipt 9"),
        (["delete-text"], 2, "in one way"),
        (["delete-text", "--search", ""], 2, "1 to 200"),
        (["delete-text", "1", "--all"], 2, "in one way"),
        (["delete-text", "1", "9"], 1, "no receipt 9"),
    ],
)
def test_bad_arguments_name_their_cause_and_change_nothing(four, arguments, status, cause):
    assert cause in realstop("receipts", *arguments, status=status).output
    assert all(receipt.request for receipt in receipts())


@pytest.mark.parametrize(
    ("receipt", "words"),
    [
        (1, ["sent the agent back", "its last run failed", "3 more tool calls", "Bash: pytest (exit 1)"]),
        (2, ["let the agent stop", "20.0%, which is below the bar of 70.0%", "0.500 raw", FINISHED.reply]),
        (3, ["a gate (plan mode)"]),
        (4, ["In soft mode", "at or above the bar"]),
    ],
)
def test_show_explains(four, receipt, words):
    shown = realstop("receipts", "show", receipt).output
    assert [each for each in words if each not in shown] == []


@pytest.mark.parametrize("arguments", [[], ["--json"], ["show", "1"], ["stats"]])
def test_turn_text_cannot_drive_the_terminal(arguments):
    keep(Stop(HOSTILE, HOSTILE, calls=(ToolCall(HOSTILE, HOSTILE),)), p=0.9, cwd="/projects/\x1b[31m<img")
    shown = realstop("receipts", *arguments, color=True).output
    assert "<img" in shown
    assert not {"\x1b", "\x07", "\u202e"} & set(shown)


def test_stats(four):
    totals = json.loads(realstop("receipts", "stats", "--json").output)
    assert totals["outcomes"] == {"allowed": 2, "blocked": 1, "warned": 1, "shadowed": 0}
    assert totals["after_block"] == {"more_work": 1, "no_more_work": 0}
    assert totals["latency_ms"] == {"p50": 20, "p95": 400, "p99": 400}
    assert totals["hand_backs_by_kind"] == {"false_done": 1, "deferral": 1}
    assert totals["hand_backs_by_project"] == {"/projects/shop": 2}
    assert totals["gates"] == {"plan_mode": 1}
    assert "3 stops judged" in realstop("receipts", "stats", "--since", "1d").output


def test_marks_are_the_owners(four, monkeypatch):
    realstop("receipts", "mark", 1, "wrong")
    realstop("receipts", "mark", 2, "right")
    assert [receipt["id"] for receipt in listed("--mark", "wrong")] == [1]
    realstop("receipts", "mark", 1, "none")
    monkeypatch.setenv("CLAUDECODE", "1")
    assert "Only the owner" in realstop("receipts", "mark", 3, "wrong", status=1).output
    assert [receipt["id"] for receipt in listed("--mark", "any")] == [2]


def test_deleting_text_keeps_the_verdicts(four):
    realstop("receipts", "delete-text", 1)
    assert b"parser" not in bytes_in_home()
    assert "not kept" in realstop("receipts", "show", 1).output
    realstop("receipts", "delete-text", "--client", "codex")
    assert [bool(receipt.request) for receipt in receipts()] == [False, False, True, True]
    assert "2 receipts" in realstop("receipts", "delete-text", "--all").output
    assert [receipt["state"] for receipt in listed()] == [None] * 4


def test_text_can_be_turned_off_and_its_time_set(four):
    assert "kept for 4 receipts" in realstop("receipts", "text", "off").output
    realstop("receipts", "text", "--days", 7)
    assert (load_settings().store_text, load_settings().text_retention_days) == (False, 7)


def test_a_reader_that_is_part_way_holds_no_lock(four):
    with read.open_receipts() as database:
        found = read.find_receipts(database, read.Filter())
        next(found)
        assert keep() == 5
