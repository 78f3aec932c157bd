"""DeBERTa's weights as both back ends take them, with what no input changes worked out beforehand."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from realstop_server.architectures.deberta import LINEARS, NORMS, DebertaConfig
from realstop_server.formats import Floats
from realstop_server.weights import EncoderWeights


class Affine(NamedTuple):
    weight: Floats
    bias: Floats


class Layer(NamedTuple):
    query: Affine  # holds attention's scale
    key: Affine
    value: Affine
    attention_out: Affine
    mlp_in: Affine
    mlp_out: Affine
    attention_norm: Affine
    mlp_norm: Affine
    distance_queries: Floats  # [1, heads, rows, head size]
    distance_keys: Floats


def read_affine(weights: EncoderWeights, module: str) -> Affine:
    return Affine(weights.merged(module), weights.bias(module))


def read_layers(config: DebertaConfig, weights: EncoderWeights) -> Iterator[Layer]:
    table, norm = weights.merged("encoder.rel_embeddings"), read_affine(weights, "encoder.LayerNorm")
    table = (table - table.mean(1, keepdims=True)) / np.sqrt(
        table.var(1, keepdims=True) + config.layer_norm_eps
    )
    table = table * norm.weight + norm.bias

    def of_distances(linear: Affine) -> Floats:
        by_head = (table @ linear.weight.T + linear.bias).reshape(1, len(table), -1, config.head_size)
        return np.ascontiguousarray(by_head.swapaxes(1, 2), np.float32)

    # A score is the sum of three products: token with token, and each token with their distance.
    scale = np.float32((3 * config.head_size) ** -0.5)
    for at in range(config.num_hidden_layers):
        query, key, value, out, mlp_in, mlp_out, attention_norm, mlp_norm = (
            read_affine(weights, f"encoder.layer.{at}.{module}") for module in (*LINEARS, *NORMS)
        )
        query = Affine(query.weight * scale, query.bias * scale)
        yield Layer(
            query,
            key,
            value,
            out,
            mlp_in,
            mlp_out,
            attention_norm,
            mlp_norm,
            of_distances(query),
            of_distances(key),
        )
