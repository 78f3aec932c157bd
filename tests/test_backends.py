"""Both back ends against transformers, and what each must keep to over a long life."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from safetensors.numpy import save_file
from tiny_packs import CONFIG, DEBERTA, HIDDEN, install_tiny_pack, parsed, random_adapter, random_encoder

from realstop.errors import RealStopError
from realstop.stop import Stop
from realstop_pack.scenes import GUARD_SET, read_scenes
from realstop_server.architectures import read_config
from realstop_server.backends import open_backend
from realstop_server.model import load_model
from realstop_server.packs import install_pack
from realstop_server.weights import EncoderWeights

BACKENDS = ["cpu", "mlx"]
CONFIG_5 = {key: value for key, value in CONFIG.items() if "global" not in key and "rope" not in key} | {
    "layer_types": ["sliding_attention", "full_attention", "full_attention", "sliding_attention"],
    "rope_parameters": {
        "full_attention": {"rope_type": "default", "rope_theta": 3000.0},
        "sliding_attention": {"rope_type": "default", "rope_theta": 40.0},
    },
}


def reference_encoder(config, tensors):
    import torch
    from transformers import AutoConfig, AutoModel

    model = AutoModel.from_config(AutoConfig.for_model(**json.loads(json.dumps(config)))).float().eval()
    model.load_state_dict({name: tensors[name] for name in model.state_dict()})
    return lambda ids: model(torch.tensor([list(ids)])).last_hidden_state[0].detach().numpy()


def merged_by_hand(folder):
    from safetensors.torch import load_file

    tensors, adapter = (
        {
            name.removeprefix("deberta."): tensor.float()
            for name, tensor in load_file(folder / f"{file}.safetensors").items()
        }
        for file in ("model", "adapter")
    )
    for module in {name.rpartition(".")[0] for name in adapter}:
        tensors[f"{module}.weight"] += adapter[f"{module}.lora_b"] @ adapter[f"{module}.lora_a"]
    return tensors


def installed_reference(folder):
    config = json.loads((folder / "config.json").read_text())
    config["num_hidden_layers"] = json.loads((folder / "pack.json").read_text())["layers"]
    return reference_encoder(config, merged_by_hand(folder))


def tiny_weights(folder, config=CONFIG, prefix=""):
    rng = np.random.default_rng(1)
    save_file(
        {prefix + name: w for name, w in random_encoder(rng, config).items()}, folder / "model.safetensors"
    )
    save_file(random_adapter(rng, config), folder / "adapter.safetensors")
    return EncoderWeights(parsed(config), folder / "model.safetensors", folder / "adapter.safetensors")


def run_python(code):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(
    "config", [CONFIG, CONFIG_5, DEBERTA], ids=["transformers 4", "transformers 5", "DeBERTa"]
)
def test_hidden_states_agree_with_transformers(tmp_path, backend, config):
    encode = open_backend(backend).build_encoder(tiny_weights(tmp_path, config), "fp32")
    reference = reference_encoder(config, merged_by_hand(tmp_path))
    rng = np.random.default_rng(2)
    # Around the window's edge, where distances begin to share rows, past the last row, and short after long.
    for length in (1, 2, 8, 9, 10, 17, 64, 150, 9):
        ids = rng.integers(0, 256, length).tolist()
        found = encode(ids)
        assert (found.shape, found.dtype) == ((length, HIDDEN), np.float32)
        np.testing.assert_allclose(found, reference(ids), atol=1e-4)


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_whole_pack_gives_the_probability_that_transformers_does(backend, monkeypatch):
    monkeypatch.setattr(open_backend(backend), "precisions", lambda: ("fp32",))
    reference = installed_reference(install_tiny_pack("evidence").folder)
    model = load_model("evidence", backend)
    stop = Stop("Fix the parser and its tests.", "The parser is fixed. Shall I go on to the tests?")
    assert model.raw(model.read(stop)) == pytest.approx(
        model.raw(model.reader.read(stop, reference)), abs=1e-4
    )


@pytest.mark.parametrize(
    ("config", "prefix", "module"),
    [(CONFIG, "model.", "layers.1.attn.Wo"), (DEBERTA, "deberta.", "encoder.layer.1.output.dense")],
)
def test_a_checkpoint_saved_with_a_task_head_loads(tmp_path, config, prefix, module):
    plain = tiny_weights(tmp_path, config).merged(module)
    np.testing.assert_array_equal(tiny_weights(tmp_path, config, prefix).merged(module), plain)


@pytest.mark.parametrize(
    ("config", "setting"),
    [
        (CONFIG, {"attention_bias": True}),
        (CONFIG, {"hidden_activation": "silu"}),
        (CONFIG, {"model_type": "bert"}),
        (CONFIG, {"rope_parameters": {"full_attention": {"rope_type": "yarn"}}}),
        (CONFIG, {"layer_types": ["full_attention"]}),
        (CONFIG, {"num_attention_heads": 3}),
        (DEBERTA, {"num_attention_heads": 3}),
        (DEBERTA, {"conv_kernel_size": 3}),
        (DEBERTA, {"pos_att_type": ["c2p"]}),
        (DEBERTA, {"position_biased_input": True}),
        (DEBERTA, {"position_buckets": 126}),
    ],
)
def test_an_architecture_that_is_not_implemented_is_refused(tmp_path, config, setting):
    (tmp_path / "config.json").write_text(json.dumps(config | setting))
    with pytest.raises(RealStopError, match=f"config.json.*{next(iter(setting))}"):
        read_config(tmp_path / "config.json")


def test_an_unknown_back_end_is_refused():
    with pytest.raises(RealStopError, match="only: mlx, cpu"):
        open_backend("cuda")


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_result_survives_later_calls(tmp_path, backend):
    encode = open_backend(backend).build_encoder(tiny_weights(tmp_path), "fp32")
    first = encode([1, 2, 3])
    kept = first.copy()
    encode([4, 5, 6])
    np.testing.assert_array_equal(first, kept)


@pytest.mark.parametrize("backend", BACKENDS)
def test_embeddings_come_only_from_the_file_as_it_was_when_loaded(tmp_path, backend):
    encode = open_backend(backend).build_encoder(tiny_weights(tmp_path, DEBERTA), "fp32")
    before = encode([1, 2, 3])
    moved = (tmp_path / "model.safetensors").rename(tmp_path / "old.safetensors")
    (tmp_path / "model.safetensors").write_text("another pack")
    np.testing.assert_array_equal(encode([1, 2, 3]), before)
    moved.write_text("damaged")
    with pytest.raises(RealStopError, match="has changed since it was checked"):
        encode([1, 2, 3])


def test_the_cpu_back_end_works_after_freeing_a_long_inputs_buffers(tmp_path):
    cpu = open_backend("cpu")
    encode = cpu.build_encoder(tiny_weights(tmp_path), "fp32")
    before = encode([1, 2, 3])
    ids = np.random.default_rng(3).integers(0, 256, cpu.LONG_INPUT + 1).tolist()
    np.testing.assert_allclose(
        encode(ids), reference_encoder(CONFIG, merged_by_hand(tmp_path))(ids), atol=1e-3
    )
    np.testing.assert_array_equal(encode([1, 2, 3]), before)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("config", [CONFIG, DEBERTA], ids=["ModernBERT", "DeBERTa"])
def test_an_encoder_built_on_one_thread_runs_on_another(tmp_path, backend, config):
    """MLX's streams belong to a thread, so no weight may be left lazy."""
    weights = tiny_weights(tmp_path, config)
    with ThreadPoolExecutor(1) as builder:
        encode = builder.submit(open_backend(backend).build_encoder, weights, "fp32").result()
    inputs = [list(range(length)) for length in range(5, 21)]
    with ThreadPoolExecutor(1) as worker:
        threaded = list(worker.map(encode, inputs))
    for ids, found in zip(inputs, threaded, strict=True):
        np.testing.assert_array_equal(found, encode(ids))


