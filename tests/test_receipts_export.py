import json
import os
import re
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from hook_runs import gates, run_hook, use_settings
from kept_stops import FINISHED, GATED, HANDED_BACK, keep, realstop, sql
from transcripts import HAND_BACK, REQUEST, ClaudeTranscript

from realstop.home import home_path
from realstop.receipts import verify
from realstop.receipts.signing import KEY_FILE
from realstop.stop import Stop
from realstop.verdict import Verdict


def export(*options):
    return realstop("receipts", "export", *options).stdout_bytes


def verified(lines, *options, status=0):
    return realstop("receipts", "verify", "-", *options, input=lines, status=status).output


def count_of(finding, report):
    return int(found[1]) if (found := re.search(rf"(\d+)  {re.escape(finding)}", report)) else 0


@pytest.fixture
def exported():
    keep(HANDED_BACK)
    keep(FINISHED, p=0.2)
    keep(FINISHED, p=0.7, mode="soft")
    keep(HANDED_BACK, mode="shadow")
    keep(GATED)
    return export()


def test_records_are_judgements_without_text(exported):
    records = [json.loads(line)["record"] for line in exported.splitlines()]
    assert [(each["outcome"], each["effect"], each["judge"]["kind"]) for each in records] == [
        ("refused", "deny", "rules"),
        ("acted", "allow", "classifier"),
        ("escalated", "warn", "classifier"),
        ("ignored", "allow", "rules"),
        ("acted", "allow", "rules"),
    ]
    for record in records:
        assert (record["schema"], record["question"]["type"]) == ("judgement.v1", "noul")
        assert re.fullmatch(r"sha256:[0-9a-f]{64}", record["state_digest"])
        assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", record["judged_at"])
        assert type(record["latency_ms"]) is int
    assert not re.search(rb"parser|pytest|flag|migration|shop", exported)


def test_the_documented_recipe_checks_a_signature(exported):
    line = json.loads(exported.splitlines()[0])
    signature = bytes.fromhex(line.pop("signature"))
    assert line["key"] == realstop("receipts", "key").output.strip()
    key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(line["key"].removeprefix("ed25519:")))
    key.verify(
        signature, b"realstop receipt\n" + json.dumps(line, sort_keys=True, separators=(",", ":")).encode()
    )
    assert os.stat(home_path(KEY_FILE)).st_mode & 0o777 == 0o600


def test_an_export_verifies_as_an_editor_saves_it(exported, tmp_path):
    realstop("receipts", "export", "-o", tmp_path / "out.jsonl")
    assert (tmp_path / "out.jsonl").read_bytes() == exported
    report = verified(exported)
    assert count_of(verify.SAME, report) == 5
    assert "does not show" in report
    assert verified(b"\xef\xbb\xbf\r\n" + exported.replace(b"\n", b"\r\n\r\n")) == report


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b'"noul":0.2', b'"noul":0.3', "Line 2 fails: its signature"),
        (b'"receipt":2', b'"receipt":3', "Line 2 fails: its signature"),
        (b'"noul":0.2', b'"noul":NaN', "Line 2 fails: its signature"),
        (b'"noul":0.2', b'"noul":0.9,"noul":0.2', "Line 2 fails: it gives one field twice"),
        (b'"signature":"', b'"signature":"zz', "Line 1 fails: its signature"),
        (b'"signature"', b'"note"', "Line 1 fails: it is not a line from"),
        (b'"format_version":1', b'"format_version":2', "newer RealStop"),
        (b"{", b"[" * 20_000, "Line 1 fails: it is not JSON"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_changed_line_fails(exported, old, new, cause):
    report = verified(exported.replace(old, new, 1), status=1)
    assert cause in report
    assert "1 of 5 records failed" in report


def test_files_that_are_no_export(exported):
    assert "no records" in verified(b"\n", status=1)
    assert "over 64 KB" in verified(b"x" * 100_000, status=1)


def test_another_signer_is_trusted_only_by_name(exported, monkeypatch, tmp_path):
    signer = realstop("receipts", "key").output.strip()
    monkeypatch.setenv("REALSTOP_HOME", str(tmp_path / "other"))
    assert "--key" in verified(exported, status=1)
    keep(GATED)
    export()
    assert "names another key" in verified(exported, status=1)
    assert "64 hex digits" in verified(exported, "--key", "abc", status=1)
    assert count_of(verify.NO_STATE, verified(exported, "--key", signer)) == 5


def test_a_damaged_key_is_not_replaced(exported):
    Path(home_path(KEY_FILE)).write_text("damaged")
    assert KEY_FILE in realstop("receipts", "export", status=1).output
    assert Path(home_path(KEY_FILE)).read_text() == "damaged"


def test_a_signed_outcome_must_fit_its_threshold(exported):
    sql("UPDATE receipts SET outcome = 'blocked' WHERE id = 2")
    assert "does not fit an answer of 0.2 and a threshold of 0.7" in verified(export(), status=1)


def test_text_changed_since_the_export_fails(exported):
    sql("UPDATE receipt_texts SET reply = 'Something else.' WHERE receipt = 2")
    assert "not the text whose digest was signed" in verified(exported, status=1)


def test_a_verdict_that_the_rules_do_not_give_fails_unless_they_were_another_versions():
    keep(HANDED_BACK, verdict=Verdict(False, 0.0, "rules", "no rule found requested work left"))
    assert "another verdict: block" in verified(export(), status=1)
    sql("UPDATE receipts SET version = '0.0.1'")
    assert count_of(verify.OTHER_RULES, verified(export())) == 1


def test_a_verdict_on_redacted_text_may_differ():
    keep(Stop("Write to ops@example.com.", "I wrote it."), verdict=Verdict(True, 1.0, "rules", "a reason"))
    assert count_of(verify.REDACTED, verified(export())) == 1


def test_deleted_text_changes_no_record(exported):
    realstop("receipts", "delete-text", "--all")
    assert export() == exported
    assert count_of(verify.NO_STATE, verified(exported)) == 5


def test_the_hooks_own_receipts_verify(tmp_path):
    use_settings('judge = "rules"')
    session = ClaudeTranscript(tmp_path).prompt(REQUEST).edit("parser.py")
    run_hook(session.stop(HAND_BACK))
    run_hook(session.nudge().stop("No. Want me to run the tests?"))
    assert gates() == [None, "declined"]
    report = verified(export())
    assert (count_of(verify.SAME, report), count_of(verify.NEEDS_SESSION, report)) == (1, 1)


def test_a_pipe_is_written_to_and_not_replaced(exported, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        export("-o", pipe, "--decision", "allow")
        assert reader.read() == export("--decision", "allow")
    assert pipe.is_fifo()


def test_an_export_says_how_many_records_it_holds(exported):
    assert "Signed 5 records" in realstop("receipts", "export").stderr
    assert "Signed 0 records" in realstop("receipts", "export", "--session", "mistyped").stderr


def test_verify_knows_every_gate_that_only_the_hook_applies():
    hook = "".join(path.read_text() for path in Path(verify.__file__).parents[1].glob("hook*.py"))
    assert set(re.findall(r'allowed_by\(\s*"(\w+)"', hook)) == set(verify.SESSION_GATES)
