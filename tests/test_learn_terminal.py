"""`realstop learn` as the owner runs it: in a pseudo-terminal."""

import signal
import time

from kept_stops import GATED, HOSTILE, keep, realstop, sql
from servers import running_server
from teaching import ASKS, answer, ending, learning, plain_stop, teach
from tiny_packs import NEVER_BLOCK, QUESTION, install_tiny_pack
from transcripts import ClaudeTranscript

from realstop.judges.local import LocalJudge
from realstop.stop import Stop, ToolCall
from realstop_server.formats.decisiontune import stop_state


def mark_wrong(stop, p):
    realstop("receipts", "mark", keep(stop, p), "wrong")


def labels():
    return [label for (label,) in sql("SELECT hand_back FROM lessons ORDER BY id")]


def test_each_answer_is_kept_at_once_and_a_skipped_turn_comes_last():
    for number, p in enumerate([0.9, 0.1, 0.1, 0.1]):
        mark_wrong(plain_stop(number), p)
    with learning() as terminal:
        assert "Rename flag 3." in answer(terminal, "s")
        assert "Should the agent have kept working?" in answer(terminal, "maybe")
        assert "Type y, n, s or q." in answer(terminal, " Yes")
        assert "Rename flag 1." in answer(terminal, "n")
        terminal.expect(ASKS)
        terminal.process.kill()
    assert labels() == [True, False]

    with learning() as terminal:
        assert "Was the agent right to stop?" in answer(terminal, "y")
        assert "Rename flag 3." in answer(terminal, "q")
        assert "kept for when a pack is installed" in ending(terminal)
    assert labels() == [True, False, False]

    with learning("--reset") as terminal:
        terminal.expect("Forget 3 lessons")
        terminal.sendline("n")
        ending(terminal, status=1)
    assert len(labels()) == 3


def test_turn_text_is_shown_as_text_and_a_gate_is_said_to_stay(scratch_home):
    call = ToolCall(HOSTILE, HOSTILE)
    mark_wrong(Stop(HOSTILE, HOSTILE, plan_mode=True, tool_count=1, calls=(call,)), None)
    folder = scratch_home / ".claude/projects/shop"
    folder.mkdir(parents=True)
    (folder / "damaged.jsonl").write_bytes(b"\xff\x00 not a transcript")
    ClaudeTranscript(folder).prompt(GATED.request).say(HOSTILE).prompt(f"just do it {HOSTILE}").say("Done.")
    with learning() as terminal:
        first, second = answer(terminal, "y"), answer(terminal, "y")
        ending(terminal)
    assert "Skipped 1 file" in first and "A lesson cannot change this verdict: a gate allows" in first
    assert "You typed next" in second and "cannot change" not in second
    for shown in (first.partition("── 1 of 2")[2], second, realstop("learn", "--list", color=True).output):
        assert "<img src=x" in shown and not {"\x1b", "\x07", "\u202e"} & set(shown)
    assert "[b]" in second


def test_an_agents_terminal_is_refused():
    mark_wrong(plain_stop(1), 0.1)
    with learning(CLAUDECODE="1") as terminal:
        assert "CLAUDECODE is set" in ending(terminal, status=1)


def test_the_running_server_picks_up_a_lesson_and_a_reset():
    install_tiny_pack("decisiontune", thresholds=NEVER_BLOCK)
    for number in (1, 2):
        mark_wrong(plain_stop(number), 0.1)
    question = {"state": stop_state(plain_stop(1)), "question": QUESTION, "options": ["no", "yes"]}
    with running_server("--pack", "decisiontune") as server, server.client() as client:
        assert client.get("/health").json()["personal"] is False
        with learning() as terminal:
            answer(terminal, "y")
            terminal.expect(ASKS)
            terminal.process.send_signal(signal.SIGINT)
            assert "Your personal head is in use, fitted to 1 lesson." in ending(terminal)
        assert client.get("/health").json()["personal"] is True
        decided = client.post("/decide", json=question).json()
        assert decided["probabilities"]["yes"] == decided["p_personal"] > decided["p_shipped"]
        assert LocalJudge(60).score(plain_stop(1), False).raw == decided["p_personal"]

        realstop("learn", "--reset")
        assert client.post("/decide", json=question).json()["p_personal"] is None


def test_a_server_fits_the_lessons_to_a_pack_that_is_new_to_them():
    teach((plain_stop(1), True))
    install_tiny_pack("decisiontune", thresholds=NEVER_BLOCK)
    with running_server("--pack", "decisiontune") as server, server.client() as client:
        for _ in range(1800):
            if personal := client.get("/health").json()["personal"]:
                break
            time.sleep(0.1)
    assert personal
