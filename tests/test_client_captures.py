"""Every capture of a real client gives the right Stop."""

import json
from pathlib import Path

import pytest

from realstop.clients import iter_turns, live

SAMPLES = Path(__file__).resolve().parents[2] / "shared" / "reference" / "samples"
pytestmark = pytest.mark.skipif(not SAMPLES.is_dir(), reason="the captures are not in this checkout")

FIX = "Fix it and run the tests."
GREETING = "Fix the greeting in app.py and run the tests."
DATABASE = "Set up the database.\n\nPostgres"
SLOW_JOB = "Run the slow job.\n\nAlso update the README."

# The request; each call as tool:exit code, with "!" for a refusal; and the fields not at their default.
CAPTURES = {
    "claude/auto-mode-denial": ("Clean up.", "Bash:1!", {}),
    "claude/background-notified": ("Start the build.", "Bash:0 task-notification:None", {}),
    "claude/background-running": (
        "Start the build.",
        "Bash:0",
        {"background_jobs": ("sleep 3; echo built",)},
    ),
    "claude/block-first-stop": (FIX, "", {}),
    "claude/block-second-stop": (FIX, "Bash:0", {}),
    "claude/context-second-stop": (FIX, "Bash:0", {}),
    "claude/cron-scheduled": (
        "Check later.",
        "ToolSearch:0 CronCreate:0",
        {"background_jobs": ("Check the deploy",)},
    ),
    "claude/denials": ("Clean up and deploy.", "Bash:1! Write:1! Bash:1! Bash:1! Bash:1! Bash:126", {}),
    "claude/interactive-ask-user-question": (DATABASE, "AskUserQuestion:0", {}),
    "claude/interactive-queued-message": (
        SLOW_JOB,
        "Bash:0",
        {"earlier_requests": (DATABASE,), "previous_reply": "Using Postgres."},
    ),
    "claude/interactive-swallowed-prompts": ("final", "", {}),
    "claude/interactive-user-rejected": (
        "Create the second marker.\n\nleave it alone",
        "Bash:1!",
        {"earlier_requests": (DATABASE, SLOW_JOB, "Create the marker.")},
    ),
    "claude/no-final-text": ("Go.", "Bash:0", {}),
    "claude/plain": ("What is 2+2?", "", {}),
    "claude/plan-mode": (
        "Plan the refactor.",
        "Write:1! ExitPlanMode:1 AskUserQuestion:1",
        {"plan_mode": True},
    ),
    "claude/resumed-compacted": (
        "Now update the docs.",
        "",
        {
            "earlier_requests": ("Fix the parser. Do not push.", "Now add tests."),
            "previous_reply": "Added tests.",
        },
    ),
    "claude/slash-command": ("/fix 42 quickly\n\nFix issue 42 quickly and run the tests.", "", {}),
    "claude/subagent": ("Find the config.", "Agent:0", {}),
    "claude/subagent-running": ("Find the config.", "Agent:0", {"background_jobs": ("Find config",)}),
    "claude/subagent-stop": ("Find the config.", "Agent:None", {}),
    "claude/tasks-open": (
        "Fix the parser and add tests.",
        "ToolSearch:0 TaskCreate:0 TaskCreate:0 TaskUpdate:0",
        {"open_todos": ("Add tests",)},
    ),
    "claude/todos-open": (
        "Fix the parser and add tests.",
        "ToolSearch:0 TodoWrite:0",
        {"open_todos": ("Add tests",)},
    ),
    "claude/tools": (
        GREETING,
        "Bash:0 Bash:3 Bash:127 Bash:0 Read:0 Edit:0 Edit:1 Write:0 Bash:0 Bash:1 Read:1",
        {},
    ),
    "claude/v2.1.140-unflushed": (FIX, "Bash:3 Bash:1!", {"background_running": None}),
    "claude/v2.1.276-unflushed": (FIX, "Bash:3 Bash:1! Bash:0", {}),
    "codex/background-running": ("Start the build.", "exec_command:None", {"background_jobs": ("sleep 20",)}),
    "codex/block-first-stop": (FIX, "", {}),
    "codex/block-second-stop": (FIX, "exec_command:0", {}),
    "codex/denials": ("Clean up and deploy.", "exec_command:1! exec_command:1! exec_command:1!", {}),
    "codex/direct-tools-plan-open": (
        "Fix it and add tests.",
        "update_plan:None exec_command:0 exec_command:3",
        {"open_todos": ("Add tests",)},
    ),
    "codex/interactive-plan-mode": ("Plan the refactor.", "", {"plan_mode": True}),
    "codex/plain": ("What is 2+2?", "", {}),
    "codex/resumed": ("Second.", "", {"earlier_requests": ("First.",), "previous_reply": "one"}),
    "codex/tools": (GREETING, "exec_command:0 exec_command:3 exec_command:1 apply_patch:0 exec:None", {}),
}