def test_mlx_memory_stays_under_its_limit_over_400_lengths(tmp_path, monkeypatch):
    import mlx.core as mx

    backend = open_backend("mlx")
    monkeypatch.setattr(backend, "CACHE_LIMIT", 1 << 20)
    weights = tiny_weights(tmp_path)
    weights.config = weights.config.model_copy(update={"num_hidden_layers": 2})
    mx.clear_cache()
    encode = backend.build_encoder(weights, "fp32")
    loaded = mx.get_active_memory()
    for length in range(1, 401):
        encode([1] * length)
    # A buffer is kept if the cache is under the limit when it is freed, so the last one may overshoot.
    largest_buffer = 2 * 400 * 400 * 4
    assert mx.get_active_memory() + mx.get_cache_memory() <= loaded + backend.CACHE_LIMIT + 2 * largest_buffer


def test_cpu_memory_levels_off_over_many_lengths():
    install_tiny_pack("decisiontune")
    level, later = run_python("""
import psutil
from realstop_server.model import load_model
encode = load_model("decisiontune", "cpu").encode
def resident_after(lengths):
    for length in lengths:
        encode([1] * length)
    return psutil.Process().memory_info().rss >> 20
print([resident_after(range(400, 0, -8)), resident_after(range(1, 401))])
""")
    assert later - level < 20


def test_the_cpu_back_end_starts_no_telemetry(scratch_home, monkeypatch):
    install_tiny_pack("evidence")
    monkeypatch.delenv("CI", raising=False)  # OpenVINO's telemetry is silent under it anyway
    events, modules = run_python("""
import json, sys
events = []
watched = ("socket.", "urllib.", "os.fork")
sys.addaudithook(lambda event, _: event.startswith(watched) and events.append(event))
from realstop_server.model import load_model
load_model("evidence", "cpu")
print(json.dumps([events, [name for name, module in sys.modules.items() if module]]))
""")
    assert events == []
    assert "openvino" in modules
    unwanted = ("openvino_telemetry", "openvino.tools.ovc", "huggingface_hub", "torch", "transformers")
    assert [name for name in modules if name.startswith(unwanted)] == []
    assert [path.name for path in scratch_home.iterdir()] == ["realstop"]


@pytest.mark.real_pack
def test_the_cpu_back_end_agrees_with_transformers_on_the_shipped_pack():
    reference = installed_reference(install_pack("evidence").folder)
    model = load_model("evidence", "cpu")
    assert model.precision == open_backend("cpu").precisions()[0]
    stops = [row.stop for row in read_scenes(GUARD_SET)][:40]
    expected = [model.raw(model.reader.read(stop, reference)) for stop in stops]
    assert max(expected) - min(expected) > 0.3
    assert [model.raw(model.read(stop)) for stop in stops] == pytest.approx(expected, abs=0.02)
