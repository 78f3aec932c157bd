"""What the OpenVINO graphs share."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from realstop_server.architectures import EncoderConfig
from realstop_server.backends.quiet_openvino import ops
from realstop_server.formats import Floats
from realstop_server.tensor_file import Table

Node = Any
MASKED = np.float32(-1e9)
TO_THE_END = np.iinfo(np.int64).max
SWAP_TOKENS_AND_HEADS = [0, 2, 1, 3]
# The runtime generates kernels for each new length, which costs about as much as the call itself and keeps
# a megabyte. Rounding up to a multiple of this costs less.
LENGTH_STEP = 8


def padded(embeddings: Table, ids: Sequence[int]) -> tuple[Floats, Floats]:
    """The tokens' embeddings, [1, length, hidden], and the mask that hides the padding, [1, 1, 1, length]."""
    padding = (0, -len(ids) % LENGTH_STEP)
    mask = np.pad(np.zeros(len(ids), np.float32), padding, constant_values=MASKED)
    return np.pad(embeddings.rows(ids), (padding, (0, 0)), "edge")[None], mask[None, None, None]


def linear(x: Node, weight: Floats) -> Node:
    return ops.matmul(x, ops.constant(weight), transpose_a=False, transpose_b=True)


def normalise(x: Node, eps: float) -> Node:
    return ops.mvn(x, [-1], normalize_variance=True, eps=eps, eps_mode="inside_sqrt")


def split_heads(x: Node, config: EncoderConfig) -> Node:
    by_head = [0, 0, config.num_attention_heads, config.head_size]
    return ops.transpose(ops.reshape(x, by_head, True), SWAP_TOKENS_AND_HEADS)


def join_heads(x: Node, config: EncoderConfig) -> Node:
    return ops.reshape(ops.transpose(x, SWAP_TOKENS_AND_HEADS), [0, 0, config.hidden_size], True)


def rotate(heads: Node, cos: Node, sin: Node, *, half: int) -> Node:
    # In exactly this form, the runtime recognises it and runs one rotary kernel.
    first = ops.slice(heads, [0], [half], [1], [3])
    second = ops.slice(heads, [half], [TO_THE_END], [1], [3])
    turned = ops.concat([ops.multiply(second, np.float32(-1)), first], -1)
    return ops.add(ops.multiply(heads, cos), ops.multiply(turned, sin))
