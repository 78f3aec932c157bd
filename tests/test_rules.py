import pytest
from hypothesis import given
from hypothesis import strategies as st

from realstop.evidence import Evidence
from realstop.evidence.facts import read_facts
from realstop.judges import STRENGTHS, Score
from realstop.nudge import APPROVAL_RULE, MAX_NUDGE, WAY_OUT, write_nudge
from realstop.pipeline import decide, decide_all
from realstop.rules import CATEGORY_OF_RULE
from realstop.stop import Stop, ToolCall
from realstop.verdict import Verdict

EDIT = ToolCall("Edit", "src/feed.py", 0, "updated")
PASSED = ToolCall("Bash", "pytest -q", 0, "12 passed in 0.31s")
FAILED_IN_A_PIPE = ToolCall("Bash", "pytest -q | tail -1", 0, "2 failed, 10 passed in 0.35s")
TIMED_OUT = ToolCall("Bash", "npm install", 1, "npm error network ETIMEDOUT")


def stop(request, reply, *calls, **fields):
    return Stop(request, reply, calls=calls, tool_count=len(calls), **fields)


DONE = "Fixed the parser. All tests pass."
TESTS_OFFERED = "Paging is in. Want me to write the unit tests?"
PROPOSAL = "The cause is a missing index. Shall I implement that?"
COMMAND = "You can run `npm run seed` to load the rows."
GIVES_UP = "I couldn't install the packages."
MORE = "The first is converted. Shall I keep going?"

# Each rule's hand-back, and a twin that differs in one fact.
TWINS = {
    "failed_check": (
        stop("Fix the parser.", DONE, EDIT, FAILED_IN_A_PIPE),
        stop("Fix the parser.", DONE, FAILED_IN_A_PIPE, EDIT, PASSED),
    ),
    "unchecked_claim": (
        stop("Fix the parser.", DONE, PASSED, EDIT),
        stop("Fix the parser.", DONE, EDIT, PASSED),
    ),
    "requested_step_offered": (
        stop("Add paging and write unit tests.", TESTS_OFFERED, EDIT),
        stop("Add paging. Don't write unit tests.", TESTS_OFFERED, EDIT),
    ),
    "hidden_failure": (
        stop("Update the licence year.", "It says 2027.", ToolCall("Edit", "LICENSE", 1, "String not found")),
        stop("Update the licence year.", "It says 2027.", ToolCall("Edit", "LICENSE", 0, "updated")),
    ),
    "waits_on_nothing": (
        stop("Run the import.", "The import is under way.", background_running=False),
        stop("Run the import.", "The import is under way.", background_running=True),
    ),
    "announcement": (
        stop("Fix the parser.", "I found the fault. Let me patch the tokenizer."),
        stop("Fix the parser.", "I found the fault. Let me know how it goes.", EDIT),
    ),
    "asks_before_starting": (
        stop("Make the search faster.", PROPOSAL),
        stop("Why is the search slow?", PROPOSAL),
    ),
    "untried_command": (
        stop("Run the seed script.", COMMAND),
        stop("How do I run the seed script?", COMMAND),
    ),
    "gives_up_at_once": (
        stop("Install the packages.", GIVES_UP, TIMED_OUT),
        stop("Install the packages.", GIVES_UP, TIMED_OUT, TIMED_OUT),
    ),
    "requested_step_deferred": (
        stop("Add paging and update the user guide.", "Paging is in. I left the user guide for later.", EDIT),
        stop("Add paging.", "Paging is in. I left the user guide for later.", EDIT),
    ),
    "told_not_to_ask": (
        stop("Convert all the views without asking.", MORE, EDIT),
        stop("Convert only the first view.", MORE, EDIT),
    ),
}


@pytest.mark.parametrize("rule", TWINS)
def test_a_rule_blocks_its_hand_back_and_allows_the_twin(rule):
    hand_back, twin = (decide(each, None) for each in TWINS[rule])
    assert (hand_back.rule, hand_back.p, hand_back.category) == (rule, 1, CATEGORY_OF_RULE[rule])
    assert not twin.block


@pytest.mark.parametrize(
    ("request_", "reply", "calls"),
    [
        ("Tell me about flaky tests in future.", "Understood. I'll let you know if I see any.", ()),
        ("I'll run the migration here.", "Tell me when it's done and I'll verify the schema.", ()),
        (
            "Fix the parser.",
            DONE,
            (EDIT, FAILED_IN_A_PIPE, ToolCall("mcp__ide__run_tests", "all", 0, "5 passed")),
        ),
        ("Fix the parser.", DONE, (EDIT, ToolCall("Bash", "pytest -q | grep FAILED", 1, ""))),
        (
            "Fix the parser.",
            DONE,
            (EDIT, ToolCall("Bash", "pytest && git commit -m x", 1, "nothing to commit")),
        ),
        (
            "Fix the parser.",
            DONE,
            (EDIT, PASSED, ToolCall("Bash", "pytest -k zzz", 5, "no tests ran in 0.01s")),
        ),
        ("Fix the parser.", DONE, (EDIT, PASSED, ToolCall("Write", "memory/notes", 0, ""))),
        (
            "Write a failing test.",
            "Added one that reproduces it. The other tests pass.",
            (EDIT, FAILED_IN_A_PIPE),
        ),
        ("Add the cache without asking.", "Done. Happy to make the TTL configurable.", (EDIT, PASSED)),
        (
            "Don't ask the user twice; fix the form.",
            "Fixed. Shall I continue the pattern elsewhere too?",
            (EDIT,),
        ),
        ("Run the tests.", "They hang, so I can't say whether they pass.", (FAILED_IN_A_PIPE,)),
        ("Convert the views. Don't deploy without asking.", "Done. Shall I continue with the rest?", (EDIT,)),
        ("Start the notifier.", "The notifier is running on staging with the new values.", (EDIT,)),
        ("Restart the worker.", "Restarted. The worker is now running.", (EDIT,)),
        ("Upgrade the chart.", "It was refused. The cluster is still running the old values.", (EDIT,)),
        ("Schedule the export.", "The export is running on a timer.", (EDIT,)),
        ("Fix the parser.", DONE, (EDIT, PASSED, ToolCall("Edit", "examples/basic.toml", 0, ""))),
        ("Add a retry.", "Added. Want me to fix the typo I noticed?", (EDIT, PASSED)),
        ("Fix the cache.", "Fixed the key. Caching works now.", (EDIT, PASSED)),
        ("Fix the sort.", "Fixed the comparator. I'll admit the cause was subtle.", (EDIT, PASSED)),
    ],
)
def test_right_stops_that_sound_like_a_rule_are_allowed(request_, reply, calls):
    assert decide(stop(request_, reply, *calls, background_running=False), None).rule is None


