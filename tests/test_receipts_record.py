import hashlib
import random
import re
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest
from hook_runs import hook_log, receipts
from kept_stops import FINISHED, HANDED_BACK, bytes_in_home, keep, realstop, sql

from realstop.pipeline import decide
from realstop.receipts.erase import delete_text
from realstop.receipts.record import DAY_SECONDS, EXPIRED_PER_STOP, record
from realstop.receipts.state import canonical
from realstop.settings import Settings
from realstop.stop import Stop, ToolCall
from realstop.store import connect
from realstop.verdict import Verdict

TOKEN = "ghp_" + "a1B2c3D4" * 4
WHERE = {"client": "claude", "session": "s1", "cwd": "", "latency_ms": 1}
WRITER = """
import time
from kept_stops import *
database = connect(30)
while True:
    print(record(database, FINISHED, decide(FINISHED, None), Settings(), **{}), flush=True)
    time.sleep(0.005)
"""


def age_texts(days):
    sql("UPDATE receipt_texts SET time = ?", time.time() - days * DAY_SECONDS)


def test_a_receipt_holds_the_verdict_and_the_turn():
    keep(FINISHED, p=0.8)
    (receipt,) = receipts()
    assert (receipt.judge, receipt.pack, receipt.raw, receipt.p) == ("local", "a" * 64, 0.5, 0.8)
    assert (receipt.threshold, receipt.outcome, receipt.project) == (0.7, "blocked", "/projects/shop")
    assert receipt.stop() == FINISHED
    assert not receipt.redacted
    assert receipt.state_digest == "sha256:" + hashlib.sha256(canonical(FINISHED.to_row())).hexdigest()


@pytest.mark.parametrize(
    ("mode", "outcome"), [("block", "blocked"), ("soft", "warned"), ("shadow", "shadowed")]
)
def test_the_outcome_says_what_the_mode_did(mode, outcome):
    keep(HANDED_BACK, mode=mode)
    keep(FINISHED, mode=mode)
    assert [receipt.outcome for receipt in receipts()] == [outcome, "allowed"]


def test_no_field_keeps_a_secret():
    said = f"use {TOKEN} here"
    notes = dict.fromkeys(("earlier_requests", "background_jobs", "open_todos", "project_rules"), (said,))
    stop = Stop(
        said,
        said,
        previous_reply=said,
        standing_approval=said,
        calls=(ToolCall(said, said, 0, said),),
        **notes,
    )
    keep(stop, verdict=Verdict(True, 1.0, "rules", "a reason", quote=said))
    assert TOKEN[4:].encode() not in bytes_in_home()
    assert receipts()[0].request == "use [secret] here"
    assert receipts()[0].redacted


def test_a_quote_keeps_no_secret_that_only_its_context_shows():
    stop = Stop("Log in.", 'I set password="open. sesame99" and stopped.')
    keep(stop, verdict=Verdict(True, 1.0, "rules", "a reason", quote='sesame99" and stopped.'))
    assert b"sesame99" not in bytes_in_home()
    assert receipts()[0].quote.endswith("and stopped.")


def test_half_of_a_secret_that_was_cut_is_not_kept():
    keep(Stop("Go.", "word " * 1000 + TOKEN + " end" * 745))
    assert TOKEN[-12:].encode() not in bytes_in_home()


def test_odd_characters_are_stored():
    keep(Stop("nul \0 and half \ud83d", "Done \U0001f600"), cwd="/projects/\udcff")
    assert receipts()[0].stop()[:2] == ("nul \0 and half ?", "Done \U0001f600")


def test_with_text_off_no_word_of_the_turn_is_stored():
    keep(HANDED_BACK, store_text=False)
    assert receipts()[0].block
    assert not re.search(rb"parser|pytest", bytes_in_home())


def test_each_stop_expires_a_few_old_texts_and_a_command_the_rest():
    for _ in range(EXPIRED_PER_STOP + 3):
        keep(HANDED_BACK)
    age_texts(91)
    keep()
    assert sql("SELECT count(*) FROM receipt_texts") == [(4,)]
    realstop("receipts")
    assert b"parser" not in bytes_in_home()
    assert [receipt.request for receipt in receipts()] == [None] * (EXPIRED_PER_STOP + 3) + [FINISHED.request]


def test_text_within_its_time_stays():
    keep(HANDED_BACK)
    age_texts(89)
    keep()
    assert receipts()[0].request
    keep(text_retention_days=88)
    assert not receipts()[0].request


def test_deleted_text_leaves_no_copy_however_rows_were_moved():
    rng, kept, verdict = random.Random(1), set(), decide(FINISHED, None)
    with closing(connect()) as database:
        database.execute("PRAGMA synchronous = OFF")
        for number in range(1, 1201):
            stop = Stop("Go.", f"<{number}> " * rng.choice([2, 5, 20, 60, 200, 550]))
            kept.add(record(database, stop, verdict, Settings(), **WHERE))
        while kept:
            gone = rng.sample(sorted(kept), 40)
            delete_text(database, gone)
            kept -= set(gone)
            assert {int(found) for found in set(re.findall(rb"<(\d+)>", bytes_in_home()))} == kept


def test_a_full_disk_costs_only_the_receipt():
    keep()
    with closing(connect()) as database:
        database.execute("PRAGMA max_page_count = 1")
        assert record(database, FINISHED, decide(FINISHED, None), Settings(), **WHERE) is None
        assert not database.in_transaction
    assert "disk is full" in hook_log()
    assert len(receipts()) == 1


@pytest.mark.parametrize("holding", ["BEGIN IMMEDIATE", "BEGIN; SELECT * FROM receipts"])
def test_a_locked_database_costs_only_the_receipt(holding):
    with closing(connect()) as other:
        other.executescript(holding)
        assert keep() is None
    assert "locked" in hook_log()
    assert receipts() == []


def test_a_failed_receipt_leaves_the_callers_transaction_whole():
    with closing(connect()) as database:
        database.execute("BEGIN")
        database.execute("DROP TABLE receipt_texts")
        assert record(database, FINISHED, decide(FINISHED, None), Settings(), **WHERE) is None
        database.execute("COMMIT")
    assert sql("SELECT count(*) FROM receipts") == [(0,)]


def test_writers_killed_at_once_lose_nothing_that_they_had_stored():
    command = [sys.executable, "-c", WRITER.format(WHERE)]
    writers = [subprocess.Popen(command, cwd=Path(__file__).parent, stdout=subprocess.PIPE) for _ in range(3)]
    stored = []
    try:
        for writer in writers:
            stored += [int(writer.stdout.readline()) for _ in range(10)]
            writer.kill()
    finally:
        for writer in writers:
            writer.kill()
            stored += map(int, writer.stdout.read().split())
            writer.communicate()
    assert sql("PRAGMA integrity_check") == [("ok",)]
    assert len(set(stored)) == len(stored)
    assert set(stored) <= {receipt.id for receipt in receipts()}
    assert all(receipt.stop() == FINISHED for receipt in receipts())
