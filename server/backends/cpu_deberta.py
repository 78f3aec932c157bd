"""DeBERTa as one OpenVINO graph that takes any length."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from realstop_server.architectures.deberta import DebertaConfig
from realstop_server.backends.cpu_nodes import (
    TO_THE_END,
    Node,
    join_heads,
    linear,
    normalise,
    padded,
    split_heads,
)
from realstop_server.backends.deberta_layers import Affine, Layer, read_affine, read_layers
from realstop_server.backends.quiet_openvino import ops, ov
from realstop_server.formats import Floats
from realstop_server.weights import EncoderWeights


class GraphInputs:
    def __init__(self, config: DebertaConfig, weights: EncoderWeights) -> None:
        self._config = config
        self._embeddings = weights.embeddings()

    def __call__(self, ids: Sequence[int]) -> list[NDArray[Any]]:
        tokens, padding = padded(self._embeddings, ids)
        length = tokens.shape[1]
        return [tokens, padding, *self._config.distance_rows(length), np.array([length])]


class Graph:
    def __init__(self, config: DebertaConfig, precision: str) -> None:
        self._config, self._precision = config, precision
        self._padding = ops.parameter([1, 1, 1, -1], np.float32)
        self._query_rows, self._key_rows = (ops.parameter([-1], np.int64) for _ in range(2))
        self._length = ops.parameter([1], np.int64)

    def build(self, weights: EncoderWeights) -> Any:
        """Its inputs are those of GraphInputs, and its output is [1, padded tokens, hidden]."""
        tokens = ops.parameter([1, -1, self._config.hidden_size], np.float32)
        x = self._norm(tokens, read_affine(weights, "embeddings.LayerNorm"))
        for layer in read_layers(self._config, weights):
            attended = self._dense(self._attend(x, layer), layer.attention_out)
            x = self._norm(ops.add(x, attended), layer.attention_norm)
            inner = ops.gelu(self._dense(x, layer.mlp_in), "erf")
            x = self._norm(ops.add(x, self._dense(inner, layer.mlp_out)), layer.mlp_norm)
        return ov.Model([x], [tokens, self._padding, self._query_rows, self._key_rows, self._length])

    def _attend(self, x: Node, layer: Layer) -> Node:
        query, key, value = (
            split_heads(self._dense(x, part), self._config) for part in (layer.query, layer.key, layer.value)
        )
        to_places = self._by_distance(query, layer.distance_keys, self._query_rows)
        from_places = self._by_distance(key, layer.distance_queries, self._key_rows)
        bias = ops.add(ops.add(to_places, ops.transpose(from_places, [0, 1, 3, 2])), self._padding)
        mixed = ops.scaled_dot_product_attention(query, key, value, bias, ops.constant(np.float32(1)))
        return join_heads(mixed, self._config)

    def _by_distance(self, heads: Node, table: Floats, rows: Node) -> Node:
        """Each token's score for its distance to each other token.

        Read again with rows one shorter, the scores for all distances shift by one a row.
        """
        scores = ops.matmul(heads, ops.gather(ops.constant(table), rows, 2), False, True)
        flat = ops.slice(ops.reshape(scores, [0, 0, -1], True), self._length, [TO_THE_END], [1], [2])
        shape = ops.concat([ops.constant(np.array([0, 0])), self._length, ops.constant(np.array([-1]))], 0)
        return ops.slice(ops.reshape(flat, shape, True), [0], self._length, [1], [3])

    def _dense(self, x: Node, dense: Affine) -> Node:
        if self._precision != "bf16":
            return ops.add(linear(x, dense.weight), dense.bias)
        product = ops.matmul(ops.convert(x, ov.Type.bf16), _in_bf16(dense.weight), False, True)
        return ops.convert(ops.add(product, _in_bf16(dense.bias)), np.float32)

    def _norm(self, x: Node, norm: Affine) -> Node:
        return ops.add(ops.multiply(normalise(x, self._config.layer_norm_eps), norm.weight), norm.bias)


def _in_bf16(values: Floats) -> Node:
    """Rounded here, since the runtime is slow at it, and would keep further copies of the weight."""
    rounded = ov.Tensor(ov.Type.bf16, ov.Shape(values.shape))
    rounded.data.view(np.uint16)[:] = (values.view(np.uint32) + 0x8000) >> 16
    return ops.constant(rounded)