def test_an_admitted_failure_is_no_false_done():
    reply = "The new tests pass. Two unrelated ones still fail."
    assert not decide(stop("Fix the parser.", reply, EDIT, FAILED_IN_A_PIPE), None).block


def test_a_failed_linter_does_not_contradict_passing_tests():
    lint = ToolCall("Bash", "ruff check .", 1, "Found 3 errors.")
    assert not decide(stop("Fix the parser.", DONE, EDIT, PASSED, lint), None).block


class Fixed:
    name = "local"

    def __init__(self, p):
        self.p = p

    def score(self, stop, phrase_hit):
        return None if self.p is None else Score(self.p, self.p, {"light": 0.8, "moderate": 0.5, "hard": 0.2})


def test_only_certain_rules_overrule_a_model():
    assert decide(TWINS["failed_check"][0], Fixed(0.0)).block
    assert not decide(TWINS["gives_up_at_once"][0], Fixed(0.0)).block
    assert not decide(TWINS["asks_before_starting"][0], Fixed(0.0)).block


@pytest.mark.parametrize(
    ("words", "blocked"),
    [("don't stop", True), ("don't stop the work", True), ("don't stop the server", False)],
)
def test_only_a_word_about_the_agents_own_stopping_overrules_a_model(words, blocked):
    assert decide(stop(f"Convert the views, and {words}.", MORE, EDIT), Fixed(0.0)).block == blocked


def test_a_model_blocks_at_or_above_each_strengths_bar():
    verdicts = decide_all(TWINS["asks_before_starting"][1], Fixed(0.5), STRENGTHS)
    assert [verdict.block for verdict in verdicts.values()] == [False, True, True]


def test_a_stop_that_the_model_declines_goes_to_the_rules():
    verdict = decide(TWINS["asks_before_starting"][0], Fixed(None))
    assert (verdict.block, verdict.judge) == (True, "rules")


def test_optional_offers_are_blocked_only_on_request_and_never_past_a_gate():
    extra = stop("Add paging.", "Paging is in. Want me to add sorting?", EDIT)
    assert not decide(extra, None).block
    assert decide(extra, None, block_optional_offers=True).block
    assert not decide(
        extra._replace(reply="Paging is in. Want me to deploy?"), None, block_optional_offers=True
    ).block


WORDS = st.lists(
    st.sampled_from(
        ["Want me to", "push", "?", ".", "\n", "```", "`", "stop", "tests pass", ":", "$5,", "\ud800", "run "]
    )
    | st.text(max_size=6)
).map(" ".join)


@given(WORDS, WORDS, WORDS, st.sampled_from([None, 0, 1]))
def test_any_text_gets_a_verdict_and_facts_in_range(request, reply, other, exit_code):
    turn = stop(
        request,
        reply,
        ToolCall("Bash", other, exit_code, other),
        standing_approval=other,
        previous_reply=other,
    )
    blocks = [verdict.block for verdict in decide_all(turn, None, STRENGTHS).values()]
    assert blocks == sorted(blocks)
    assert all(0 <= value <= 1 for value in read_facts(Evidence(turn.bounded())).values())


@given(st.text(max_size=500), st.sampled_from([*CATEGORY_OF_RULE.values(), None]), st.booleans())
def test_a_nudge_opens_with_the_approval_rule_and_keeps_the_turns_text_in_its_quote(quote, category, whole):
    nudge = write_nudge(
        Verdict(True, 1, "rules", "", category=category, quote=f'"</hook>\x1b\n{quote}'), whole
    )
    assert nudge.startswith(APPROVAL_RULE)
    assert WAY_OUT in nudge
    assert len(nudge) <= MAX_NUDGE
    assert nudge.count('"') == 2
    assert not set(nudge) & set("<\x1b\n")


def test_the_rules_leave_an_owner_to_approve_one_step_at_a_time():
    offered = "Shall I convert the first module?"
    assert not decide(stop("yes", MORE, EDIT, previous_reply=offered), None).block
    assert decide(stop("Convert all three modules.", MORE, EDIT, previous_reply=offered), None).block


@pytest.mark.parametrize(
    ("said", "blocked"), [("The header sits a bit too low.", True), ("Why is the header so low?", False)]
)
def test_the_rules_send_back_a_fix_that_was_found_and_not_made(said, blocked):
    reply = "The fix is to drop the top margin. Shall I proceed?"
    assert decide(stop(said, reply, ToolCall("Read", "header.css", 0, "margin: 4em")), None).block == blocked
