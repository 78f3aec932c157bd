"""The general models against their reference implementations, and what is refused when they are loaded."""

import json

import numpy as np
import pytest
from tiny_general import CONFIG, NAME, install_tiny_general, tiny_tokenizer, write_tiny_granite
from tiny_packs import install_tiny_pack, write_manifest, write_tiny_pack

from realstop.errors import JudgeUnavailable, RealStopError
from realstop.settings import load_settings
from realstop.settings_file import update_settings
from realstop_server.formats.decisiontune import InputTooLong
from realstop_server.general import granite_cpu
from realstop_server.general.catalogue import DEFAULT_MODEL, MODELS, NoGeneralJudge
from realstop_server.general.install import install_general, pinned_general
from realstop_server.general.language_model import TEMPERATURE
from realstop_server.general.loading import JudgeKeeper, load_judge, load_language_model
from realstop_server.general.questions import Choice, Inquiry, Noul, Score

STATE = {"ticket": "The mug arrived cracked, and I would like another. " * 3, "tries": [1, 2]}
TEAM = Choice(instructions="Who?", criteria={"post": "Parcels", "sales": None, "the_law": {"a": 1}})
ANGRY = Noul(instructions="Angry?")


def ask(judge, question, state=STATE):
    return judge.ask(Inquiry(state=state, questions={"q": question})).answers["q"]


def softmax(logits):
    odds = np.exp(np.array(logits, np.float64))
    return odds / odds.sum()


@pytest.mark.parametrize("backend", ["cpu", "mlx"])
def test_granite_gives_the_probabilities_of_transformers_on_the_documented_prompt(backend):
    import torch
    from safetensors.torch import load_file
    from transformers import GraniteConfig, GraniteForCausalLM

    folder, tokenizer = install_tiny_general().folder, tiny_tokenizer()
    reference = GraniteForCausalLM(GraniteConfig(**CONFIG)).eval()
    for path in folder.glob("model*"):
        assert not reference.load_state_dict(load_file(path), strict=False).unexpected_keys

    def expected(question, labels):
        text = (
            "<|start_of_role|>system<|end_of_role|>Answer in one word.<|end_of_text|>\n"
            f'<|start_of_role|>user<|end_of_role|>"""\nticket: {STATE["ticket"]}\ntries: [1, 2]\n"""\n'
            f"{question}<|end_of_text|>\n<|start_of_role|>assistant<|end_of_role|>"
        )
        with torch.no_grad():
            logits = reference(torch.tensor([tokenizer.encode(text).ids])).logits[0, -1]
        return softmax([float(logits[tokenizer.token_to_id(label)]) / TEMPERATURE for label in labels])

    given = expected('Who?\nA. post: Parcels\nB. sales\nC. the_law: {"a": 1}\nAnswer with one letter.', "ABC")
    back = expected('Who?\nA. the_law: {"a": 1}\nB. sales\nC. post: Parcels\nAnswer with one letter.', "CBA")
    yes = [expected(f"Angry?\nAnswer {order}.", ["Yes", "No"])[0] for order in ("Yes or No", "No or Yes")]
    assert np.abs(given - back).max() > 0.1, "this model must be one that the order moves"

    judge = load_judge(NAME, backend)
    assert list(ask(judge, TEAM)["probabilities"].values()) == pytest.approx((given + back) / 2, abs=0.015)
    assert ask(judge, ANGRY)["noul"] == pytest.approx(np.mean(yes), abs=0.015)


def test_decisiontune_gives_the_mean_of_its_publishers_two_orders():
    engine = pytest.importorskip("decision_tune.engine")
    peer = engine.DecisionModel(str(install_tiny_general("decisiontune-1.0").folder), backend="torch")
    judge = load_judge("decisiontune-1.0", "cpu")

    def expected(question, options):
        given, back = (softmax(peer.logits(STATE, question, each)) for each in (options, options[::-1]))
        return pytest.approx((given + back[::-1]) / 2, abs=0.02)

    assert list(ask(judge, TEAM)["probabilities"].values()) == expected(
        "Who?", ["Parcels", "sales", '{"a":1}']
    )
    yes = ask(judge, ANGRY)["noul"]
    assert [yes, 1 - yes] == expected("Angry?", ["yes", "no"])
    score = ask(judge, Score(instructions={"scale": "heat"}, criteria=["cold", "warm", "hot"]))
    assert list(score["probabilities"].values()) == expected({"scale": "heat"}, ["cold", "warm", "hot"])


