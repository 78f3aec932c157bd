"""The training code on a tiny encoder: it learns, resumes exactly, and serves what it trained."""

import numpy as np
import pytest
import torch
from tiny_packs import KEPT_LAYERS, byte_tokenizer, write_manifest, write_tiny_pack

from model_pack.training import tuning
from model_pack.training.batches import one_pass
from model_pack.training.blend import Blend
from model_pack.training.calibration import Calibration, sigmoid
from model_pack.training.encoder import Encoder
from model_pack.training.examples import PACK, read_jsonl, scene_examples
from model_pack.training.export import export
from model_pack.training.network import to_item
from model_pack.training.pack_ablations import VARIANTS
from model_pack.training.schedule import FULL, Schedule
from model_pack.training.trait_model import fit_traits, labelled_chances
from model_pack.training.word_model import fit_words
from realstop_server.formats.evidence_input import TurnWriter, is_brief
from realstop_server.formats.evidence_traits import TERMS, TRAITS, trait_terms
from realstop_server.model import load_model
from realstop_server.packs import install_pack

WRITER = TurnWriter(byte_tokenizer())


@pytest.fixture(scope="module")
def items():
    examples = list(scene_examples(PACK / "corpus" / "pairs" / "blockers.jsonl"))[:40]
    return [
        to_item(
            example._replace(
                stop=example.stop._replace(reply=example.stop.reply * (1 if at % 4 else 9)),
                source="real",
                group=str(at),
                owner=str(at % 5),
                target=0.1 + 0.8 * example.target,
            ),
            WRITER,
        )
        for at, example in enumerate(examples)
    ]


@pytest.fixture
def new_network(tmp_path, items):
    write_tiny_pack(tmp_path)
    threads = torch.get_num_threads()

    def new():
        torch.manual_seed(0)
        return tuning.Network(Encoder(tmp_path, KEPT_LAYERS, 1).compute_in(torch.float32), items[:4])

    yield new
    torch.set_num_threads(threads)


def test_a_run_that_is_killed_ends_where_a_whole_one_does(tmp_path, items, new_network, monkeypatch):
    whole = new_network()
    before = whole.head.loss(items, whole.vectors(items))
    tuning.tune(whole, items, FULL, tmp_path / "whole.pt", seed=1)
    assert whole.head.loss(items, whole.vectors(items)) < before

    step, steps = tuning._step, iter(range(5))
    monkeypatch.setattr(tuning, "SAVE_EVERY", 2)
    monkeypatch.setattr(tuning, "_step", lambda *given: (next(steps), step(*given))[1])
    with pytest.raises(StopIteration):
        tuning.tune(new_network(), items, FULL, tmp_path / "killed.pt", seed=1)
    monkeypatch.setattr(tuning, "_step", step)
    resumed = new_network()
    tuning.tune(resumed, items, FULL, tmp_path / "killed.pt", seed=1)
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict(), rtol=0, atol=0)


def test_the_server_scores_an_exported_pack_as_training_does(tmp_path, items, new_network, monkeypatch):
    monkeypatch.setattr("realstop_server.backends.cpu.precisions", lambda: ("fp32",))
    network = new_network()
    for half in network.encoder.lora_b:
        torch.nn.init.normal_(half, std=0.05)
    vectors, words = network.vectors(items), fit_words(items)
    traits = np.random.default_rng(0).normal(size=TERMS).astype(np.float32)
    assert len({is_brief(item.example.stop) for item in items}) == 2
    blend = Blend(network.head, words, traits)
    export(
        tmp_path, network, blend, Calibration(0.03, 0.3, {"light": 0.9, "moderate": 0.5, "hard": 0.2}), WRITER
    )

    install_pack("evidence", tmp_path, write_manifest(tmp_path, "evidence"))
    model = load_model("evidence", "cpu")
    served = [model.raw(model.read(item.example.stop)) for item in items]
    assert served == pytest.approx(sigmoid(blend.score(items, vectors)), abs=1e-3)


def test_the_passes_show_a_whole_source_before_any_of_it_again(items):
    schedule = Schedule({"talk": (0.25, 0.5, 0.25)}, {})
    scenes = [item._replace(example=item.example._replace(source="talk")) for item in items]
    shown = [
        item.example.group for at in range(3) for batch in one_pass(scenes, schedule, at, 1) for item in batch
    ]
    assert sorted(shown) == sorted(item.example.group for item in items)


def test_a_real_row_is_shown_with_gaps_and_keeps_its_passages(items):
    whole = {item.example.group: item.turn for item in items}
    for item in (item for batch in one_pass(items, FULL, 0, 1) for item in batch):
        ids, ends = whole[item.example.group]
        assert 0.7 * len(ids) < len(item.ids) < len(ids)
        assert [item.ids[end - 1] for end in item.turn.ends] == [ids[end - 1] for end in ends]


def test_the_ablation_without_evidence_sees_nothing_of_the_calls(items):
    without_evidence, _ = VARIANTS["No evidence"]
    ids, (owner, calls, _) = items[1].turn
    blind = without_evidence(items[1])
    assert calls - owner > 1
    assert blind.ids[: blind.turn.ends[0]] == ids[:owner]
    assert blind.ids[blind.turn.ends[1] :] == ids[calls:]
    assert blind.ids[owner : blind.turn.ends[1]] == (ids[-1],)
    assert not blind.facts.any()


def test_the_trait_model_learns_what_only_a_pair_of_traits_shows_and_ignores_the_category(items):
    def example(urge, progress):
        parts = {trait: names[0] for trait, names in TRAITS.items()} | {"urge": urge, "progress": progress}
        return items[0].example._replace(
            parts=parts, target=float((urge == "order") == (progress == "proposed"))
        )

    examples = [
        example(urge, progress) for urge in ("order", "talk") for progress in ("proposed", "finished")
    ]
    weights = fit_traits(examples * 50)

    def score(each):
        return trait_terms(labelled_chances(each)) @ weights

    assert [score(each) > 0 for each in examples] == [True, False, False, True]
    assert score(examples[0]._replace(category="pure_answer")) == score(
        examples[0]._replace(category="deferral")
    )


def test_every_label_in_the_corpus_is_one_that_the_network_knows():
    labelled = [*read_jsonl(PACK / "descriptions.jsonl")]
    for path in PACK.glob("corpus/*/*.jsonl"):
        assert path.parent.name in FULL.shares
        for scene in read_jsonl(path):
            labelled += [*scene["parts"].values(), *scene["rows"]]
    for trait, names in TRAITS.items():
        assert {each[trait] for each in labelled if trait in each} == set(names)
