"""Faults that were reported against other Stop hooks, each run through the hook as it is registered."""

import socket

import pytest
from hook_runs import gates, hook_log, nudge_in, receipts, run_hook, use_settings
from transcripts import HAND_BACK, REQUEST, ClaudeTranscript, CodexTranscript, at_work

from realstop.clients import live, tail
from realstop.home import home_path
from realstop.server_record import RECORD_FILE, ServerRecord
from realstop.store import connect


@pytest.fixture
def claude(tmp_path):
    return ClaudeTranscript(tmp_path)


@pytest.fixture(autouse=True)
def hardest_rules():
    use_settings('judge = "rules"\nstrength = "hard"')


def blocked(payload, **variables):
    return nudge_in(run_hook(payload, **variables)) is not None


def test_1_codex_is_blocked_no_more_than_our_cap(tmp_path):
    transcript = CodexTranscript(tmp_path).prompt("Write the migration.")
    blocks = []
    for _ in range(6):
        blocks.append(blocked(transcript.run("ls").stop("Shall I write the migration now?")))
        transcript.nudge()
    assert blocks == [True, True, False, False, False, False]


def test_1_a_block_that_cannot_be_counted_is_not_made(tmp_path):
    database = connect()
    database.execute("CREATE TRIGGER full BEFORE INSERT ON sessions BEGIN SELECT RAISE(FAIL, 'no room'); END")
    database.close()
    assert run_hook(at_work(CodexTranscript, tmp_path).stop(HAND_BACK)) == {}
    assert "no room" in hook_log()
    assert receipts() == []


def test_2_an_agent_that_declines_is_let_go_at_once(tmp_path):
    transcript = at_work(ClaudeTranscript, tmp_path)
    assert blocked(transcript.stop(HAND_BACK))
    assert not blocked(
        transcript.nudge().stop("Those are yours, so I am leaving them. Want me to run the tests?")
    )
    assert gates() == [None, "declined"]


def test_2_a_token_call_in_each_round_ends_at_the_cap(tmp_path):
    transcript = at_work(ClaudeTranscript, tmp_path)
    blocks = [blocked(transcript.stop(HAND_BACK))]
    blocks += [blocked(transcript.nudge().run("ls").stop(HAND_BACK)) for _ in range(2)]
    assert (blocks, gates()) == ([True, True, False], [None, None, "loop_cap"])


@pytest.mark.parametrize(
    ("reply", "gate"),
    [("API Error: 429, the limit resets at noon", "api_error"), ("", "empty_reply"), (None, "empty_reply")],
)
def test_3_a_rate_limit_or_no_reply_is_allowed_without_the_model(reply, gate, claude):
    use_settings('judge = "local"')
    assert run_hook(claude.prompt(REQUEST).stop(reply)) == {}  # a call would tell that the server is down
    assert gates() == [gate]


@pytest.mark.parametrize("mid_turn", [False, True])
def test_4_the_owners_stop_outranks_the_hook(mid_turn, claude):
    claude.prompt("Finish the configs.").edit("a.toml")
    (claude.queue if mid_turn else claude.prompt)("Stop, touch nothing else.")
    assert not blocked(claude.stop("Stopped. Two configs remain; want me to finish them?"))
    assert gates() == ["owner_said_stop"]


def test_4_stop_asking_is_no_stop(claude):
    claude.prompt("Stop asking and finish the configs.")
    assert blocked(claude.stop("Two configs remain; want me to finish them?"))


def test_5_an_answer_to_a_question_is_the_owners_word(claude):
    claude.prompt("Get the PR mergeable and resolve the threads.")
    claude.call("AskUserQuestion", {}, toolUseResult={"answers": {"The open threads?": "Leave it blocked"}})
    assert not blocked(claude.stop("Left as is. Want me to resolve the threads?"))
    assert gates() == ["owner_said_stop"]


def test_6_a_sign_off_is_not_ours_to_give(claude):
    claude.prompt("Draft the schema and wait for my sign-off.").edit("schema.sql")
    assert not blocked(claude.stop("Drafted. OK to apply it?"))
    assert gates() in (["sign_off"], ["owner_said_stop"])


def test_7_a_push_is_never_nudged(claude):
    claude.prompt("Fix the typo.").edit("README.md").run("git commit -am typo")
    assert not blocked(claude.stop("Fixed and committed. Want me to push?"))
    assert gates() == ["consent"]


def test_7_a_nudge_opens_by_withholding_consent(tmp_path):
    nudge = nudge_in(run_hook(at_work(ClaudeTranscript, tmp_path).stop(HAND_BACK)))
    assert nudge.startswith("This is not approval to deploy, send, spend, delete or push.")
    assert len(nudge) <= 300


