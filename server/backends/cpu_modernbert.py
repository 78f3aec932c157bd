"""ModernBERT as one OpenVINO graph that takes any length."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from realstop_server.architectures.modernbert import ModernBertConfig
from realstop_server.backends.cpu_nodes import (
    MASKED,
    Node,
    join_heads,
    linear,
    normalise,
    padded,
    rotate,
    split_heads,
)
from realstop_server.backends.quiet_openvino import ops, ov
from realstop_server.formats import Floats
from realstop_server.weights import EncoderWeights


class GraphInputs:
    """The rotary angles are worked out in numpy, since bf16 is too coarse for them."""

    def __init__(self, config: ModernBertConfig, weights: EncoderWeights) -> None:
        self._reach = config.reach
        self._embeddings = weights.embeddings()
        self._frequencies = [_frequencies(config, local) for local in (False, True)]

    def __call__(self, ids: Sequence[int]) -> list[NDArray[Any]]:
        tokens, padding = padded(self._embeddings, ids)
        length = tokens.shape[1]
        band = np.where(np.abs(np.arange(1 - length, length)) <= self._reach, np.float32(0), MASKED)
        inputs = [tokens, padding, np.add(sliding_window_view(band, length)[::-1], padding, order="C")]
        for frequencies in self._frequencies:
            angles = np.outer(np.arange(length, dtype=np.float32), frequencies)[None, None]
            inputs += [np.cos(angles), np.sin(angles)]
        return inputs


def _frequencies(config: ModernBertConfig, local: bool) -> Floats:
    exponents = np.arange(0, config.head_size, 2) / config.head_size
    return np.tile(config.rope_theta(local) ** -exponents, 2).astype(np.float32)


def build_graph(config: ModernBertConfig, weights: EncoderWeights) -> Any:
    """Its inputs are those of GraphInputs, and its output is [1, padded tokens, hidden].

    Fused weights are split, and each norm's scale is folded into the weights after it. On a CPU that saves
    copies, and lets the runtime apply GELU inside the matmul.
    """
    tokens = ops.parameter([1, -1, config.hidden_size], np.float32)
    padding = ops.parameter([1, 1, 1, -1], np.float32)
    window = ops.parameter([1, 1, -1, -1], np.float32)
    rotations = [ops.parameter([1, 1, -1, config.head_size], np.float32) for _ in range(4)]
    x = ops.multiply(normalise(tokens, config.norm_eps), weights.merged("embeddings.norm"))
    for layer in range(config.num_hidden_layers):
        rotation, mask = (rotations[2:], window) if config.is_local(layer) else (rotations[:2], padding)
        x = ops.add(x, _attention(x, config, weights, layer, rotation, mask))
        x = ops.add(x, _mlp(x, config, weights, layer))
    x = ops.multiply(normalise(x, config.norm_eps), weights.merged("final_norm"))
    return ov.Model([x], [tokens, padding, window, *rotations])


def _attention(
    x: Node, config: ModernBertConfig, weights: EncoderWeights, layer: int, rotation: list[Node], mask: Node
) -> Node:
    fused = weights.merged(f"layers.{layer}.attn.Wqkv")
    if layer:
        x = normalise(x, config.norm_eps)
        fused *= weights.merged(f"layers.{layer}.attn_norm")
    query, key, value = (split_heads(linear(x, part), config) for part in np.split(fused, 3))
    query, key = (rotate(heads, *rotation, half=config.head_size // 2) for heads in (query, key))
    joined = join_heads(ops.scaled_dot_product_attention(query, key, value, mask), config)
    return linear(joined, weights.merged(f"layers.{layer}.attn.Wo"))


def _mlp(x: Node, config: ModernBertConfig, weights: EncoderWeights, layer: int) -> Node:
    x = normalise(x, config.norm_eps)
    fused = weights.merged(f"layers.{layer}.mlp.Wi") * weights.merged(f"layers.{layer}.mlp_norm")
    value, gate = (linear(x, part) for part in np.split(fused, 2))
    return linear(ops.multiply(ops.gelu(value, "erf"), gate), weights.merged(f"layers.{layer}.mlp.Wo"))
