"""A pack's tensors: the encoder's, with its LoRA merged in, and the head's."""

from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401  (teaches numpy bfloat16, in which base models are often stored)
import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from realstop.errors import RealStopError
from realstop_server.encoder_config import EncoderConfig
from realstop_server.formats import Floats

EMBEDDINGS = "embeddings.tok_embeddings"


def read_tensors(path: Path) -> dict[str, Floats]:
    with _open(path) as file:
        return {name: file.get_tensor(name).astype(np.float32) for name in file.keys()}  # noqa: SIM118


class EncoderWeights:
    """Reads one module's weight at a time, so that a back end never holds the model twice."""

    def __init__(self, config: EncoderConfig, model: Path, adapter: Path | None = None) -> None:
        self.config = config
        self._path = model
        self._lora = read_tensors(adapter) if adapter else {}
        shapes = _module_shapes(config)
        with _open(model) as file:
            stored = {name: tuple(file.get_slice(name).get_shape()) for name in file.keys()}  # noqa: SIM118
        # A checkpoint saved with a task head keeps the encoder under `model.`.
        self._prefix = "model." if f"model.{EMBEDDINGS}.weight" in stored else ""
        for module, shape in shapes.items():
            if stored.get(f"{self._prefix}{module}.weight") != shape:
                raise RealStopError(f"{model} has no {module}.weight of shape {shape}, as config.json needs")
        for name in self._lora:
            module, _, part = name.rpartition(".")
            if part not in ("lora_a", "lora_b") or not self._lora_fits(module, shapes.get(module)):
                raise RealStopError(f"{adapter}: {name!r} is not half of a LoRA pair that fits this encoder")

    def stored(self, module: str) -> NDArray[Any]:
        """The base model's weight, in the precision of its file."""
        # Opened anew each time: the pages of a mapped file count as ours until it is closed.
        with _open(self._path) as file:
            weight: NDArray[Any] = file.get_tensor(f"{self._prefix}{module}.weight")
        return weight

    def merged(self, module: str) -> Floats:
        weight = self.stored(module).astype(np.float32, copy=False)
        if f"{module}.lora_a" in self._lora:
            weight += self._lora[f"{module}.lora_b"] @ self._lora[f"{module}.lora_a"]
        return weight

    def _lora_fits(self, module: str, shape: tuple[int, ...] | None) -> bool:
        a, b = self._lora.get(f"{module}.lora_a"), self._lora.get(f"{module}.lora_b")
        if a is None or b is None or module == EMBEDDINGS or not a.ndim == b.ndim == 2:
            return False
        return b.shape[1] == a.shape[0] and (b.shape[0], a.shape[1]) == shape


def _open(path: Path) -> Any:
    try:
        return safe_open(path, framework="numpy")
    except (SafetensorError, OSError) as error:
        raise RealStopError(f"{path} is not a readable safetensors file: {error}") from error


def _module_shapes(config: EncoderConfig) -> dict[str, tuple[int, ...]]:
    hidden, inner = config.hidden_size, config.intermediate_size
    shapes = {EMBEDDINGS: (config.vocab_size, hidden), "embeddings.norm": (hidden,), "final_norm": (hidden,)}
    for layer in range(config.num_hidden_layers):
        if layer:
            shapes[f"layers.{layer}.attn_norm"] = (hidden,)
        shapes[f"layers.{layer}.attn.Wqkv"] = (3 * hidden, hidden)
        shapes[f"layers.{layer}.attn.Wo"] = (hidden, hidden)
        shapes[f"layers.{layer}.mlp_norm"] = (hidden,)
        shapes[f"layers.{layer}.mlp.Wi"] = (2 * inner, hidden)
        shapes[f"layers.{layer}.mlp.Wo"] = (hidden, inner)
    return shapes
