"""DeBERTa in MLX."""

from collections.abc import Sequence

import mlx.core as mx
import numpy as np
from mlx.nn.layers.activations import gelu

from realstop_server.architectures.deberta import DebertaConfig
from realstop_server.backends.deberta_layers import Affine, Layer, read_affine, read_layers
from realstop_server.backends.mlx_arrays import loaded
from realstop_server.formats import Floats
from realstop_server.weights import EncoderWeights

Pair = tuple[mx.array, mx.array]  # a weight and its bias


def _pair(affine: Affine, dtype: mx.Dtype) -> Pair:
    return loaded(affine.weight, dtype), loaded(affine.bias, dtype)


def _dense(x: mx.array, pair: Pair) -> mx.array:
    return mx.addmm(pair[1], x, pair[0].T)


def _by_distance(heads: mx.array, table: mx.array) -> mx.array:
    """Each token's score for its distance to each other token: rows read one shorter shift by one each."""
    _, count, length, _ = heads.shape
    flat = (heads @ table.swapaxes(2, 3)).reshape(1, count, -1)
    return flat[..., length:].reshape(1, count, length, -1)[..., :length]


class Block:
    def __init__(self, config: DebertaConfig, layer: Layer, dtype: mx.Dtype) -> None:
        self.config = config
        fused = Affine(*map(np.concatenate, zip(layer.query, layer.key, layer.value, strict=True)))
        self.qkv, self.attention_out, self.mlp_in, self.mlp_out, self.attention_norm, self.mlp_norm = (
            _pair(affine, dtype)
            for affine in (
                fused,
                layer.attention_out,
                layer.mlp_in,
                layer.mlp_out,
                layer.attention_norm,
                layer.mlp_norm,
            )
        )
        self.distance_queries = loaded(layer.distance_queries, dtype)
        self.distance_keys = loaded(layer.distance_keys, dtype)

    def __call__(self, x: mx.array, rows: mx.array) -> mx.array:
        eps = self.config.layer_norm_eps
        x = mx.fast.layer_norm(
            x + _dense(self.attend(x, rows), self.attention_out), *self.attention_norm, eps
        )
        return mx.fast.layer_norm(x + _dense(gelu(_dense(x, self.mlp_in)), self.mlp_out), *self.mlp_norm, eps)

    def attend(self, x: mx.array, rows: mx.array) -> mx.array:
        qkv = _dense(x, self.qkv).reshape(1, len(x), -1, self.config.head_size).swapaxes(1, 2)
        query, key, value = mx.split(qkv, 3, axis=1)
        to_places = _by_distance(query, self.distance_keys[:, :, rows[0]])
        from_places = _by_distance(key, self.distance_queries[:, :, rows[1]])
        bias = to_places + from_places.swapaxes(2, 3)
        mixed = mx.fast.scaled_dot_product_attention(query, key, value, scale=1.0, mask=bias)
        return mixed.swapaxes(1, 2).reshape(x.shape)


class Deberta:
    def __init__(self, config: DebertaConfig, weights: EncoderWeights, dtype: mx.Dtype) -> None:
        self.config, self.dtype = config, dtype
        self.embeddings = weights.embeddings()
        self.embedding_norm = _pair(read_affine(weights, "embeddings.LayerNorm"), mx.float32)
        self.blocks = [Block(config, layer, dtype) for layer in read_layers(config, weights)]

    def __call__(self, ids: Sequence[int]) -> Floats:
        tokens = mx.array(self.embeddings.rows(ids))
        x = mx.fast.layer_norm(tokens, *self.embedding_norm, self.config.layer_norm_eps).astype(self.dtype)
        rows = mx.array(self.config.distance_rows(len(ids)))
        for block in self.blocks:
            x = block(x, rows)
        return np.array(x.astype(mx.float32))
