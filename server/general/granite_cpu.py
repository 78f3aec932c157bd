"""Granite as one OpenVINO graph. Its weights are in 8 bits, in which a CPU multiplies twice as fast."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from realstop_server.backends import cpu
from realstop_server.backends.cpu_nodes import MASKED, SWAP_TOKENS_AND_HEADS, TO_THE_END, Node, rotate
from realstop_server.backends.quiet_openvino import ops, ov
from realstop_server.formats import Floats
from realstop_server.general.granite import EMBEDDINGS, MAX_TOKENS, GraniteWeights
from realstop_server.general.judge import Checkpoint
from realstop_server.tensor_file import widen

ZERO_POINT = 128
ACTIVATION_GROUP = 128  # activations are rounded to 8 bits too, with one scale for this many
ROWS_AT_ONCE = 32  # few enough to stay in the CPU's cache while they are rounded


class CpuDecoder:
    def __init__(self, weights: GraniteWeights, checkpoint: Checkpoint) -> None:
        self._config = config = weights.config
        self._embeddings = weights.stored(EMBEDDINGS)
        exponents = np.arange(0, config.head_size, 2) / config.head_size
        self._frequencies = np.tile(config.rope_theta**-exponents, 2)
        # Each layer's keys, then its values. Pages that no prompt has reached take no memory.
        heads = (config.num_key_value_heads, config.head_size)
        self._past = np.empty((2 * config.num_hidden_layers, 1, MAX_TOKENS, *heads), np.float16)
        options = cpu.compile_options(cpu.precisions()[0])
        options["DYNAMIC_QUANTIZATION_GROUP_SIZE"] = ACTIVATION_GROUP
        graph = _Graph(weights).build(checkpoint)
        self._request = ov.Core().compile_model(graph, "CPU", options).create_infer_request()

    def read(self, ids: Sequence[int], start: int) -> Floats:
        config, end = self._config, start + len(ids)
        tokens = widen(self._embeddings[list(ids)]) * np.float32(config.embedding_multiplier)
        positions = np.arange(start, end)
        angles = np.outer(positions, self._frequencies)[None, :, None]
        causal = np.where(np.arange(end) <= positions[:, None], np.float32(0), MASKED)
        mask = np.tile(causal, (config.num_attention_heads // config.num_key_value_heads, 1))[None, None]
        rotation = [turn(angles).astype(np.float32) for turn in (np.cos, np.sin)]
        inputs = [tokens[None], mask, *rotation, *self._past[:, :, :start]]
        hidden, *new = self._request.infer(inputs, share_inputs=True).to_tuple()
        self._past[:, :, start:end] = new
        last: Floats = hidden[0, 0]
        return last


class _Graph:
    def __init__(self, weights: GraniteWeights) -> None:
        self.weights, self.config = weights, weights.config
        self.mask = ops.parameter([1, 1, -1, -1], np.float32)
        self.rotation = [ops.parameter([1, -1, 1, self.config.head_size], np.float32) for _ in range(2)]
        self.past: list[Node] = []
        self.new: list[Node] = []

    def build(self, checkpoint: Checkpoint) -> Any:
        x = tokens = ops.parameter([1, -1, self.config.hidden_size], np.float32)
        for index in range(self.config.num_hidden_layers):
            checkpoint()
            layer = f"layers.{index}"
            x = ops.add(x, self.attention(self.norm(x, f"{layer}.input_layernorm"), f"{layer}.self_attn"))
            x = ops.add(x, self.mlp(self.norm(x, f"{layer}.post_attention_layernorm"), f"{layer}.mlp"))
        last = self.norm(ops.slice(x, [-1], [TO_THE_END], [1], [1]), "norm")
        return ov.Model([last, *self.new], [tokens, self.mask, *self.rotation, *self.past])

    def attention(self, x: Node, module: str) -> Node:
        config, size = self.config, self.config.head_size
        query, key, value = (
            ops.reshape(self.linear(x, f"{module}.{part}_proj"), [0, 0, -1, size], True) for part in "qkv"
        )
        query, key = (rotate(heads, *self.rotation, half=size // 2) for heads in (query, key))
        # Heads that share a key are laid end to end as one head's queries, so that no key is copied for them.
        query = ops.reshape(_swap(query), [1, config.num_key_value_heads, -1, size], False)
        key, value = self.after_past(key), self.after_past(value)
        scale = ops.constant(np.float32(config.attention_multiplier))
        mixed = ops.scaled_dot_product_attention(query, key, value, self.mask, scale)
        by_token = _swap(ops.reshape(mixed, [1, config.num_attention_heads, -1, size], False))
        joined = ops.reshape(by_token, [0, 0, config.hidden_size], True)
        return self.linear(joined, f"{module}.o_proj", config.residual_multiplier)

    def after_past(self, new: Node) -> Node:
        past = ops.parameter([1, -1, self.config.num_key_value_heads, self.config.head_size], np.float16)
        self.past.append(past)
        self.new.append(new)
        return _swap(ops.concat([ops.convert(past, np.float32), new], 1))

    def mlp(self, x: Node, module: str) -> Node:
        gate, up = self.linear(x, f"{module}.gate_proj"), self.linear(x, f"{module}.up_proj")
        gated = ops.multiply(ops.swish(gate), up)
        return self.linear(gated, f"{module}.down_proj", self.config.residual_multiplier)

    def norm(self, x: Node, module: str) -> Node:
        mean_square = ops.reduce_mean(ops.power(x, np.float32(2)), [-1], keep_dims=True)
        root = ops.sqrt(ops.add(mean_square, np.float32(self.config.rms_norm_eps)))
        normed = ops.multiply(x, ops.power(root, np.float32(-1)))
        return ops.multiply(normed, widen(self.weights.stored(module)))

    def linear(self, x: Node, module: str, factor: float = 1.0) -> Node:
        # In this form the runtime keeps the weight in 8 bits, and multiplies in integers.
        steps, scales = _rounded(self.weights.stored(module))
        zero = ops.convert(ops.constant(np.full(scales.shape, ZERO_POINT, np.uint8)), np.float32)
        centred = ops.subtract(ops.convert(ops.constant(steps), np.float32), zero)
        return ops.matmul(x, ops.multiply(centred, scales * np.float32(factor)), False, True)


def _swap(heads: Node) -> Node:
    return ops.transpose(heads, SWAP_TOKENS_AND_HEADS)


def _rounded(weight: Any) -> tuple[Any, Floats]:
    """A weight in 8 bits, and each row's scale."""
    steps, scales = np.empty(weight.shape, np.uint8), np.empty((len(weight), 1), np.float32)
    for start in range(0, len(weight), ROWS_AT_ONCE):
        rows = slice(start, start + ROWS_AT_ONCE)
        block = widen(weight[rows])
        scales[rows] = np.abs(block).max(axis=1, keepdims=True, initial=1e-12) / (ZERO_POINT - 1)
        block /= scales[rows]
        block += ZERO_POINT + 0.5  # the cast rounds down
        steps[rows] = block
    return steps, scales
