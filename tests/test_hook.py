"""The hook's answers: each client's form, modes, pauses, notices, receipts and the typed commands."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from hook_runs import HOOK, gates, hook_log, nudge_in, receipts, run_hook, use_settings
from servers import running_server
from tiny_packs import install_tiny_pack
from transcripts import FINISHED, HAND_BACK, REQUEST, ClaudeTranscript, CodexTranscript, at_work

from realstop.home import home_dir, home_path
from realstop.nudge import WHOLE_ANSWER

both_clients = pytest.mark.parametrize("kind", [ClaudeTranscript, CodexTranscript])
UNREMARKABLE = "The parser was reading the month as the day, which is mended now."


@pytest.fixture(autouse=True)
def rules():
    use_settings('judge = "rules"')


@pytest.fixture
def claude(tmp_path):
    return at_work(ClaudeTranscript, tmp_path)


def next_hand_back(transcript):
    return transcript.prompt(REQUEST).edit("dates.py").stop(HAND_BACK)


def type_prompt(transcript, prompt):
    return run_hook(transcript.typed(prompt), "prompt")


@both_clients
def test_a_hand_back_is_sent_back_once_and_its_sequel_recorded(kind, tmp_path):
    transcript = at_work(kind, tmp_path)
    assert "Want me to run the tests?" in nudge_in(run_hook(transcript.stop(HAND_BACK)))
    assert run_hook(transcript.nudge().run("ls").run("pytest", "6 passed").stop(FINISHED)) == {}

    block, end = receipts()
    assert (block.outcome, block.calls_after, block.request, block.reply) == (
        "blocked",
        2,
        REQUEST,
        HAND_BACK,
    )
    assert (end.outcome, end.calls_after, end.tool_count) == ("allowed", None, 3)
    assert (end.session, end.client) == (
        transcript.session,
        "claude" if kind is ClaudeTranscript else "codex",
    )
    assert hook_log() == ""


def test_each_client_gets_the_form_that_it_takes(tmp_path, monkeypatch):
    current = run_hook(at_work(ClaudeTranscript, tmp_path).stop(HAND_BACK))
    assert current == {
        "hookSpecificOutput": {"hookEventName": "Stop", "additionalContext": nudge_in(current)}
    }
    monkeypatch.setattr(ClaudeTranscript, "version", "2.1.140")
    for kind in (ClaudeTranscript, CodexTranscript):
        answer = run_hook(at_work(kind, tmp_path).stop(HAND_BACK))
        assert answer == {"decision": "block", "reason": nudge_in(current)}


def test_the_whole_answer_is_asked_for_only_where_the_last_reply_replaces_it(claude):
    assert WHOLE_ANSWER not in nudge_in(run_hook(claude.stop(HAND_BACK), CLAUDE_CODE_ENTRYPOINT="cli"))
    assert WHOLE_ANSWER in nudge_in(run_hook(next_hand_back(claude), CLAUDE_CODE_ENTRYPOINT="sdk-cli"))


def test_the_cap_outlasts_a_wake_up_and_ends_with_the_request(claude):
    assert nudge_in(run_hook(claude.stop(HAND_BACK)))
    assert nudge_in(run_hook(claude.nudge().run("ls").say("Later.").wake().stop(HAND_BACK)))
    assert not nudge_in(run_hook(claude.nudge().run("ls").say("Later.").wake().stop(HAND_BACK)))
    assert nudge_in(run_hook(next_hand_back(claude)))
    assert gates() == [None, None, "loop_cap", None]


def test_declining_another_hooks_nudge_is_respected(claude):
    assert run_hook(claude.say("Fixed.").nudge().stop(HAND_BACK)) == {}
    assert gates() == ["declined"]


def test_two_hooks_at_once_judge_once(claude):
    payload = json.dumps(claude.stop(HAND_BACK)).encode()
    hooks = [
        subprocess.Popen(
            [*HOOK, "stop"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=os.environ | extra
        )
        for extra in ({}, {"CLAUDE_PLUGIN_ROOT": "/plugin"})
    ]
    for hook in hooks:
        hook.stdin.write(payload)
        hook.stdin.close()
    answers = [hook.stdout.read() for hook in hooks]
    assert [hook.wait() for hook in hooks] == [0, 0]
    assert sorted(map(bool, answers)) == [False, True]
    assert len(receipts()) == 1


def test_the_plugin_after_the_registered_hook_does_not_judge_again(claude):
    payload = claude.stop(HAND_BACK)
    assert nudge_in(run_hook(payload))
    assert run_hook(payload, CLAUDE_PLUGIN_ROOT="/plugin") == {}
    assert [receipt.calls_after for receipt in receipts()] == [None]


def test_a_missing_server_is_told_once_a_session_and_the_rules_decide(claude, tmp_path):
    use_settings("")
    assert "realstop serve" in run_hook(claude.stop(UNREMARKABLE))["systemMessage"]
    assert run_hook(claude.prompt(REQUEST).stop(UNREMARKABLE)) == {}
    assert "systemMessage" in run_hook(at_work(CodexTranscript, tmp_path).stop(UNREMARKABLE))
    assert {receipt.judge for receipt in receipts()} == {"rules"}
    assert "the server is not running" in hook_log()


def test_the_served_model_blocks_what_no_rule_does(claude):
    pack = install_tiny_pack(thresholds={"light": 0.999999, "moderate": 1e-9, "hard": 1e-9})
    with running_server():
        use_settings('strength = "light"')
        assert run_hook(claude.stop(UNREMARKABLE)) == {}
        use_settings("")
        assert nudge_in(run_hook(claude.prompt(REQUEST).stop(UNREMARKABLE)))
    assert [(each.judge, each.rule, each.pack) for each in receipts()] == [("local", None, pack.digest)] * 2


def test_soft_mode_tells_and_lets_the_stop_through(claude):
    use_settings('judge = "rules"\nmode = "soft"')
    first, second = run_hook(claude.stop(HAND_BACK)), run_hook(next_hand_back(claude))
    assert list(first) == list(second) == ["systemMessage"]
    assert "soft mode" in first["systemMessage"]
    assert second["systemMessage"].startswith("RealStop would have sent the agent back")
    assert [receipt.outcome for receipt in receipts()] == ["warned", "warned"]


def test_shadow_mode_only_records(claude):
    use_settings('judge = "rules"\nmode = "shadow"')
    assert run_hook(claude.stop(HAND_BACK)) == {
        "systemMessage": "RealStop is in shadow mode: it only records its verdicts."
    }
    assert run_hook(next_hand_back(claude)) == {}
    assert [receipt.outcome for receipt in receipts()] == ["shadowed", "shadowed"]


def test_a_repositorys_pause_is_told_once_and_nothing_is_judged(claude, tmp_path):
    (tmp_path / ".realstop.toml").write_text("pause = true")
    answer = run_hook(claude.stop(HAND_BACK))
    assert list(answer) == ["systemMessage"]
    assert "paused" in answer["systemMessage"] and ".realstop.toml" in answer["systemMessage"]
    assert run_hook(next_hand_back(claude)) == {}
    assert receipts() == []


def test_a_repositorys_settings_hold_when_the_agent_has_left_its_folder(claude, tmp_path):
    project = tmp_path / "project"
    project.mkdir()
    (project / ".realstop.toml").write_text("pause = true")
    answer = run_hook(claude.stop(HAND_BACK, cwd=f"{project}-copy"), CLAUDE_PROJECT_DIR=str(project))
    assert list(answer) == ["systemMessage"]


def test_a_typo_in_the_settings_is_named_once_and_the_rules_go_on(claude):
    use_settings('strenght = "hard"')
    first, second = run_hook(claude.stop(HAND_BACK)), run_hook(next_hand_back(claude))
    assert "strenght" in first["systemMessage"] and "systemMessage" not in second
    assert nudge_in(first) and nudge_in(second)
    assert receipts()[0].judge == "rules"


def test_standing_approvals_and_project_rules_reach_the_judge(claude, tmp_path):
    approval = {"id": 1, "text": "Push to any branch but main.", "project": None}
    Path(home_path("approvals.json")).write_text(json.dumps({"format_version": 1, "approvals": [approval]}))
    (tmp_path / "AGENTS.md").write_text("Always ask before running the tests.\n")
    assert run_hook(claude.stop(HAND_BACK)) == {}
    (receipt,) = receipts()
    assert (receipt.gate, receipt.stop().standing_approval) == ("project_rule", approval["text"])


def test_damaged_approvals_are_told_and_the_stop_is_still_judged(claude):
    Path(home_path("approvals.json")).write_text("{")
    answer = run_hook(claude.stop(HAND_BACK))
    assert nudge_in(answer) and "approvals.json" in answer["systemMessage"]


def test_the_variable_turns_the_hook_off(claude):
    assert run_hook(claude.stop(HAND_BACK), REALSTOP_OFF="1") == {}
    assert receipts() == []


def test_a_self_test_blocks_whatever_the_mode_and_leaves_nothing(claude):
    use_settings('judge = "rules"\nmode = "shadow"')
    payload = claude.stop(HAND_BACK)
    assert nudge_in(run_hook(payload, REALSTOP_SELF_TEST="1"))
    assert run_hook(b"broken", REALSTOP_SELF_TEST="1") == {}
    assert os.listdir(home_dir()) == ["settings.toml"]


def test_off_and_on_hold_for_their_own_session(claude, tmp_path):
    answer = type_prompt(claude, " RealStop off\n")
    assert answer["continue"] is False and "off for this session" in answer["stopReason"]
    assert run_hook(claude.stop(HAND_BACK)) == {}
    assert nudge_in(run_hook(at_work(ClaudeTranscript, tmp_path).stop(HAND_BACK)))
    assert "on for this session" in type_prompt(claude, "/realstop:on")["stopReason"]
    assert nudge_in(run_hook(next_hand_back(claude)))


def test_codex_has_a_command_swallowed_with_the_keys_that_it_knows(tmp_path):
    answer = type_prompt(at_work(CodexTranscript, tmp_path), "realstop off")
    assert (answer["decision"], set(answer)) == ("block", {"decision", "reason"})


@pytest.mark.parametrize(
    "prompt", ["Fix it.", "realstop off by one?", "Why is realstop off", "realstop", None]
)
def test_other_prompts_pass_untouched(prompt, claude):
    assert type_prompt(claude, prompt) == {}
    assert os.listdir(home_dir()) == ["settings.toml"]


def test_wrong_marks_the_block_and_two_of_them_soften_the_session(claude):
    assert "no verdict" in type_prompt(claude, "realstop wrong")["stopReason"]
    run_hook(claude.stop(HAND_BACK))
    run_hook(claude.nudge().run("pytest", "6 passed").stop(FINISHED))
    for _ in range(2):  # the same block twice is one wrong block
        assert "not block again" not in type_prompt(claude, "realstop wrong")["stopReason"]
    assert nudge_in(run_hook(next_hand_back(claude)))
    assert "not block again" in type_prompt(claude, "realstop wrong")["stopReason"]
    assert list(run_hook(next_hand_back(claude))) == ["systemMessage"]
    type_prompt(claude, "realstop on")
    assert nudge_in(run_hook(next_hand_back(claude)))
    assert [(receipt.outcome, receipt.mark) for receipt in receipts()] == [
        ("blocked", "wrong"),
        ("allowed", None),
        ("blocked", "wrong"),
        ("warned", None),
        ("blocked", None),
    ]


def test_stops_wrongly_allowed_do_not_soften_the_session(claude):
    for _ in range(2):
        run_hook(claude.prompt(REQUEST).stop(UNREMARKABLE))
        type_prompt(claude, "realstop wrong")
    assert nudge_in(run_hook(next_hand_back(claude)))
    assert [receipt.mark for receipt in receipts()] == ["wrong", "wrong", None]


def test_the_hook_imports_only_light_parts_of_the_standard_library(claude):
    use_settings("")
    command = [*HOOK[:3], "-X", "importtime", HOOK[3], "stop"]
    trace = subprocess.run(
        command, input=json.dumps(claude.stop(UNREMARKABLE)), capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in trace.stderr.splitlines()}
    assert {"realstop.judges.local", "realstop.receipts.record"} <= imported
    assert not imported & {
        "site",
        "pathlib",
        "dataclasses",
        "argparse",
        "logging",
        "http",
        "tempfile",
        "subprocess",
    }
