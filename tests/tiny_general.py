"""A tiny Granite with random weights, stored as the real one is: in bf16, in two files."""

import json
import tempfile
from pathlib import Path

import ml_dtypes
import numpy as np
from safetensors.numpy import save_file
from tiny_packs import write_manifest, write_tiny_pack
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

from realstop_server.general.install import install_general

NAME = "tiny-granite"
HIDDEN, INNER, SHARED, LAYERS = 128, 256, 64, 2
CONFIG = {
    "model_type": "granite",
    "vocab_size": 320,
    "hidden_size": HIDDEN,
    "intermediate_size": INNER,
    "num_hidden_layers": LAYERS,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 8192,
    "rms_norm_eps": 1e-5,
    "rope_theta": 5000.0,
    "attention_multiplier": 0.25,
    "embedding_multiplier": 3.0,
    "residual_multiplier": 0.7,
    "logits_scaling": 0.3,
    "tie_word_embeddings": True,
    "attention_bias": False,
    "mlp_bias": False,
}
LINEARS = {
    "self_attn.q_proj": (HIDDEN, HIDDEN),
    "self_attn.k_proj": (SHARED, HIDDEN),
    "self_attn.v_proj": (SHARED, HIDDEN),
    "self_attn.o_proj": (HIDDEN, HIDDEN),
    "mlp.gate_proj": (INNER, HIDDEN),
    "mlp.up_proj": (INNER, HIDDEN),
    "mlp.down_proj": (HIDDEN, INNER),
}


def tiny_tokenizer():
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        special_tokens=["<|end_of_text|>", "<|start_of_role|>", "<|end_of_role|>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator(["Yes", "No", ". Queue: Tickets routed to queue"], trainer)
    return tokenizer


def write_tiny_granite(folder, name=NAME, seed=0):
    """Returns the manifest for `--hashes`."""
    folder, rng = Path(folder), np.random.default_rng(seed)
    folder.mkdir(parents=True, exist_ok=True)
    tensors = {"embed_tokens": rng.normal(0, 0.15, (CONFIG["vocab_size"], HIDDEN))}
    norms = ["norm"]
    for layer in range(LAYERS):
        norms += [f"layers.{layer}.input_layernorm", f"layers.{layer}.post_attention_layernorm"]
        for module, shape in LINEARS.items():
            tensors[f"layers.{layer}.{module}"] = rng.normal(0, shape[1] ** -0.5, shape)
    tensors |= {norm: rng.uniform(0.7, 1.3, HIDDEN) for norm in norms}
    stored = [(f"model.{module}.weight", each.astype(ml_dtypes.bfloat16)) for module, each in tensors.items()]
    for part in (0, 1):
        save_file(dict(stored[part::2]), folder / f"model-0000{part + 1}-of-00002.safetensors")
    tiny_tokenizer().save(str(folder / "tokenizer.json"))
    (folder / "config.json").write_text(json.dumps(CONFIG))
    return write_manifest(folder, name)


def install_tiny_general(name=NAME, seed=0):
    """`name` is tiny-granite or decisiontune-1.0. Returns the InstalledPack."""
    write = write_tiny_granite if name == NAME else write_tiny_pack
    with tempfile.TemporaryDirectory() as folder:
        return install_general(name, folder, write(folder, name, seed))
