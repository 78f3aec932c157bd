"""ModernBERT in MLX."""

from collections.abc import Sequence

import mlx.core as mx
import numpy as np
from mlx.nn.layers.activations import gelu

from realstop_server.architectures.modernbert import ModernBertConfig
from realstop_server.backends.mlx_arrays import loaded
from realstop_server.formats import Floats
from realstop_server.weights import EncoderWeights


class Layer:
    def __init__(
        self, config: ModernBertConfig, weights: EncoderWeights, index: int, dtype: mx.Dtype
    ) -> None:
        def load(module: str) -> mx.array:
            return loaded(weights.merged(f"layers.{index}.{module}"), dtype)

        self.config = config
        self.local = self.config.is_local(index)
        self.attention_norm = load("attn_norm") if index else None
        self.qkv, self.attention_out = load("attn.Wqkv"), load("attn.Wo")
        self.mlp_norm, self.mlp_in, self.mlp_out = load("mlp_norm"), load("mlp.Wi"), load("mlp.Wo")

    def __call__(self, x: mx.array, window: mx.array | None) -> mx.array:
        x = x + self.attend(x, window if self.local else None)
        normed = mx.fast.layer_norm(x, self.mlp_norm, None, self.config.norm_eps)
        value, gate = mx.split(normed @ self.mlp_in.T, 2, axis=-1)
        activated: mx.array = gelu(value)
        return x + (activated * gate) @ self.mlp_out.T

    def attend(self, x: mx.array, mask: mx.array | None) -> mx.array:
        config, heads, size = self.config, self.config.num_attention_heads, self.config.head_size
        if self.attention_norm is not None:
            x = mx.fast.layer_norm(x, self.attention_norm, None, config.norm_eps)
        qkv = (x @ self.qkv.T).reshape(1, -1, 3 * heads, size).transpose(0, 2, 1, 3)
        theta = config.rope_theta(self.local)
        qk = mx.fast.rope(qkv[:, : 2 * heads], size, traditional=False, base=theta, scale=1.0, offset=0)
        mixed = mx.fast.scaled_dot_product_attention(
            qk[:, :heads], qk[:, heads:], qkv[:, 2 * heads :], scale=size**-0.5, mask=mask
        )
        return mixed.transpose(0, 2, 1, 3).reshape(x.shape) @ self.attention_out.T


class ModernBert:
    def __init__(self, config: ModernBertConfig, weights: EncoderWeights, dtype: mx.Dtype) -> None:
        self.config = config
        self.embeddings = loaded(weights.merged(config.embeddings), dtype)
        self.embedding_norm = loaded(weights.merged("embeddings.norm"), dtype)
        self.layers = [Layer(config, weights, index, dtype) for index in range(self.config.num_hidden_layers)]
        self.final_norm = loaded(weights.merged("final_norm"), mx.float32)

    def __call__(self, ids: Sequence[int]) -> Floats:
        eps, reach = self.config.norm_eps, self.config.reach
        window = None
        if len(ids) > reach + 1:
            positions = mx.arange(len(ids))
            window = mx.abs(positions[:, None] - positions[None, :]) <= reach
        x = mx.fast.layer_norm(self.embeddings[mx.array(list(ids))], self.embedding_norm, None, eps)
        for layer in self.layers:
            x = layer(x, window)
        return np.array(mx.fast.layer_norm(x.astype(mx.float32), self.final_norm, None, eps))
