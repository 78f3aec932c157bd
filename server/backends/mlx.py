"""The MLX back end. One sequence at a time, so there is no padding to mask."""

import mlx.core as mx

from realstop_server.architectures.deberta import DebertaConfig
from realstop_server.backends import FULL_PRECISION
from realstop_server.backends.mlx_deberta import Deberta
from realstop_server.backends.mlx_modernbert import ModernBert
from realstop_server.formats import Encode
from realstop_server.weights import EncoderWeights

DTYPES = {"fp16": mx.float16, FULL_PRECISION: mx.float32}
# MLX keeps freed buffers by size, so without a limit each new input length adds to the cache.
CACHE_LIMIT = 256 << 20


def precisions() -> tuple[str, ...]:
    # MLX's CPU kernels are faulty in fp16.
    return ("fp16", FULL_PRECISION) if mx.metal.is_available() else (FULL_PRECISION,)


def build_encoder(weights: EncoderWeights, precision: str) -> Encode:
    mx.set_cache_limit(CACHE_LIMIT)
    config, dtype = weights.config, DTYPES[precision]
    model: Encode = (
        Deberta(config, weights, dtype)
        if isinstance(config, DebertaConfig)
        else ModernBert(config, weights, dtype)
    )
    if mx.metal.is_available():
        # Unwired memory is paged back in on the first call after idle, and most stops come after idle.
        most = int(mx.device_info()["max_recommended_working_set_size"])
        mx.set_wired_limit(min(mx.get_active_memory() + CACHE_LIMIT, most))
    return model
