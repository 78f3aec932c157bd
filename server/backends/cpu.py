"""ModernBERT as an OpenVINO graph, for any input length with no padding."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from realstop_server.backends import FULL_PRECISION
from realstop_server.backends.quiet_openvino import ops, ov
from realstop_server.encoder_config import EncoderConfig
from realstop_server.formats import Encode, Floats
from realstop_server.weights import EMBEDDINGS, EncoderWeights

Node = Any
HINTS = {"bf16": "bf16", FULL_PRECISION: "f32"}


def precisions() -> tuple[str, ...]:
    native = ov.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    return ("bf16", FULL_PRECISION) if "BF16" in native else (FULL_PRECISION,)


def build_encoder(weights: EncoderWeights, precision: str) -> Encode:
    return CpuEncoder(weights, precision)


class CpuEncoder:
    def __init__(self, weights: EncoderWeights, precision: str) -> None:
        self._config = config = weights.config
        self._embeddings = weights.stored(EMBEDDINGS)
        self._rotations = [_rotation(config, local) for local in (False, True)]
        options = {
            "INFERENCE_PRECISION_HINT": HINTS[precision],
            "PERFORMANCE_HINT": "LATENCY",
            "ENABLE_CPU_PINNING": False,
        }
        self._request = ov.Core().compile_model(Graph(weights).model(), "CPU", options).create_infer_request()

    def __call__(self, ids: Sequence[int]) -> Floats:
        n = len(ids)
        positions = np.arange(n)
        window = np.where(np.abs(positions[:, None] - positions) <= self._config.reach, 0, -1e9).astype(
            np.float32
        )
        inputs = [self._embeddings[list(ids)].astype(np.float32)[None], window[None, None]]
        inputs += [t[None, None, :n] for pair in self._rotations for t in pair]
        return self._request.infer(inputs)[0][0]


def _rotation(config, local):
    size = config.head_size
    f = 1 / config.rope_theta(local) ** (np.arange(0, size, 2, dtype=np.float32) / size)
    a = np.outer(np.arange(config.max_position_embeddings, dtype=np.float32), np.tile(f, 2))
    return np.cos(a), np.sin(a)


class Graph:
    def __init__(self, weights):
        self.weights, self.config = weights, weights.config
        self.window = ops.parameter([1, 1, -1, -1], np.float32)
        self.rot = [ops.parameter([1, 1, -1, self.config.head_size], np.float32) for _ in range(4)]

    def model(self):
        tokens = ops.parameter([1, -1, self.config.hidden_size], np.float32)
        x = self.norm(tokens, "embeddings.norm")
        for i in range(self.config.num_hidden_layers):
            x = x + self.attend(self.norm(x, f"layers.{i}.attn_norm") if i else x, i)
            v, g = ops.split(
                self.linear(self.norm(x, f"layers.{i}.mlp_norm"), f"layers.{i}.mlp.Wi"), -1, 2
            ).outputs()
            x = x + self.linear(ops.multiply(ops.gelu(v, "erf"), g), f"layers.{i}.mlp.Wo")
        return ov.Model([self.norm(x, "final_norm")], [tokens, self.window, *self.rot])

    def attend(self, x, i):
        c = self.config
        local = c.is_local(i)
        qkv = ops.split(self.linear(x, f"layers.{i}.attn.Wqkv"), -1, 3).outputs()
        q, k, v = (
            ops.transpose(ops.reshape(t, [0, 0, c.num_attention_heads, c.head_size], True), [0, 2, 1, 3])
            for t in qkv
        )
        cos, sin = self.rot[2 * local : 2 * local + 2]

        def rope(t):
            h = c.head_size // 2
            a, b = ops.slice(t, [0], [h], [1], [3]), ops.slice(t, [h], [2**63 - 1], [1], [3])
            return t * cos + ops.concat([ops.multiply(b, np.float32(-1)), a], -1) * sin

        m = ops.scaled_dot_product_attention(rope(q), rope(k), v, self.window if local else None)
        return self.linear(
            ops.reshape(ops.transpose(m, [0, 2, 1, 3]), [0, 0, c.hidden_size], True), f"layers.{i}.attn.Wo"
        )

    def linear(self, x, module):
        return ops.matmul(x, ops.constant(self.weights.merged(module)), False, True)

    def norm(self, x, module):
        return ops.multiply(
            ops.mvn(x, [-1], True, self.config.norm_eps, "inside_sqrt"), self.weights.merged(module)
        )
