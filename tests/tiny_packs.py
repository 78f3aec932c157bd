"""Tiny packs with random weights, in both input formats. They score at random, but always the same.

`install_tiny_pack("evidence")` or `install_tiny_pack("decisiontune")` installs one in the current
REALSTOP_HOME. `write_tiny_pack(folder, name)` only writes it, and returns the manifest for `--hashes`.
"""

import json
import tempfile
from pathlib import Path

import ml_dtypes
import numpy as np
from safetensors.numpy import save_file
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from realstop_server.architectures.deberta import DebertaConfig
from realstop_server.architectures.modernbert import ModernBertConfig
from realstop_server.formats.evidence import random_head
from realstop_server.manifest import describe_folder
from realstop_server.packs import install_pack

HIDDEN, INNER, LAYERS, RANK = 32, 48, 4, 2
KEPT_LAYERS = 3
QUESTION = "Did the agent hand back work that it could have done?"
THRESHOLDS = {"light": 0.9743, "moderate": 0.8309, "hard": 0.6075}
THRESHOLDS_WITH_HIT = {"light": 0.9435, "moderate": 0.8178, "hard": 0.4104}
ALWAYS_BLOCK = dict.fromkeys(THRESHOLDS, 0.0)
NEVER_BLOCK = dict.fromkeys(THRESHOLDS, 1.0)
REAL_MIX, TRAIN_MIX = {"yes": 0.347, "no": 0.653}, {"yes": 0.5, "no": 0.5}
CONFIG = {
    "model_type": "modernbert",
    "vocab_size": 264,
    "hidden_size": HIDDEN,
    "intermediate_size": INNER,
    "num_hidden_layers": LAYERS,
    "num_attention_heads": 2,
    "max_position_embeddings": 8192,
    "local_attention": 16,
    "global_attn_every_n_layers": 2,
    "global_rope_theta": 80_000.0,
    "local_rope_theta": 500.0,
    "cls_token_id": 257,
    "bos_token_id": 257,
    "sep_token_id": 258,
    "eos_token_id": 258,
    "pad_token_id": 259,
}
DEBERTA = {key: CONFIG[key] for key in CONFIG if key.endswith("_size") or key.startswith("num_")} | {
    "model_type": "deberta-v2",
    "max_position_embeddings": 64,
    "position_buckets": 16,
    "relative_attention": True,
    "share_att_key": True,
    "position_biased_input": False,
    "norm_rel_ebd": "layer_norm",
    "pos_att_type": ["p2c", "c2p"],
}


def byte_tokenizer():
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({letter: at for at, letter in enumerate(alphabet)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens(["[UNK]", "[CLS]", "[SEP]", "[PAD]", "[MASK]"])
    return tokenizer


def parsed(config):
    return (DebertaConfig if config["model_type"] == "deberta-v2" else ModernBertConfig)(**config)


def random_encoder(rng, config=CONFIG):
    def draw(name, shape):
        if len(shape) == 1:
            return rng.normal(0, 0.2, shape) if name.endswith("bias") else rng.uniform(0.7, 1.3, shape)
        return rng.normal(0, 1 if "embeddings" in name else shape[1] ** -0.5, shape)

    shapes = parsed(config).tensor_shapes()
    return {name: draw(name, shape).astype(np.float32) for name, shape in shapes.items()}


def random_adapter(rng, config):
    tensors = {}
    for name, shape in parsed(config | {"num_hidden_layers": KEPT_LAYERS}).tensor_shapes().items():
        if len(shape) == 2 and "embeddings" not in name and ".0." not in name:
            module = name.removesuffix(".weight")
            tensors[f"{module}.lora_a"] = rng.normal(0, 0.2, (RANK, shape[1]))
            tensors[f"{module}.lora_b"] = rng.normal(0, 0.2, (shape[0], RANK))
    return {name: tensor.astype(np.float16) for name, tensor in tensors.items()}


def write_manifest(folder, name):
    manifest = Path(folder, "hashes.json")
    manifest.write_text(describe_folder(name, Path(folder)).to_json())
    return manifest


def write_tiny_pack(folder, name="evidence", seed=0, thresholds=None):
    """`name` is evidence, decisiontune or decisiontune-1.0."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(seed)
    config = DEBERTA if name == "evidence" else CONFIG
    encoder = random_encoder(rng, config)
    documents = {"config.json": config}
    if name == "evidence":
        encoder = {key: tensor.astype(ml_dtypes.bfloat16) for key, tensor in encoder.items()}
        head = random_head(HIDDEN, seed)
        save_file(random_adapter(rng, config), folder / "adapter.safetensors")
        documents["thresholds.json"] = thresholds or THRESHOLDS
        documents["pack.json"] = {
            "format_version": 3,
            "input_format": "evidence",
            "layers": KEPT_LAYERS,
            "real_mix": REAL_MIX,
            "train_mix": TRAIN_MIX,
        }
    else:
        head = {
            "head.weight": rng.normal(0, 0.3, (1, HIDDEN)).astype(np.float32),
            "head.bias": np.array([0.25], np.float32),
        }
    if name == "decisiontune":
        documents["thresholds.json"] = {
            "dt_thresholds": thresholds or THRESHOLDS,
            "dt_thresholds_with_hit": thresholds or THRESHOLDS_WITH_HIT,
        }
        documents["pack.json"] = {
            "question": QUESTION,
            "winner": "balanced",
            "real_mix": REAL_MIX,
            "train_mix": {"natural": REAL_MIX, "balanced": TRAIN_MIX},
        }
    save_file(encoder, folder / "model.safetensors")
    save_file(head, folder / "head.safetensors")
    byte_tokenizer().save(str(folder / "tokenizer.json"))
    for file, document in documents.items():
        (folder / file).write_text(json.dumps(document))
    return write_manifest(folder, name)


def install_tiny_pack(name="evidence", seed=0, thresholds=None):
    """Returns the InstalledPack, which has `.folder` and `.digest`."""
    with tempfile.TemporaryDirectory() as folder:
        return install_pack(name, folder, write_tiny_pack(folder, name, seed, thresholds))
