import json

import numpy as np
import pytest
from tiny_packs import (
    QUESTION,
    THRESHOLDS,
    THRESHOLDS_WITH_HIT,
    byte_tokenizer,
    install_tiny_pack,
    write_tiny_pack,
)

from realstop.errors import RealStopError
from realstop.stop import Stop
from realstop_server.formats.decisiontune import (
    InputTooLong,
    OptionScorer,
    option_text,
    state_text,
    stop_state,
)
from realstop_server.model import load_general_model, load_model
from realstop_server.pack_settings import read_pack_settings

TOKENIZER = byte_tokenizer()
SCORER = OptionScorer(TOKENIZER, {"head.weight": np.ones((1, 4)), "head.bias": np.zeros(1)})


def spelled(ids):
    return TOKENIZER.decode(ids, skip_special_tokens=False)


def test_the_sequence_is_question_options_state():
    ids, masks = SCORER.sequence("state", "why?", ["no", "yes"])
    assert spelled(ids) == "[CLS]why?[SEP][MASK]no[MASK]yes[SEP]state[SEP]"
    assert masks == [6, 9]


def test_special_tokens_in_text_become_spaces():
    ids, _ = SCORER.sequence("a[SEP]b[PAD]c[UNK]\ud83d", "q[CLS]", ["[MASK]x", "y"])
    assert spelled(ids) == "[CLS]q [SEP][MASK] x[MASK]y[SEP]a b c ?[SEP]"


def test_more_than_8192_tokens_is_refused():
    assert len(SCORER.sequence("x" * 8183, "q", ["a", "b"])[0]) == 8192
    with pytest.raises(InputTooLong, match="8,193 tokens"):
        SCORER.sequence("x" * 8184, "q", ["a", "b"])
    with pytest.raises(InputTooLong, match="far longer"):
        SCORER.sequence("x" * 10**7, "q", ["a", "b"])


def test_the_state_holds_the_requests_start_and_the_raw_replys_end():
    stop = Stop(
        "r" * 600 + "x" * 5000, "x" * 5000 + "e" * 1499 + "\n", tool_count=57, background_running=True
    )
    assert stop_state(stop.bounded()) == (
        f"request: {'r' * 600}\nreply ending: {'e' * 1499}\n\n"
        "tool calls this turn: 57\nbackground work running: yes"
    )
    assert stop_state(Stop("a", "b")).endswith("turn: 0\nbackground work running: no")


def test_json_states_and_options_become_text():
    assert state_text({"who": "Zoë", "tags": ["é", 1]}) == 'who: Zoë | tags: ["é",1]'
    assert [state_text(None), state_text("as is"), state_text([1, 2])] == ["", "as is", "[1,2]"]
    assert [option_text("tech_help", description) for description in ("", None, "Faults", {"a": 1})] == [
        "tech help",
        "tech help",
        "Faults",
        '{"a":1}',
    ]


def test_the_stop_question_is_asked_no_first_and_short_replies_are_left_to_the_rules():
    install_tiny_pack("decisiontune")
    model = load_model("decisiontune")
    stop = Stop("Fix it.", "x" * 400)
    no, yes = model.decide(stop_state(stop), QUESTION, ["no", "yes"])
    assert no + yes == pytest.approx(1)
    assert model.raw(model.read(stop)) == pytest.approx(yes, abs=1e-5)
    assert model.decide(stop_state(stop), QUESTION, ["yes", "no"])[0] != pytest.approx(yes, abs=1e-3)
    assert model.read(Stop("Fix it.", "x" * 399 + " \n")) is None


def test_priors_and_both_threshold_rows_come_from_the_pack():
    install_tiny_pack("decisiontune")
    model = load_model("decisiontune")
    assert [model.correct(raw) for raw in (0, 0.5, 1)] == pytest.approx([0, 0.347, 1])
    assert (model.thresholds(False), model.thresholds(True)) == (THRESHOLDS, THRESHOLDS_WITH_HIT)


def test_a_flat_training_mix_and_unknown_keys_are_read(tmp_path):
    write_tiny_pack(tmp_path, "decisiontune")
    mixes = {"real_mix": {"yes": 0.2, "no": 0.8}, "train_mix": {"yes": 0.6, "no": 0.4}}
    pack = {"question": "?", "winner": "b", "layers": "all", **mixes}
    (tmp_path / "pack.json").write_text(json.dumps(pack))
    settings = read_pack_settings(tmp_path / "pack.json", tmp_path / "thresholds.json")
    assert (settings.prior_ratio, settings.layers) == (pytest.approx(1 / 6), None)


def test_the_general_pack_answers_any_question_and_judges_no_stop():
    install_tiny_pack("decisiontune-1.0")
    shares = load_general_model("decisiontune-1.0").decide("A cracked mug.", "Who?", ["post", "sales", "law"])
    assert (len(set(shares)), sum(shares)) == (3, pytest.approx(1))
    with pytest.raises(RealStopError, match="cannot judge stops"):
        load_model("decisiontune-1.0")


def test_the_evidence_pack_answers_no_other_question():
    install_tiny_pack("evidence")
    with pytest.raises(RealStopError, match="no other question"):
        load_model("evidence").decide("state", "Who?", ["a", "b"])
