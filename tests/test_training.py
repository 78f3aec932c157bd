"""The training code on a tiny encoder: it learns, resumes exactly, and serves what it trained."""

import numpy as np
import pytest
import torch
from tiny_packs import KEPT_LAYERS, byte_tokenizer, write_manifest, write_tiny_pack

from model_pack.training import tuning
from model_pack.training.blend import Blend
from model_pack.training.calibration import Calibration, sigmoid
from model_pack.training.encoder import Encoder
from model_pack.training.examples import PACK, scene_examples
from model_pack.training.export import export
from model_pack.training.network import to_item
from model_pack.training.word_model import fit_words
from realstop_server.formats.evidence_input import TurnWriter
from realstop_server.model import load_model
from realstop_server.packs import install_pack

WRITER = TurnWriter(byte_tokenizer())


@pytest.fixture(scope="module")
def items():
    examples = list(scene_examples(PACK / "corpus" / "pairs" / "blockers.jsonl"))[:40]
    return [
        to_item(
            example._replace(
                source="real", group=str(at), owner=str(at % 5), target=0.1 + 0.8 * example.target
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
    tuning.tune(whole, items, tmp_path / "whole.pt", seed=1)
    assert whole.head.loss(items, whole.vectors(items)) < before

    step, steps = tuning._step, iter(range(5))
    monkeypatch.setattr(tuning, "SAVE_EVERY", 2)
    monkeypatch.setattr(tuning, "_step", lambda *given: (next(steps), step(*given))[1])
    with pytest.raises(StopIteration):
        tuning.tune(new_network(), items, tmp_path / "killed.pt", seed=1)
    monkeypatch.setattr(tuning, "_step", step)
    resumed = new_network()
    tuning.tune(resumed, items, tmp_path / "killed.pt", seed=1)
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict(), rtol=0, atol=0)


def test_the_server_scores_an_exported_pack_as_training_does(tmp_path, items, new_network, monkeypatch):
    monkeypatch.setattr("realstop_server.backends.cpu.precisions", lambda: ("fp32",))
    network = new_network()
    for half in network.encoder.lora_b:
        torch.nn.init.normal_(half, std=0.05)
    vectors, words = network.vectors(items), fit_words(items)
    screen = words.less(np.quantile(words.score(items), 0.35))
    assert 0 < (screen.score(items) < 0).sum() < len(items)
    blend = Blend(network.head, words, screen, vectors.mean(0))
    export(
        tmp_path, network, blend, Calibration(0.03, 0.3, {"light": 0.9, "moderate": 0.5, "hard": 0.2}), WRITER
    )

    install_pack("evidence", tmp_path, write_manifest(tmp_path, "evidence"))
    model = load_model("evidence", "cpu")
    served = [model.raw(model.read(item.example.stop)) for item in items]
    assert served == pytest.approx(sigmoid(blend.score(items, vectors)), abs=1e-3)
