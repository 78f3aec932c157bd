"""A Granite language model's files, and what a runtime must do with them."""

from collections.abc import Sequence
from typing import Any, Literal, Protocol

from numpy.typing import NDArray
from pydantic import PositiveFloat, PositiveInt

from realstop.errors import RealStopError
from realstop_server.architectures.sizes import Sizes
from realstop_server.formats import Floats
from realstop_server.installed import InstalledPack
from realstop_server.json_files import read_json
from realstop_server.tensor_file import TensorFile

EMBEDDINGS = "embed_tokens"
MAX_TOKENS = 8192


class GraniteConfig(Sizes, frozen=True):
    """A setting that the CPU graph does not implement has one allowed value, so that it is refused."""

    model_type: Literal["granite"]
    num_key_value_heads: PositiveInt
    rms_norm_eps: PositiveFloat
    rope_theta: PositiveFloat
    attention_multiplier: PositiveFloat
    embedding_multiplier: PositiveFloat
    residual_multiplier: PositiveFloat
    logits_scaling: PositiveFloat
    tie_word_embeddings: Literal[True]
    hidden_act: Literal["silu"] = "silu"
    attention_bias: Literal[False]
    mlp_bias: Literal[False]
    rope_scaling: None = None


class Decoder(Protocol):
    def read(self, ids: Sequence[int], start: int) -> Floats:
        """Read on from position `start`, forgetting what came after it. Returns the last hidden state."""


class GraniteWeights:
    def __init__(self, pack: InstalledPack) -> None:
        if missing := {"config.json", "tokenizer.json"}.difference(pack.record.pinned.files):
            raise RealStopError(f"the manifest lists no {min(missing)} for {pack.name}")
        self.folder = pack.folder
        self.config = read_json(pack.folder / "config.json", GraniteConfig)
        self.files = [pack.folder / name for name in pack.record.pinned.files if name.startswith("model")]
        self._homes = {name: file for file in map(TensorFile, self.files) for name in file.shapes}
        for module, shape in _module_shapes(self.config).items():
            name = f"model.{module}.weight"
            if name not in self._homes or self._homes[name].shapes[name] != shape:
                raise RealStopError(f"{pack.folder} has no {name} of shape {shape}, as config.json needs")

    def stored(self, module: str) -> NDArray[Any]:
        """A weight at its size in the file, to be passed through `widen`."""
        name = f"model.{module}.weight"
        return self._homes[name].stored(name)


def _module_shapes(config: GraniteConfig) -> dict[str, tuple[int, ...]]:
    hidden, inner = config.hidden_size, config.intermediate_size
    shared = config.num_key_value_heads * config.head_size
    in_a_layer = {
        "input_layernorm": (hidden,),
        "self_attn.q_proj": (hidden, hidden),
        "self_attn.k_proj": (shared, hidden),
        "self_attn.v_proj": (shared, hidden),
        "self_attn.o_proj": (hidden, hidden),
        "post_attention_layernorm": (hidden,),
        "mlp.gate_proj": (inner, hidden),
        "mlp.up_proj": (inner, hidden),
        "mlp.down_proj": (hidden, inner),
    }
    layers = range(config.num_hidden_layers)
    shapes = {f"layers.{layer}.{module}": shape for layer in layers for module, shape in in_a_layer.items()}
    return {EMBEDDINGS: (config.vocab_size, hidden), "norm": (hidden,), **shapes}
