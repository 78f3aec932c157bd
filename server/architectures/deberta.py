"""DeBERTa-v3, which transformers calls `deberta-v2`."""

from typing import ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import PositiveFloat, PositiveInt, model_validator

from realstop_server.architectures.sizes import Sizes

LINEARS = (
    "attention.self.query_proj",
    "attention.self.key_proj",
    "attention.self.value_proj",
    "attention.output.dense",
    "intermediate.dense",
    "output.dense",
)
NORMS = ("attention.output.LayerNorm", "output.LayerNorm")


class DebertaConfig(Sizes, frozen=True):
    embeddings: ClassVar[str] = "embeddings.word_embeddings"
    task_prefix: ClassVar[str] = "deberta."

    model_type: Literal["deberta-v2"]
    max_position_embeddings: PositiveInt = 512
    position_buckets: PositiveInt
    layer_norm_eps: PositiveFloat = 1e-7
    hidden_act: Literal["gelu"] = "gelu"
    relative_attention: Literal[True]
    share_att_key: Literal[True]
    position_biased_input: Literal[False]
    norm_rel_ebd: Literal["layer_norm"]
    pos_att_type: tuple[Literal["p2c"], Literal["c2p"]] | Literal["p2c|c2p"]
    max_relative_positions: Literal[-1] = -1
    type_vocab_size: Literal[0] = 0
    conv_kernel_size: Literal[0] = 0

    @model_validator(mode="after")
    def _sizes_agree(self) -> Self:
        if self.hidden_size % self.num_attention_heads:
            raise ValueError("hidden_size must be a multiple of num_attention_heads")
        if not 2 <= self.position_buckets < 2 * (self.max_position_embeddings - 1):
            raise ValueError("position_buckets does not fit max_position_embeddings")
        return self

    def distance_rows(self, length: int) -> NDArray[np.int64]:
        """Rows of the table of distances, [2, 2 * length], for a query and then for a key.

        Column c is for the other token being c - length places ahead. Far distances share rows.
        """
        behind, near = length - np.arange(2 * length), self.position_buckets // 2
        far = np.log(np.maximum(abs(behind), near) / near) / np.log((self.max_position_embeddings - 1) / near)
        bucket = np.where(abs(behind) <= near, behind, np.sign(behind) * (np.ceil(far * (near - 1)) + near))
        rows = np.stack([bucket, -bucket]).astype(np.int64) + self.position_buckets
        return rows.clip(0, 2 * self.position_buckets - 1)

    def tensor_shapes(self) -> dict[str, tuple[int, ...]]:
        hidden, inner = self.hidden_size, self.intermediate_size
        biased: dict[str, tuple[int, ...]] = {
            "embeddings.LayerNorm": (hidden,),
            "encoder.LayerNorm": (hidden,),
        }
        for at in range(self.num_hidden_layers):
            shapes = (*[(hidden, hidden)] * 4, (inner, hidden), (hidden, inner), (hidden,), (hidden,))
            modules = (*LINEARS, *NORMS)
            biased |= {
                f"encoder.layer.{at}.{name}": shape for name, shape in zip(modules, shapes, strict=True)
            }
        return {
            f"{self.embeddings}.weight": (self.vocab_size, hidden),
            "encoder.rel_embeddings.weight": (2 * self.position_buckets, hidden),
            **{f"{module}.weight": shape for module, shape in biased.items()},
            **{f"{module}.bias": shape[:1] for module, shape in biased.items()},
        }
