"""Handing weights to MLX."""

import mlx.core as mx

from realstop_server.formats import Floats


def loaded(values: Floats, dtype: mx.Dtype) -> mx.array:
    array = mx.array(values).astype(dtype)
    mx.eval(array)  # a lazy array can be evaluated only by the thread that made it
    return array