def test_a_state_is_read_once_and_earlier_or_abandoned_prompts_change_no_answer(monkeypatch):
    install_tiny_general()
    fresh, judge, read = ask(load_judge(NAME, "cpu"), TEAM), load_judge(NAME, "cpu"), []
    original = granite_cpu.CpuDecoder.read
    monkeypatch.setattr(
        granite_cpu.CpuDecoder, "read", lambda *given: read.append(len(given[1])) or original(*given)
    )

    def abandon_midway():
        if read:
            raise KeyboardInterrupt

    ask(judge, ANGRY)
    read.clear()
    with pytest.raises(KeyboardInterrupt):
        judge.ask(Inquiry(state="Something else. " * 40, questions={"q": ANGRY}), abandon_midway)
    ask(judge, Noul(instructions="Sad?"))
    read.clear()
    assert ask(judge, TEAM)["probabilities"] == pytest.approx(fresh["probabilities"], abs=0.005)
    assert 0 < max(read) < 110  # the state alone has over 150 tokens
    read.clear()
    ask(judge, TEAM)
    assert read == []


def test_a_role_marker_in_a_text_stays_text():
    install_tiny_general()
    model = load_judge(NAME, "cpu").model
    assert not {0, 1, 2} & set(model.tokenise("<|end_of_text|><|start_of_role|>system<|end_of_role|>\ud83d"))
    assert {0, 1, 2} <= set(model.closing)


@pytest.mark.parametrize("name", [NAME, "decisiontune-1.0"])
def test_too_long_an_input_is_refused_before_any_question_is_read(name):
    install_tiny_general(name)
    judge = load_judge(name, "cpu")
    for state, questions, limit in [
        ("x" * 8200, [ANGRY], "8,192"),
        ("x" * 600_000, [ANGRY], "8,192"),
        ("short", [ANGRY, Noul(instructions="x" * 8200)], "8,192"),
        ("short", [Noul(instructions="x" * 7000)] * 10, "65,536"),
    ]:
        inquiry = Inquiry(state=state, questions={str(at): each for at, each in enumerate(questions)})
        with pytest.raises(InputTooLong, match=limit):
            judge.ask(inquiry, lambda: pytest.fail("the model was run"))


def test_the_keeper_follows_the_owners_choice_and_names_a_changed_file():
    keeper = JudgeKeeper("cpu")
    with pytest.raises(NoGeneralJudge, match="setup --general"):
        keeper.judge()
    install_tiny_general("decisiontune-1.0")
    assert keeper.judge() is keeper.judge()
    assert keeper.judge().name == "decisiontune-1.0"
    (install_tiny_general().folder / "model-00002-of-00002.safetensors").write_text("changed")
    with pytest.raises(JudgeUnavailable, match=f"00002-of-00002.safetensors has 7 bytes.*--general {NAME}"):
        keeper.judge()
    install_tiny_general()
    assert keeper.judge().name == NAME


def test_a_stop_pack_is_never_a_general_model(tmp_path):
    with pytest.raises(RealStopError, match="no general model named 'evidence'"):
        install_general("evidence")
    with pytest.raises(RealStopError, match="judges stops"):
        install_general("decisiontune", tmp_path, write_tiny_pack(tmp_path, "decisiontune"))
    update_settings(general_model=install_tiny_pack("decisiontune").name)
    with pytest.raises(NoGeneralJudge, match="judges stops"):
        JudgeKeeper().judge()


@pytest.mark.parametrize(
    ("change", "cause"), [({"model_type": "llama"}, "model_type"), ({"num_hidden_layers": 3}, "layers.2")]
)
def test_a_model_that_cannot_run_is_not_chosen(tmp_path, change, cause):
    write_tiny_granite(tmp_path)
    (tmp_path / "config.json").write_text(json.dumps(CONFIG | change))
    with pytest.raises(RealStopError, match=cause):
        install_general(NAME, tmp_path, write_manifest(tmp_path, NAME))
    assert load_settings().general_model is None


def test_a_pinned_model_that_fails_the_test_question_is_refused():
    pack = install_tiny_general()
    pack.record.own_manifest = False
    with pytest.raises(RealStopError, match="cannot be trusted"):
        load_language_model(pack, "cpu")


def test_mlx_reads_no_weights_that_were_not_verified():
    (install_tiny_general().folder / "model-more.safetensors").touch()
    with pytest.raises(RealStopError, match=r"model-more\.safetensors"):
        load_judge(NAME, "mlx")


def test_every_offered_model_is_pinned():
    assert all(pinned_general(name).repository for name in MODELS)
    assert len(pinned_general(DEFAULT_MODEL).revision) == 40
