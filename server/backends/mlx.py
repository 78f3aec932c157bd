"""ModernBERT in MLX. One sequence at a time, so there is no padding to mask."""

from collections.abc import Sequence

import mlx.core as mx
import numpy as np
from mlx.nn.layers.activations import gelu

from realstop_server.backends import FULL_PRECISION
from realstop_server.formats import Encode, Floats
from realstop_server.weights import EMBEDDINGS, EncoderWeights

DTYPES = {"fp16": mx.float16, FULL_PRECISION: mx.float32}
# MLX keeps freed buffers by size, so without a limit each new input length adds to the cache.
CACHE_LIMIT = 256 << 20


def precisions() -> tuple[str, ...]:
    # MLX's CPU kernels are faulty in fp16.
    return ("fp16", FULL_PRECISION) if mx.metal.is_available() else (FULL_PRECISION,)


def build_encoder(weights: EncoderWeights, precision: str) -> Encode:
    mx.set_cache_limit(CACHE_LIMIT)
    model = ModernBert(weights, DTYPES[precision])
    if mx.metal.is_available():
        # Unwired memory is paged back in on the first call after idle, and most stops come after idle.
        most = int(mx.device_info()["max_recommended_working_set_size"])
        mx.set_wired_limit(min(mx.get_active_memory() + CACHE_LIMIT, most))
    return model


def _load(weights: EncoderWeights, module: str, dtype: mx.Dtype) -> mx.array:
    weight = mx.array(weights.merged(module)).astype(dtype)
    mx.eval(weight)  # a lazy array can be evaluated only by the thread that made it
    return weight


class Layer:
    def __init__(self, weights: EncoderWeights, index: int, dtype: mx.Dtype) -> None:
        def load(module: str) -> mx.array:
            return _load(weights, f"layers.{index}.{module}", dtype)

        self.config = weights.config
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
    def __init__(self, weights: EncoderWeights, dtype: mx.Dtype) -> None:
        self.config = weights.config
        self.embeddings = _load(weights, EMBEDDINGS, dtype)
        self.embedding_norm = _load(weights, "embeddings.norm", dtype)
        self.layers = [Layer(weights, index, dtype) for index in range(self.config.num_hidden_layers)]
        self.final_norm = _load(weights, "final_norm", mx.float32)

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
