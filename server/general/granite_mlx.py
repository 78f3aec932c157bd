"""Granite on mlx-lm, with 8-bit weights as on the CPU."""

from collections.abc import Sequence

import mlx.core as mx
import numpy as np
from mlx.nn.layers.quantized import quantize
from mlx_lm.models.cache import make_prompt_cache, trim_prompt_cache
from mlx_lm.utils import load_model

from realstop.errors import RealStopError
from realstop_server.backends.mlx import CACHE_LIMIT
from realstop_server.formats import Floats
from realstop_server.general.granite import GraniteWeights
from realstop_server.general.judge import Checkpoint


class MlxDecoder:
    def __init__(self, weights: GraniteWeights, checkpoint: Checkpoint) -> None:
        # mlx-lm reads every file that is named like a weight, whether or not it was verified.
        if strays := set(weights.folder.glob("model*.safetensors")) - set(weights.files):
            raise RealStopError(f"{min(strays)} is not one of the model's pinned files: remove it")
        mx.set_cache_limit(CACHE_LIMIT)
        model, _ = load_model(weights.folder, lazy=True, model_config={"model_file": None})
        if not mx.metal.is_available():
            model.set_dtype(mx.float32)  # MLX's CPU kernels are faulty in 16 bits
        quantize(model, bits=8)
        for layer in model.layers:  # one at a time, so that the 16-bit weights are never all in memory
            checkpoint()
            mx.eval(layer.parameters())
        mx.eval(model.parameters())
        self._body = model.model
        self._past = make_prompt_cache(model)

    def read(self, ids: Sequence[int], start: int) -> Floats:
        trim_prompt_cache(self._past, self._past[0].offset - start)
        return np.array(self._body(mx.array([list(ids)]), self._past)[0, -1].astype(mx.float32))
