"""Given anything at all, the hook exits 0 without a block, and logs why."""

import json
import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from hook_runs import HOOK, gates, hook_log, nudge_in, receipts, run_hook, use_settings
from transcripts import HAND_BACK, ClaudeTranscript, at_work

from realstop import hook_log as log_module
from realstop import store
from realstop.home import home_path
from realstop.hook import MAX_PAYLOAD_BYTES


@pytest.fixture
def payload(tmp_path):
    use_settings('judge = "rules"')
    return at_work(ClaudeTranscript, tmp_path).stop(HAND_BACK)


def patched_hook(statements):
    return [
        sys.executable,
        "-c",
        f"import sys; from realstop import hook; {statements}; hook.main(sys.argv[1:])",
    ]


@pytest.mark.parametrize("event", ["stop", "prompt"])
@pytest.mark.parametrize(
    "stdin", [b"", bytes(range(256)), b'{"session_id": "s', b"[1]", b"[" * 100_000], ids=len
)
def test_stdin_that_is_no_payload(stdin, event):
    assert run_hook(stdin, event) == {}
    assert "no JSON object" in hook_log()


def test_a_payload_past_the_limit():
    assert run_hook(b" " * (MAX_PAYLOAD_BYTES + 1)) == {}
    assert "over 16 MB" in hook_log()


def test_a_payload_with_a_bom_and_crlf_is_judged(payload):
    assert nudge_in(run_hook(json.dumps(payload, indent=1).replace("\n", "\r\n").encode("utf-8-sig")))


def test_lone_surrogates_are_judged_and_stored(payload):
    odd = {name: f"\ud800 {payload[name]}" for name in ("session_id", "prompt_id", "last_assistant_message")}
    assert nudge_in(run_hook(json.dumps(payload | odd).encode()))
    assert len(receipts()) == 1


@pytest.mark.parametrize("arguments", [["stop", "--frobnicate"], ["start"], ["--version"]])
def test_unknown_arguments(arguments, payload):
    assert run_hook(payload, *arguments, command=[sys.executable, "-m", "realstop", "hook"]) == {}
    assert "the arguments must be" in hook_log()


@pytest.mark.parametrize(
    ("fields", "reason"),
    [({"session_id": 7}, "no session_id"), ({"hook_event_name": "PreToolUse"}, "other than Stop")],
)
def test_a_payload_of_another_kind(fields, reason, payload):
    assert run_hook(payload | fields) == {}
    assert reason in hook_log()


@pytest.mark.parametrize("kind", ["null", "missing", "folder", "pipe", "empty", "binary"])
def test_no_usable_transcript(kind, payload, tmp_path):
    path = tmp_path / kind
    make = {"folder": path.mkdir, "pipe": lambda: os.mkfifo(path), "empty": path.touch}
    make["binary"] = lambda: path.write_bytes(bytes(range(256)) * 99)
    make.get(kind, lambda: None)()
    assert run_hook(payload | {"transcript_path": None if kind == "null" else str(path)}) == {}
    assert gates() == ["no_request"]
    assert "transcript" in hook_log()


def test_a_home_that_cannot_be_written_is_reported_on_stderr(payload, tmp_path):
    (tmp_path / "file").touch()  # unlike a mode, this stops root too
    environment = os.environ | {"REALSTOP_HOME": str(tmp_path / "file" / "home")}
    hook = subprocess.run(
        [*HOOK, "stop"], input=json.dumps(payload), env=environment, capture_output=True, text=True
    )
    assert (hook.returncode, hook.stdout) == (0, "")
    assert "Not a directory" in hook.stderr


def test_a_locked_database(payload):
    with closing(store.connect()) as database:
        database.execute("BEGIN EXCLUSIVE")
        assert run_hook(payload) == {}
    assert "database is locked" in hook_log()


def test_a_damaged_database_is_left_alone_and_a_typed_command_says_so(payload):
    path = Path(home_path(store.DATABASE))
    path.write_bytes(b"not a database" * 99)
    assert run_hook(payload) == {}
    assert "not a database" in hook_log()
    assert "could not save" in run_hook(payload | {"prompt": "realstop off"}, "prompt")["stopReason"]
    assert path.read_bytes() == b"not a database" * 99


def test_a_receipt_that_cannot_be_kept_does_not_cost_the_block(payload):
    with closing(store.connect()) as database:
        database.execute(
            "CREATE TRIGGER full BEFORE INSERT ON receipts BEGIN SELECT RAISE(FAIL, 'full'); END"
        )
    assert nudge_in(run_hook(payload))
    assert not nudge_in(run_hook(payload))
    assert "kept no receipt" in hook_log()


def test_stdin_that_never_closes():
    with subprocess.Popen(
        [*patched_hook("hook.DEADLINE_SECONDS = 1"), "stop"], stdin=subprocess.PIPE
    ) as hook:
        assert hook.wait(timeout=30) == 0
    assert "stdin stayed open" in hook_log()


def test_stdout_that_nobody_reads(payload):
    with subprocess.Popen([*HOOK, "stop"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as hook:
        hook.stdout.close()
        hook.stdin.write(json.dumps(payload).encode())
    assert hook.returncode == 0
    assert "Broken pipe" in hook_log()


def test_a_bug_is_logged_by_its_place_and_without_the_turns_text(payload):
    bug = "from realstop import hook_verdict; hook_verdict.decide = lambda stop, *_: int(stop.reply)"
    assert run_hook(payload, command=patched_hook(bug)) == {}
    assert "ValueError at <string>:1" in hook_log() and "parser" not in hook_log()


def test_the_log_is_bounded_and_private():
    for number in range(2000):
        log_module.log(f"{number} \x1b[2J{'x' * 900}")
    logs = list(Path(home_path()).glob("hook.log*"))
    assert sum(path.stat().st_size for path in logs) < 2.1 * log_module.MAX_LOG_BYTES
    assert {path.stat().st_mode & 0o777 for path in logs} == {0o600}
    assert " 1999 " in hook_log() and "\x1b" not in hook_log()
