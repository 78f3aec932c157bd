"""An encoder's weights, with its LoRA merged in."""

from pathlib import Path

from realstop.errors import RealStopError
from realstop_server.architectures import EncoderConfig
from realstop_server.formats import Floats
from realstop_server.tensor_file import Table, TensorFile, read_tensors, widen


class EncoderWeights:
    """Reads one module's weight at a time, so that a back end never holds the model twice."""

    def __init__(self, config: EncoderConfig, model: Path, adapter: Path | None = None) -> None:
        self.config = config
        self._file = TensorFile(model)
        self._lora = read_tensors(adapter) if adapter else {}
        shapes = config.tensor_shapes()
        stored = self._file.shapes
        # A checkpoint saved with a task head keeps the encoder under a prefix.
        self._prefix = config.task_prefix * (f"{config.task_prefix}{config.embeddings}.weight" in stored)
        for name, shape in shapes.items():
            if stored.get(self._prefix + name) != shape:
                raise RealStopError(f"{model} has no {name} of shape {shape}, as config.json needs")
        for name in self._lora:
            module, _, part = name.rpartition(".")
            if part not in ("lora_a", "lora_b") or not self._lora_fits(
                module, shapes.get(f"{module}.weight")
            ):
                raise RealStopError(f"{adapter}: {name!r} is not half of a LoRA pair that fits this encoder")

    def embeddings(self) -> Table:
        return self._file.table(f"{self._prefix}{self.config.embeddings}.weight")

    def merged(self, module: str) -> Floats:
        weight = widen(self._file.stored(f"{self._prefix}{module}.weight"))
        if f"{module}.lora_a" in self._lora:
            weight += self._lora[f"{module}.lora_b"] @ self._lora[f"{module}.lora_a"]
        return weight

    def bias(self, module: str) -> Floats:
        return widen(self._file.stored(f"{self._prefix}{module}.bias"))

    def _lora_fits(self, module: str, shape: tuple[int, ...] | None) -> bool:
        a, b = self._lora.get(f"{module}.lora_a"), self._lora.get(f"{module}.lora_b")
        if a is None or b is None or module == self.config.embeddings or not a.ndim == b.ndim == 2:
            return False
        return b.shape[1] == a.shape[0] and (b.shape[0], a.shape[1]) == shape
