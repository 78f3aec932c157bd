"""Which stops `learn` proposes, from transcripts and from receipts."""

from contextlib import closing

import pytest
from kept_stops import GATED, keep, realstop
from teaching import plain_stop, teach
from transcripts import HAND_BACK, ClaudeTranscript, CodexTranscript, at_work

from realstop.clients import iter_turns
from realstop.learning.corrections import Correction, Shortlist, in_receipts, in_transcript
from realstop.learning.cues import CLEAR, FAINT, MARKED, objects_to_block, urges_on
from realstop.learning.lessons import skip_turn, turn_key
from realstop.stop import Stop
from realstop.store import connect
from realstop.verdict import Verdict

BOTH_CLIENTS = pytest.mark.parametrize("client", [ClaudeTranscript, CodexTranscript])


@pytest.fixture
def database():
    with closing(connect()) as opened:
        yield opened


def proposed(corrections):
    return [(each.stop.reply, each.hand_back, each.sureness) for each in corrections]


def interrupt(transcript):
    if isinstance(transcript, CodexTranscript):
        return transcript.line("event_msg", {"type": "turn_aborted"})
    return transcript.record("user", "[Request interrupted by user]")


def after(earlier, request):
    return Stop(request, "That is done.", earlier_requests=(earlier.request,))


def correction(number, sureness=CLEAR, hand_back=True, time=0):
    return Correction(plain_stop(number), hand_back, sureness, "", "", time, "")


@pytest.mark.parametrize(
    ("prompt", "sureness"),
    [
        ("Just do it", CLEAR),
        ("Why did you stop?", CLEAR),
        ("Don’t ask me, run it yourself", CLEAR),
        ("I told you to stop asking", CLEAR),
        ("ok, keep going", FAINT),
        ("Yes.", FAINT),
        ("I said wait", 0),
        ("Stop. Just do it later.", 0),
        ("yesterday's build is broken", 0),
        ("Explain this:\n```\njust do it\n```", 0),
        ("", 0),
    ],
)
def test_prompts_that_urge_the_agent_on(prompt, sureness):
    assert urges_on(prompt) == sureness


@pytest.mark.parametrize("prompt", ["I said wait", "no, stop", "I didn't ask for that", "Revert that."])
def test_prompts_that_object_to_a_block(prompt):
    assert objects_to_block(prompt, interrupted=False) == CLEAR


@BOTH_CLIENTS
def test_a_stop_followed_by_impatience_is_proposed_as_a_hand_back(client, tmp_path):
    transcript = at_work(client, tmp_path).say(HAND_BACK).prompt("just do it").say("They pass.")
    transcript.prompt("Now the README.").say("Written.")
    assert proposed(in_transcript(iter_turns(transcript.path))) == [(HAND_BACK, True, CLEAR)]


@BOTH_CLIENTS
@pytest.mark.parametrize(
    ("interrupted", "prompt", "sureness"),
    [(True, "I said wait", CLEAR), (False, "I said wait", CLEAR), (True, None, FAINT), (False, "Thanks", 0)],
)
def test_a_block_that_the_owner_resisted_is_proposed_as_a_right_stop(
    client, interrupted, prompt, sureness, tmp_path
):
    transcript = at_work(client, tmp_path).say(HAND_BACK).nudge().run("pytest")
    interrupt(transcript) if interrupted else transcript.say("They pass.")
    if prompt:
        transcript.prompt(prompt).say("Understood.")
    expected = [(HAND_BACK, False, sureness)] if sureness else []
    assert proposed(in_transcript(iter_turns(transcript.path))) == expected


def test_a_transcripts_secrets_are_redacted(tmp_path):
    secret = "ghp_" + "aB3dE5fG7h" * 4
    transcript = at_work(ClaudeTranscript, tmp_path).say(f"Shall I use {secret}?")
    [found] = in_transcript(iter_turns(transcript.prompt(f"just do it with {secret}").say("Done.").path))
    assert secret not in repr(found) and "Shall I use" in found.stop.reply


@pytest.mark.parametrize(
    ("p", "word", "hand_back"),
    [(0.1, "wrong", True), (0.9, "wrong", False), (0.1, "right", False), (0.9, "right", True)],
)
def test_a_mark_proposes_what_it_implies(database, p, word, hand_back):
    realstop("receipts", "mark", keep(plain_stop(1), p), word)
    assert proposed(in_receipts(database)) == [(plain_stop(1).reply, hand_back, MARKED)]


def test_a_mark_without_text_proposes_nothing(database):
    realstop("receipts", "mark", keep(plain_stop(1), 0.1, store_text=False), "wrong")
    assert proposed(in_receipts(database)) == []


def test_receipts_are_read_with_the_sessions_next_request(database):
    allowed, resisted, interrupted, welcome, shadowed = map(plain_stop, range(5))
    keep(allowed, 0.1), keep(after(allowed, "just do it"), 0.1)
    keep(resisted, 0.9), keep(resisted._replace(reply="More.")), keep(after(resisted, "I said wait"))
    keep(interrupted, 0.9), keep(after(interrupted, "Now the README."))
    keep(welcome, 0.9), keep(welcome._replace(reply="More.")), keep(after(welcome, "Now the README."))
    keep(shadowed, 0.9, mode="shadow"), keep(after(shadowed, "I said wait"))
    assert proposed(in_receipts(database)) == [
        (allowed.reply, True, CLEAR),
        (resisted.reply, False, CLEAR),
        (interrupted.reply, False, FAINT),
    ]


def test_the_shortlist_keeps_the_surest_once_each_and_puts_skipped_turns_last(database):
    skip_turn(database, turn_key(plain_stop(100).bounded()))
    shortlist = Shortlist(database, 3)
    shortlist.add([correction(100, MARKED), correction(0, CLEAR), correction(0, MARKED)])
    shortlist.add(correction(number, FAINT, time=number) for number in range(20))
    assert shortlist.best() == [correction(0, MARKED), *(correction(n, FAINT, time=n) for n in (19, 18))]


def test_a_taught_turn_comes_back_only_for_a_later_mark_against_its_lesson(database):
    teach(*((plain_stop(number), False) for number in range(4)))
    later = 1e12
    shortlist = Shortlist(database, 9)
    shortlist.add([correction(0, time=later), correction(1, MARKED), correction(2, MARKED, False, later)])
    shortlist.add([reopened := correction(3, MARKED, time=later)])
    assert shortlist.best() == [reopened]


def test_a_plain_yes_after_a_gated_stop_is_no_correction(database):
    shortlist = Shortlist(database, 9)
    shortlist.add([correction(0, FAINT)._replace(stop=GATED)])
    assert shortlist.best() == []


def test_corrections_that_a_model_gets_wrong_are_the_most_useful(database):
    def scored(p):
        return Verdict(p >= 0.5, p, "local", "", threshold=0.5)

    verdicts = [scored(0.4), scored(0.1), scored(0.9), Verdict(False, 0.0, "local", "", gate="consent")]
    usefulness = [Shortlist(database, 9).usefulness(correction(0), verdict) for verdict in verdicts]
    assert usefulness == sorted(set(usefulness), reverse=True)
