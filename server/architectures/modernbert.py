"""ModernBERT, with its config.json in the form of transformers 4 or 5."""

from typing import ClassVar, Literal, Self

from pydantic import BaseModel, PositiveFloat, PositiveInt, model_validator

from realstop_server.architectures.sizes import Sizes

LayerType = Literal["full_attention", "sliding_attention"]


class Rope(BaseModel):
    rope_type: Literal["default"] = "default"
    rope_theta: PositiveFloat | None = None


class ModernBertConfig(Sizes, frozen=True):
    embeddings: ClassVar[str] = "embeddings.tok_embeddings"
    task_prefix: ClassVar[str] = "model."

    model_type: Literal["modernbert"]
    max_position_embeddings: PositiveInt = 8192
    local_attention: PositiveInt = 128
    norm_eps: PositiveFloat = 1e-5
    hidden_activation: Literal["gelu"] = "gelu"
    attention_bias: Literal[False] = False
    mlp_bias: Literal[False] = False
    norm_bias: Literal[False] = False
    rope_scaling: None = None
    # transformers 5
    layer_types: list[LayerType] | None = None
    rope_parameters: dict[LayerType, Rope] | None = None
    # transformers 4
    global_attn_every_n_layers: PositiveInt = 3
    global_rope_theta: PositiveFloat = 160_000.0
    local_rope_theta: PositiveFloat | None = 10_000.0  # null means the global one

    @model_validator(mode="after")
    def _sizes_agree(self) -> Self:
        if self.hidden_size % (2 * self.num_attention_heads):
            raise ValueError("hidden_size must be an even multiple of num_attention_heads")
        if self.layer_types is not None and len(self.layer_types) < self.num_hidden_layers:
            raise ValueError("layer_types is shorter than num_hidden_layers")
        return self

    @property
    def reach(self) -> int:
        """How many tokens to each side a local layer sees."""
        return self.local_attention // 2

    def is_local(self, layer: int) -> bool:
        if self.layer_types is not None:
            return self.layer_types[layer] == "sliding_attention"
        return layer % self.global_attn_every_n_layers != 0

    def rope_theta(self, local: bool) -> float:
        rope = (self.rope_parameters or {}).get("sliding_attention" if local else "full_attention")
        if rope and rope.rope_theta:
            return rope.rope_theta
        return self.local_rope_theta if local and self.local_rope_theta else self.global_rope_theta

    def tensor_shapes(self) -> dict[str, tuple[int, ...]]:
        hidden, inner = self.hidden_size, self.intermediate_size
        shapes: dict[str, tuple[int, ...]] = {self.embeddings: (self.vocab_size, hidden)}
        shapes["embeddings.norm"] = shapes["final_norm"] = (hidden,)
        for layer in range(self.num_hidden_layers):
            if layer:
                shapes[f"layers.{layer}.attn_norm"] = (hidden,)
            shapes[f"layers.{layer}.attn.Wqkv"] = (3 * hidden, hidden)
            shapes[f"layers.{layer}.attn.Wo"] = (hidden, hidden)
            shapes[f"layers.{layer}.mlp_norm"] = (hidden,)
            shapes[f"layers.{layer}.mlp.Wi"] = (2 * inner, hidden)
            shapes[f"layers.{layer}.mlp.Wo"] = (hidden, inner)
        return {f"{module}.weight": shape for module, shape in shapes.items()}
