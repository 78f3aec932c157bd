"""DeBERTa with a LoRA on its upper layers, written to train fast on a CPU."""

from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from realstop_server.architectures.deberta import LINEARS, DebertaConfig
from realstop_server.formats.evidence_input import Ids

RANK = 32


def _by_distance(scores: Tensor) -> Tensor:
    """[.., n, 2n] with column c for the offset c - n, to [.., n, n] with [i, j] for the offset j - i."""
    length = scores.shape[-2]
    return scores.flatten(-2)[..., length:].view(*scores.shape[:-1], -1)[..., :length]


class Encoder(nn.Module):
    def __init__(self, base: Path, layers: int, frozen: int) -> None:
        super().__init__()
        self.config = DebertaConfig.model_validate_json((base / "config.json").read_bytes())
        self.layers = layers
        self._stored = {
            name.removeprefix(self.config.task_prefix): value
            for name, value in load_file(base / "model.safetensors").items()
        }
        self.adapted = [f"encoder.layer.{at}.{name}" for at in range(frozen, layers) for name in LINEARS]
        shapes = [self._stored[f"{name}.weight"].shape for name in self.adapted]
        self.lora_a = nn.ParameterList(torch.randn(RANK, inputs) / inputs**0.5 for _, inputs in shapes)
        self.lora_b = nn.ParameterList(torch.zeros(outputs, RANK) for outputs, _ in shapes)
        fast = torch.cpu._is_avx512_bf16_supported()
        self.compute_in(torch.bfloat16 if fast else torch.float32)

    def compute_in(self, precision: torch.dtype) -> "Encoder":
        self.precision = precision
        self.base = {
            name: value if "word_embeddings" in name else value.to(precision)
            for name, value in self._stored.items()
        }
        self._distances = self._norm(self.base["encoder.rel_embeddings.weight"], "encoder.LayerNorm")
        self._projected = {
            name: self._base_linear(self._distances, name)
            for at in range(self.layers)
            for name in (f"encoder.layer.{at}.{linear}" for linear in LINEARS[:2])
        }
        return self

    def adapter(self) -> dict[str, Tensor]:
        tensors: dict[str, Tensor] = {}
        for name, a, b in zip(self.adapted, self.lora_a, self.lora_b, strict=True):
            tensors |= {f"{name}.lora_a": a.detach().half(), f"{name}.lora_b": b.detach().half()}
        return tensors

    def forward(self, turns: Sequence[Ids]) -> Tensor:
        """The last hidden states, padded."""
        ids = pad_sequence([torch.tensor(turn) for turn in turns], True, -1)
        embedded = self.base["embeddings.word_embeddings.weight"][ids.clamp(min=0)].to(self.precision)
        states = self._norm(embedded, "embeddings.LayerNorm")
        mask = torch.where(ids >= 0, 0.0, -torch.inf).to(self.precision)[None, :, None]
        rows = torch.from_numpy(self.config.distance_rows(ids.shape[1]))
        for at in range(self.layers):
            name = f"encoder.layer.{at}"
            attended = self._attend(states, f"{name}.attention.self", mask, rows)
            states = states + self._linear(attended, f"{name}.attention.output.dense")
            states = self._norm(states, f"{name}.attention.output.LayerNorm")
            inner = functional.gelu(self._linear(states, f"{name}.intermediate.dense"))
            states = self._norm(
                states + self._linear(inner, f"{name}.output.dense"), f"{name}.output.LayerNorm"
            )
        return states.float()

    def _attend(self, states: Tensor, name: str, mask: Tensor, rows: Tensor) -> Tensor:
        count, length, _ = states.shape
        heads, scale = self.config.num_attention_heads, (3 * self.config.head_size) ** -0.5

        def by_head(values: Tensor) -> Tensor:
            return values.reshape(-1, heads, self.config.head_size).transpose(0, 1).contiguous()

        def of_distances(linear: str, rows: Tensor) -> Tensor:
            return by_head(self._adapt(self._projected[linear][rows], self._distances[rows], linear))

        def by_turn(values: Tensor) -> Tensor:
            return values.view(heads, count, length, -1)

        query = by_head(self._linear(states, f"{name}.query_proj")) * scale
        key = by_head(self._linear(states, f"{name}.key_proj"))
        value = by_head(self._linear(states, f"{name}.value_proj"))
        to_places = query @ of_distances(f"{name}.key_proj", rows[0]).mT
        from_places = key @ (of_distances(f"{name}.query_proj", rows[1]) * scale).mT
        scores = by_turn(query) @ by_turn(key).mT
        scores.add_(_by_distance(by_turn(to_places))).add_(_by_distance(by_turn(from_places)).mT)
        attended = scores.add_(mask).softmax(-1) @ by_turn(value)
        return attended.permute(1, 2, 0, 3).reshape(states.shape)

    def _norm(self, states: Tensor, name: str) -> Tensor:
        weight, bias = self.base[f"{name}.weight"], self.base[f"{name}.bias"]
        return functional.layer_norm(states, weight.shape, weight, bias, self.config.layer_norm_eps)

    def _base_linear(self, states: Tensor, name: str) -> Tensor:
        return functional.linear(states, self.base[f"{name}.weight"], self.base[f"{name}.bias"])

    def _linear(self, states: Tensor, name: str) -> Tensor:
        flat = states.flatten(0, -2)
        return self._adapt(self._base_linear(flat, name), flat, name).view(*states.shape[:-1], -1)

    def _adapt(self, out: Tensor, states: Tensor, name: str) -> Tensor:
        if name not in self.adapted:
            return out
        at = self.adapted.index(name)
        low = functional.linear(states, self.lora_a[at].to(self.precision))
        return out.addmm_(low, self.lora_b[at].to(self.precision).T)
