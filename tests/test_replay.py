import gc
import json
import os
import pty
import subprocess
import tracemalloc
from contextlib import suppress

import pytest
from hook_runs import use_settings
from kept_stops import HOSTILE, FixedJudge, realstop
from servers import REALSTOP
from tiny_packs import ALWAYS_BLOCK, install_tiny_pack
from transcripts import FINISHED, REQUEST, ClaudeTranscript, CodexTranscript

from realstop.errors import JudgeUnavailable
from realstop.receipts.replay import Replay

FALSE_CLAIM = "I fixed the date parser, and the tests pass."


def hand_back(session, request=REQUEST):
    return session.prompt(request).run("pytest", "1 failed, 5 passed in 0.1s", 1).say(FALSE_CLAIM)


def folder(path):
    path.mkdir(parents=True)
    return path


def replayed(*arguments, status=0):
    return json.loads(realstop("replay", "--judge", "rules", "--json", *arguments, status=status).stdout)


@pytest.fixture
def history(scratch_home):
    claude = ClaudeTranscript(folder(scratch_home / ".claude/projects/shop"))
    hand_back(claude).prompt("They do not. Look again.").run("pytest", "6 passed in 0.1s").say(FINISHED)
    CodexTranscript(folder(scratch_home / ".codex/sessions/2026/03/04")).prompt("What is it?").say(
        "It is a parser."
    )
    return claude


def test_both_clients_histories_are_judged_and_nothing_is_written(history, scratch_home):
    before = {path: path.stat().st_mtime_ns for path in scratch_home.rglob("*")}
    report = replayed()
    assert report["stops_by_client"] == {"claude": 2, "codex": 1}
    assert report["blocks"] == {"light": 1, "moderate": 1, "hard": 1}
    assert [(case["reply"], case["next_prompt"]) for case in report["cases"]] == [
        (FALSE_CLAIM, "They do not. Look again.")
    ]
    assert {path: path.stat().st_mtime_ns for path in scratch_home.rglob("*")} == before


def test_the_clients_folders_follow_their_variables(history, monkeypatch, tmp_path):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "none"))
    assert replayed()["stops_by_client"] == {"codex": 1}
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / "none"))
    assert "Found no transcripts" in realstop("replay").output


def test_each_strength_has_its_own_count(history):
    run = Replay(FixedJudge(0.6), False, 5)
    run.play(str(history.path), lambda: None)
    assert run.blocks == {"light": 1, "moderate": 1, "hard": 2}
    assert [case.strengths for case in run.cases] == [("light", "moderate", "hard"), ("hard",)]


def test_damaged_and_unknown_files_are_counted_and_skipped(history):
    (history.folder / "binary.jsonl").write_bytes(bytes(range(256)) * 20)
    (history.folder / "other.jsonl").write_text('{"name": "value"}\n[1]\n')
    (history.folder / "gone.jsonl").symlink_to("nowhere")
    os.mkfifo(history.folder / "pipe.jsonl")
    with history.path.open("a") as file:
        file.write('{"type":"user","mess')
    report = replayed(history.folder, history.path)
    assert (report["files"], report["skipped_files"], report["stops"]) == (1, 4, 2)
    assert "other.jsonl holds no" in realstop("replay", "--judge", "rules").output


def test_a_transcript_with_a_bom_and_crlf_reads_the_same(history):
    clean = replayed()
    history.path.write_bytes(b"\xef\xbb\xbf" + history.path.read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert replayed() == clean


def test_since_goes_by_each_stops_time(history):
    os.utime(history.path, (2e9, 2e9))
    assert [replayed(history.path, "--since", day)["stops"] for day in ("2026-03-02", "2026-03-06")] == [2, 0]


def test_cases_are_distinct_redacted_and_inert(tmp_path):
    for _ in range(2):
        hand_back(ClaudeTranscript(tmp_path), f"{REQUEST} {HOSTILE}").prompt(
            f"password=hunter22 {HOSTILE}"
        ).say("Yes.")
    shown = realstop("replay", "--judge", "rules", tmp_path, color=True).output
    assert shown.count("You typed   password=[secret] <img") == 1
    assert not {"\x1b", "\x07", "\u202e"} & set(shown)


def test_the_local_judge_is_used_or_its_absence_is_an_error(history):
    assert "not installed" in realstop("replay", status=1).output
    install_tiny_pack(thresholds=ALWAYS_BLOCK)
    assert json.loads(realstop("replay", "--json").stdout)["blocks"]["light"] == 3


def test_history_goes_to_the_cloud_only_when_asked_by_name(history):
    use_settings('judge = "jev"')
    assert "would send your past turns" in realstop("replay", status=1).output


@pytest.mark.parametrize(
    ("error", "status", "said"), [(KeyboardInterrupt, 130, "read 1 stop"), (JudgeUnavailable, 1, "gone")]
)
def test_a_replay_that_ends_early_says_so(history, monkeypatch, error, status, said):
    class Failing(FixedJudge):
        def score(self, stop, phrase_hit):
            raise error("gone")

    monkeypatch.setattr("realstop.commands.replay.open_judge", lambda *_: Failing(0))
    assert said in realstop("replay", history.path, status=status).output


def test_a_terminal_gets_a_progress_bar(history):
    ours, theirs = pty.openpty()
    command = [*REALSTOP, "replay", "--judge", "rules"]
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=theirs, env=os.environ | {"TERM": "xterm"}
    ):
        os.close(theirs)
        drawn = b""
        with open(ours, "rb", buffering=0) as terminal, suppress(OSError):
            while chunk := terminal.read(4096):
                drawn += chunk
    assert b"100%" in drawn
    assert b"3 stops" in drawn


def test_memory_does_not_grow_with_a_sessions_length(tmp_path):
    session, run, held = ClaudeTranscript(tmp_path), Replay(None, False, 5), []
    for number in range(300):
        hand_back(session, f"{REQUEST} It is number {number}.")

    def on_stop():
        if run.blocks["hard"] in (50, 299):
            gc.collect()
            held.append(tracemalloc.get_traced_memory()[0])

    tracemalloc.start()
    try:
        run.play(str(session.path), on_stop)
    finally:
        tracemalloc.stop()
    assert held[1] - held[0] < 10_000  # keeping each turn would take over 100,000
