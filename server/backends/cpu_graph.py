"""ModernBERT as one OpenVINO graph that takes any length."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from realstop_server.backends.quiet_openvino import ops, ov
from realstop_server.encoder_config import EncoderConfig
from realstop_server.formats import Floats
from realstop_server.tensor_file import widen
from realstop_server.weights import EMBEDDINGS, EncoderWeights

Node = Any
MASKED = np.float32(-1e9)
TO_THE_END = np.iinfo(np.int64).max
SWAP_TOKENS_AND_HEADS = [0, 2, 1, 3]
# The runtime generates kernels for each new length, which costs about as much as the call itself and keeps
# a megabyte. Rounding up to a multiple of this costs less.
LENGTH_STEP = 8


class GraphInputs:
    """What stays in numpy: a table in the graph would be copied, and bf16 is too coarse for rotary angles."""

    def __init__(self, weights: EncoderWeights) -> None:
        self._reach = weights.config.reach
        self._embeddings = weights.stored(EMBEDDINGS)
        self._frequencies = [_frequencies(weights.config, local) for local in (False, True)]

    def __call__(self, passages: Sequence[Sequence[int]]) -> list[Floats]:
        """The passages lie end to end. Each has positions of its own, and sees only itself."""
        sizes = [len(ids) for ids in passages]
        padding = -sum(sizes) % LENGTH_STEP
        length = sum(sizes) + padding
        tokens = widen(self._embeddings[np.pad(np.concatenate(passages), (0, padding))])
        positions = np.concatenate([np.arange(size, dtype=np.float32) for size in (*sizes, padding)])
        own = _own_passage(sizes, length)
        band = np.where(np.abs(np.arange(1 - length, length)) <= self._reach, np.float32(0), MASKED)
        window = np.add(sliding_window_view(band, length)[::-1], own, order="C")
        inputs = [tokens[None], own[None, None], window[None, None]]
        for frequencies in self._frequencies:
            angles = np.outer(positions, frequencies)[None, None]
            inputs += [np.cos(angles), np.sin(angles)]
        return inputs


def _own_passage(sizes: list[int], length: int) -> Floats:
    # A lone passage may be long, and one row serves all its tokens.
    mask = np.full((length if len(sizes) > 1 else 1, length), MASKED)
    for start, end in pairwise((0, *accumulate(sizes))):
        mask[start:end, start:end] = 0
    return mask


def _frequencies(config: EncoderConfig, local: bool) -> Floats:
    exponents = np.arange(0, config.head_size, 2) / config.head_size
    return np.tile(config.rope_theta(local) ** -exponents, 2).astype(np.float32)


def build_graph(weights: EncoderWeights) -> Any:
    """Its inputs are those of GraphInputs, and its output is [1, padded tokens, hidden].

    Fused weights are split, and each norm's scale is folded into the weights after it. On a CPU that saves
    copies, and lets the runtime apply GELU inside the matmul.
    """
    config = weights.config
    tokens = ops.parameter([1, -1, config.hidden_size], np.float32)
    own = ops.parameter([1, 1, -1, -1], np.float32)
    window = ops.parameter([1, 1, -1, -1], np.float32)
    rotations = [ops.parameter([1, 1, -1, config.head_size], np.float32) for _ in range(4)]
    x = ops.multiply(_normalise(tokens, config), weights.merged("embeddings.norm"))
    for layer in range(config.num_hidden_layers):
        rotation, mask = (rotations[2:], window) if config.is_local(layer) else (rotations[:2], own)
        x = ops.add(x, _attention(x, weights, layer, rotation, mask))
        x = ops.add(x, _mlp(x, weights, layer))
    x = ops.multiply(_normalise(x, config), weights.merged("final_norm"))
    return ov.Model([x], [tokens, own, window, *rotations])


def _attention(x: Node, weights: EncoderWeights, layer: int, rotation: list[Node], mask: Node) -> Node:
    config = weights.config
    fused = weights.merged(f"layers.{layer}.attn.Wqkv")
    if layer:
        x = _normalise(x, config)
        fused *= weights.merged(f"layers.{layer}.attn_norm")
    by_head = [0, 0, config.num_attention_heads, config.head_size]
    query, key, value = (
        ops.transpose(ops.reshape(_linear(x, part), by_head, True), SWAP_TOKENS_AND_HEADS)
        for part in np.split(fused, 3)
    )
    query, key = (rotate(heads, *rotation, half=config.head_size // 2) for heads in (query, key))
    mixed = ops.transpose(ops.scaled_dot_product_attention(query, key, value, mask), SWAP_TOKENS_AND_HEADS)
    joined = ops.reshape(mixed, [0, 0, config.hidden_size], True)
    return _linear(joined, weights.merged(f"layers.{layer}.attn.Wo"))


def _mlp(x: Node, weights: EncoderWeights, layer: int) -> Node:
    x = _normalise(x, weights.config)
    fused = weights.merged(f"layers.{layer}.mlp.Wi") * weights.merged(f"layers.{layer}.mlp_norm")
    value, gate = (_linear(x, part) for part in np.split(fused, 2))
    return _linear(ops.multiply(ops.gelu(value, "erf"), gate), weights.merged(f"layers.{layer}.mlp.Wo"))


def rotate(heads: Node, cos: Node, sin: Node, *, half: int) -> Node:
    # In exactly this form, the runtime recognises it and runs one rotary kernel.
    first = ops.slice(heads, [0], [half], [1], [3])
    second = ops.slice(heads, [half], [TO_THE_END], [1], [3])
    turned = ops.concat([ops.multiply(second, np.float32(-1)), first], -1)
    return ops.add(ops.multiply(heads, cos), ops.multiply(turned, sin))


def _linear(x: Node, weight: Floats) -> Node:
    return ops.matmul(x, ops.constant(weight), transpose_a=False, transpose_b=True)


def _normalise(x: Node, config: EncoderConfig) -> Node:
    return ops.mvn(x, [-1], normalize_variance=True, eps=config.norm_eps, eps_mode="inside_sqrt")
