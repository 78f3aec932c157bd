"""What every model's config.json gives."""

from pydantic import BaseModel, PositiveInt


class Sizes(BaseModel, frozen=True):
    """In each kind of config, a setting that the back ends do not implement has one allowed value."""

    vocab_size: PositiveInt
    hidden_size: PositiveInt
    intermediate_size: PositiveInt
    num_hidden_layers: PositiveInt
    num_attention_heads: PositiveInt

    @property
    def head_size(self) -> int:
        return self.hidden_size // self.num_attention_heads