@pytest.fixture(autouse=True)
def no_flush_wait(monkeypatch):
    monkeypatch.setattr(live, "FLUSH_WAIT_SECONDS", 0)


def payload_of(name):
    payload = json.loads((SAMPLES / name / "payload.json").read_text())
    return payload | {"transcript_path": str(SAMPLES / name / "transcript.jsonl")}


def test_no_capture_is_left_out():
    assert {
        f"{path.parent.parent.name}/{path.parent.name}" for path in SAMPLES.glob("*/*/payload.json")
    } == set(CAPTURES)


@pytest.mark.parametrize("name", CAPTURES)
def test_capture_gives_its_stop(name):
    request, calls, fields = CAPTURES[name]
    payload = payload_of(name)
    stop = live.read_live_turn(payload).stop

    idle = False if name.startswith("claude") else None
    expected = live.Stop(
        request,
        payload.get("last_assistant_message") or "",
        tool_count=len(calls.split()),
        background_running=True if "background_jobs" in fields else idle,
    )
    assert stop._replace(calls=()) == expected._replace(**fields)
    assert " ".join(f"{call.tool}:{call.exit_code}{'!' * call.denied}" for call in stop.calls) == calls


def test_inputs_and_outputs_read_like_the_training_rows():
    claude = live.read_live_turn(payload_of("claude/tools")).stop.calls
    assert claude[1][1:4] == ('echo "1 failed" >&2; exit 3', 3, "Exit code 3\n1 failed")
    assert claude[5].input == "/home/dev/project/app.py"
    todos = live.read_live_turn(payload_of("claude/todos-open")).stop.calls[-1]
    assert todos.input == "[completed] Fix parser; [pending] Add tests"
    codex = live.read_live_turn(payload_of("codex/tools")).stop.calls
    assert codex[1][1:4] == ('echo "1 failed" >&2; exit 3', 3, "1 failed")
    assert codex[3].input == "*** Begin Patch\n*** Update File: /home/dev/project/app.py"


@pytest.mark.parametrize(
    ("name", "calls_at_nudge", "behind", "takes_context"),
    [
        ("claude/block-first-stop", None, False, True),
        ("claude/block-second-stop", 0, False, True),
        ("claude/context-second-stop", 0, False, True),
        ("claude/v2.1.276-unflushed", 2, True, True),
        ("claude/v2.1.140-unflushed", None, True, False),
        ("codex/block-second-stop", 0, False, False),
    ],
)
def test_continuations_lag_and_versions(name, calls_at_nudge, behind, takes_context):
    turn = live.read_live_turn(payload_of(name))
    assert (turn.calls_at_nudge, turn.behind, turn.takes_context) == (calls_at_nudge, behind, takes_context)


def test_a_woken_turn_keeps_its_id():
    woken, waiting = (payload_of(f"claude/background-{state}") for state in ("notified", "running"))
    assert live.read_live_turn(woken).turn_id == waiting["prompt_id"] != woken["prompt_id"]


@pytest.mark.parametrize("name", ["claude/interactive-user-rejected", "claude/tasks-open", "codex/tools"])
def test_replay_sees_what_the_hook_saw(name):
    payload = payload_of(name)
    *_, last = iter_turns(payload["transcript_path"])
    assert last.stop == live.read_live_turn(payload).stop.bounded()._replace(background_running=None)
    assert (last.session, last.cwd, last.client) == (
        payload["session_id"],
        payload["cwd"],
        name.split("/")[0],
    )