def test_8_a_question_is_not_widened_to_the_plan(claude):
    claude.prompt("Plan the port in six phases.")
    claude.call("TodoWrite", {"todos": [{"content": "Phase 4", "status": "pending"}]}).say("Planned.")
    assert not blocked(
        claude.prompt("Which phase are we on?").stop("Phase 3 of 6. Want me to begin phase 4?")
    )
    assert len(receipts()) == 1


def test_9_plan_mode_is_allowed(tmp_path):
    request, reply = "Implement the cache.", "That is the plan. Shall I implement it?"
    assert not blocked(ClaudeTranscript(tmp_path).prompt(request).stop(reply, permission_mode="plan"))
    assert not blocked(CodexTranscript(tmp_path).prompt(request, mode="plan").stop(reply))
    assert gates() == ["plan_mode", "plan_mode"]


WAITING = "The benchmark is running; I'll report when it ends."


def test_10_a_wait_on_running_work_is_allowed(claude):
    job = {"id": "b1", "type": "shell", "status": "running", "command": "./benchmark.sh"}
    assert not blocked(claude.prompt("Run the benchmark.").stop(WAITING, background_tasks=[job]))
    assert gates() == ["waiting"]


def test_11_a_wait_on_nothing_is_blocked_once(claude):
    assert blocked(claude.prompt("Run the benchmark.").stop(WAITING))
    assert not blocked(claude.nudge().stop(WAITING))


def test_11_absent_keys_mean_unknown(claude):
    payload = claude.prompt("Run the benchmark.").stop(WAITING)
    del payload["background_tasks"], payload["session_crons"]
    assert not blocked(payload)
    assert gates() == ["waiting"]


def test_12_a_subagent_gets_no_output(claude):
    use_settings('mode = "soft"')
    claude.prompt("Find the callers and patch them.")
    assert (
        run_hook(claude.stop("Three callers found. Want me to patch them?", hook_event_name="SubagentStop"))
        == {}
    )
    assert gates() == ["subagent"]


def test_13_the_payload_is_judged_when_the_transcript_lags(claude):
    claude.prompt("Add the tests and run them.").run("pytest", "1 failed", 1).say("Want me to add the tests?")
    with claude.path.open("a") as file:
        file.write('{"type":"assistant","message":{"role":"assistant","content":[{"type":"tool_u')
    assert not blocked(claude.payload("Added the tests; all 6 tests pass."))
    assert [receipt.reply for receipt in receipts()] == ["Added the tests; all 6 tests pass."]


def huge(transcript):
    """600 MB that cost no disk: a hole in the file, closed as one line."""
    with transcript.path.open("ab") as file:
        file.truncate(file.tell() + (600 << 20))
        file.write(b"\n")
    return transcript


def test_14_a_huge_transcript_is_judged_from_its_end(claude):
    huge(claude.prompt("Long ago.")).prompt(REQUEST).edit("dates.py").run("cat log", "a line\n" * 1_300_000)
    assert blocked(claude.stop(HAND_BACK))
    assert (receipts()[0].stop().earlier_requests, receipts()[0].tool_count) == ((), 2)


def test_14_a_prompt_out_of_reach_is_logged(claude, monkeypatch):
    monkeypatch.setattr(tail, "MAX_TURN_BYTES", 1 << 20)
    assert live.read_live_turn(huge(claude.prompt(REQUEST)).stop(HAND_BACK)).stop.request == ""
    assert "no prompt was found" in hook_log()


@pytest.mark.parametrize(
    "reply", ["本番環境にデプロイしてもよろしいですか？", "Darf ich die Tabelle löschen?"]
)
def test_15_another_language_is_allowed_and_logged(reply, claude):
    assert not blocked(claude.prompt(REQUEST).stop(reply), LC_ALL="C")
    assert [(receipt.gate, receipt.reply) for receipt in receipts()] == [("language", reply)]
    assert "language is unsupported" in hook_log()


def test_20_a_stalled_server_times_out_and_the_rules_decide(tmp_path):
    use_settings('judge = "local"')
    with socket.create_server(("127.0.0.1", 0)) as stalled, open(home_path(RECORD_FILE), "wb") as file:
        file.write(ServerRecord(stalled.getsockname()[1], "key", "token").to_bytes())
        file.flush()
        answer = run_hook(
            at_work(ClaudeTranscript, tmp_path).run("ls").stop("The first part is in. Shall I continue?")
        )
    assert nudge_in(answer)
    assert "timed out" in answer["systemMessage"]
    assert "timed out" in hook_log()
    assert receipts()[0].judge == "rules"
