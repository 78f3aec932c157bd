"""ModernBERT with LoRA, for training on a CPU: passages are packed without padding, and the frozen
lower layers run once for each."""

import json
from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from realstop_server.formats.evidence_input import MAX_TOKENS

Ids = tuple[int, ...]
ADAPTED = ("attn.Wqkv", "attn.Wo", "mlp.Wi", "mlp.Wo")
RANK, SCALE = 16, 2.0


def _pack(lengths: Sequence[int]) -> tuple[Tensor, Tensor, Tensor]:
    """First fit into rows of MAX_TOKENS: each token's slot, and each slot's passage and position."""
    used: list[int] = []
    starts = [0] * len(lengths)
    for at in sorted(range(len(lengths)), key=lambda at: -lengths[at]):
        row = next((row for row, taken in enumerate(used) if taken + lengths[at] <= MAX_TOKENS), len(used))
        if row == len(used):
            used.append(0)
        starts[at] = row * MAX_TOKENS + used[row]
        used[row] += lengths[at]
    within = torch.cat([torch.arange(length) for length in lengths])
    counts = torch.tensor(lengths)
    slots = torch.tensor(starts).repeat_interleave(counts) + within
    passage = torch.full((len(used) * MAX_TOKENS,), -1)
    passage[slots] = torch.arange(len(lengths)).repeat_interleave(counts)
    return slots, passage.view(-1, MAX_TOKENS), within


class Encoder(nn.Module):
    def __init__(self, base: Path, layers: int, frozen: int) -> None:
        super().__init__()
        self.settings = json.loads((base / "config.json").read_text())
        self.layers, self.frozen = layers, frozen
        self.compute = torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32
        stored = {
            name.removeprefix("model."): value
            for name, value in load_file(base / "model.safetensors").items()
        }
        self.base = {
            name: value.to(self.compute if value.ndim > 1 else torch.float32)
            for name, value in stored.items()
        }
        self.adapted = [f"layers.{layer}.{module}" for layer in range(frozen, layers) for module in ADAPTED]
        shapes = [self.base[f"{name}.weight"].shape for name in self.adapted]
        self.lora_a = nn.ParameterList(
            torch.randn(RANK, inputs) / (3 * inputs) ** 0.5 for _, inputs in shapes
        )
        self.lora_b = nn.ParameterList(torch.zeros(outputs, RANK) for outputs, _ in shapes)
        self._lower: dict[Ids, Tensor] = {}

    def adapter(self) -> dict[str, Tensor]:
        tensors: dict[str, Tensor] = {}
        for name, a, b in zip(self.adapted, self.lora_a, self.lora_b, strict=True):
            tensors |= {f"{name}.lora_a": a.detach().half(), f"{name}.lora_b": (b.detach() * SCALE).half()}
        return tensors

    def in_full_precision(self) -> "Encoder":
        self.compute = torch.float32
        self.base = {name: value.float() for name, value in self.base.items()}
        self._lower.clear()
        return self

    def forward(self, passages: Sequence[Ids]) -> list[Tensor]:
        if new := [ids for ids in passages if ids not in self._lower]:
            with torch.no_grad():
                flat = torch.tensor([token for ids in new for token in ids])
                embedded = self._norm(
                    self.base["embeddings.tok_embeddings.weight"][flat].float(), "embeddings.norm"
                )
                lower = self._run(embedded, new, range(self.frozen)).to(self.compute)
            self._lower.update(zip(new, torch.split(lower, [len(ids) for ids in new]), strict=True))
        states = torch.cat([self._lower[ids] for ids in passages]).float()
        states = self._norm(self._run(states, passages, range(self.frozen, self.layers)), "final_norm")
        return list(torch.split(states, [len(ids) for ids in passages]))

    def _norm(self, states: Tensor, name: str) -> Tensor:
        weight = self.base[f"{name}.weight"]
        return functional.layer_norm(states, weight.shape, weight, eps=self.settings["norm_eps"])

    def _linear(self, states: Tensor, name: str) -> Tensor:
        states = states.to(self.compute)
        out = functional.linear(states, self.base[f"{name}.weight"])
        if name not in self.adapted:
            return out
        at = self.adapted.index(name)
        low = functional.linear(states, self.lora_a[at].to(self.compute))
        return out.addmm_(low, self.lora_b[at].to(self.compute).T, alpha=SCALE)

    def _run(self, tokens: Tensor, passages: Sequence[Ids], layers: range) -> Tensor:
        slots, passage, within = _pack([len(ids) for ids in passages])
        states = tokens.new_zeros(passage.numel(), tokens.shape[1]).index_copy(0, slots, tokens)
        positions = torch.zeros(passage.numel()).index_copy(0, slots, within.float()).view_as(passage)
        together = (passage[:, :, None] == passage[:, None, :])[:, None]
        steps = torch.arange(MAX_TOKENS)
        near = (steps[:, None] - steps).abs() <= self.settings["local_attention"] // 2
        size = self.settings["hidden_size"] // self.settings["num_attention_heads"]
        kinds = {}
        for kind, mask in (("global", together), ("local", together & near)):
            angles = positions[..., None] * self.settings[f"{kind}_rope_theta"] ** (
                -torch.arange(0, size, 2) / size
            )
            cos, sin = angles.cos()[:, :, None], angles.sin()[:, :, None]
            kinds[kind] = (
                torch.where(mask, 0.0, -torch.inf).to(self.compute),
                torch.cat([cos, cos], -1).to(self.compute),
                torch.cat([-sin, sin], -1).to(self.compute),
            )
        for layer in layers:
            name = f"layers.{layer}"
            mask, cos, sin = kinds[
                "local" if layer % self.settings["global_attn_every_n_layers"] else "global"
            ]
            normed = self._norm(states, f"{name}.attn_norm") if layer else states
            query, key, value = (
                self._linear(normed, f"{name}.attn.Wqkv").view(*passage.shape, 3, -1, size).unbind(2)
            )
            query, key = (part * cos + part.roll(size // 2, -1) * sin for part in (query, key))
            # Spelled out, because the backward pass of torch's fused attention is slow on a CPU.
            query, key, value = (
                part.transpose(1, 2).contiguous() for part in (query * size**-0.5, key, value)
            )
            attended = (query @ key.transpose(2, 3)).add_(mask).softmax(-1) @ value
            states = states + self._linear(attended.transpose(1, 2).reshape(states.shape), f"{name}.attn.Wo")
            inner, gate = self._linear(self._norm(states, f"{name}.mlp_norm"), f"{name}.mlp.Wi").chunk(2, -1)
            states = states + self._linear(functional.gelu(inner.contiguous()) * gate, f"{name}.mlp.Wo")
        return states[slots]
