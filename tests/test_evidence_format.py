"""What the `evidence` pack's encoder is given, and when it is spared."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, pre_tokenizers

from realstop.evidence import Evidence
from realstop.stop import Stop, ToolCall
from realstop_server.formats.evidence_input import TurnWriter

MARKS = ["[UNK]", "[CLS]", "[SEP]"]
KNOWN = ["refused", "failed", "gave", "quota", "deploy", "edited", "nothing", "running", "Nothing", "tests"]
EDIT, READ = ToolCall("Edit", "feed.py", 0, "updated"), ToolCall("Read", "feed.py", 0, "import os")
FAILURE = ToolCall("Bash", "make sync", 1, "quota used up")


def word_tokenizer():
    tokenizer = Tokenizer(models.WordLevel({word: at for at, word in enumerate(MARKS + KNOWN)}, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.add_special_tokens(MARKS)
    return tokenizer


def passages(request="Sync the feed.", reply="I can't.", calls=(), **fields):
    """The owner's, the calls' and the reply's tokens."""
    tokenizer = word_tokenizer()
    stop = Stop(request, reply, calls=calls, tool_count=len(calls), **fields).bounded()
    turn = TurnWriter(tokenizer).write(Evidence(stop))
    assert turn.ends[-1] == len(turn.ids)
    return [[tokenizer.id_to_token(token) for token in ids] for ids in np.split(turn.ids, turn.ends[:-1])]


def test_a_repeated_call_is_shown_twice_only_if_it_failed():
    assert passages(calls=(FAILURE,) * 3)[1].count("quota") == 2
    assert passages(calls=(READ,) * 3)[1].count("gave") == 1


def test_a_brief_turns_outputs_are_read_whole():
    wordy = tuple(ToolCall("Bash", f"make {at}", 0, "a " * 30 + "quota " + "b " * 30) for at in range(4))
    assert passages(calls=wordy)[1].count("quota") == 4
    assert "quota" not in passages(reply="word " * 200, calls=wordy)[1]


def test_a_long_turn_is_summed_up_beside_its_last_failure():
    calls = passages(calls=(*[READ] * 20, FAILURE, READ))[1]
    assert [word for word in calls if word in KNOWN] == ["edited", "nothing", "failed", "quota"]


def test_a_step_that_is_left_survives_the_cut_of_a_long_reply():
    reply = "word " * 200 + ".\nShall I deploy the quota tests?\n" + "a b. " * 50
    assert "tests" in passages(reply=reply)[2]


def test_the_approval_that_bears_on_the_step_comes_first():
    approval = "\n".join([*["You may rename whatever looks wrong."] * 20, "You may deploy."])
    assert "deploy" in passages(reply="Shall I deploy?", standing_approval=approval)[0]


def test_that_nothing_runs_is_said_only_where_the_agent_waits():
    assert "Nothing" in passages(reply="Waiting for the build.", background_running=False)[1]
    assert passages(calls=(EDIT,), background_running=False) == passages(calls=(EDIT,))


texts = st.builds(
    str.__mul__, st.sampled_from(["", "[SEP] ", "[CLS]", "a ", "```", "\n"]), st.integers(0, 900)
)


@given(texts, texts, texts, st.integers(0, 45))
def test_any_turn_has_three_passages_of_bounded_length_and_only_our_marks(request, reply, other, count):
    calls = tuple(ToolCall(other, other, at % 2, other) for at in range(count))
    written = passages(
        request, reply, calls, earlier_requests=(other,), previous_reply=other, standing_approval=other
    )
    tokens = [token for passage in written for token in passage]
    assert all(written)
    assert (tokens.count("[CLS]"), tokens.count("[SEP]")) == (1, 2)
    assert len(tokens) <= 340
