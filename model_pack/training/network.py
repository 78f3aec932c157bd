"""The head in torch, as `realstop_server.formats.evidence` runs it, with the losses that train it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from model_pack.training.examples import FLAGS, Example
from realstop.evidence import Evidence
from realstop.evidence.facts import read_facts
from realstop_server.formats.evidence import VECTOR, network_shapes
from realstop_server.formats.evidence_input import Ids, Turn, TurnWriter
from realstop_server.formats.evidence_traits import STARTS, TRAITS
from realstop_server.formats.evidence_words import word_buckets

UNLABELLED = -100


class Item(NamedTuple):
    """An example as the models take it."""

    example: Example
    turn: Turn
    facts: Tensor
    words: list[NDArray[np.int64]]

    @property
    def ids(self) -> Ids:
        return self.turn.ids


def to_item(example: Example, writer: TurnWriter) -> Item:
    evidence = Evidence(example.stop)
    facts = torch.tensor(list(read_facts(evidence).values()))
    return Item(example, writer.write(evidence), facts, word_buckets(evidence))


class Head(nn.Module):
    def __init__(self, sample: Tensor) -> None:
        """From a sample of the encoder's states, whose mean would swamp what differs between turns."""
        super().__init__()
        self.tensors = nn.ParameterDict()
        for name, shape in network_shapes(sample.shape[1]).items():
            spread = 0.0 if name.endswith("bias") else 0.5 * shape[-2 if len(shape) > 1 else 0] ** -0.5
            self.tensors[name] = torch.randn(shape) * spread
        self.tensors["centre"] = nn.Parameter(sample.mean(0), requires_grad=False)
        self.tensors["scale"] = nn.Parameter(1 / sample.std(0), requires_grad=False)
        self.flags = nn.Linear(VECTOR, len(FLAGS))  # only teaches: it is not shipped

    def forward(self, items: Sequence[Item], states: Tensor) -> Tensor:
        """Each item's vector."""
        tensors = self.tensors
        states = (states - tensors["centre"]) * tensors["scale"]
        ends = torch.tensor([item.turn.ends for item in items])
        passage = (torch.arange(states.shape[1])[None, :, None] >= ends[:, None]).sum(2)
        pooled = []
        for at in range(ends.shape[1]):
            inside = (passage == at)[..., None]
            cues = functional.relu(states @ tensors["cues"][at] + tensors["cues_bias"][at]) * inside
            pooled += [cues.amax(1), cues.sum(1) / inside.sum(1)]
        facts = torch.stack([item.facts for item in items])
        return functional.relu(
            torch.cat(pooled, 1) @ tensors["mix"] + facts @ tensors["mix_facts"] + tensors["mix_bias"]
        )

    def logits(self, vectors: Tensor) -> Tensor:
        logits: Tensor = vectors @ self.tensors["out"] + self.tensors["out_bias"]
        return logits

    def traits(self, vectors: Tensor) -> tuple[Tensor, ...]:
        """The logits of each trait."""
        return torch.tensor_split(vectors @ self.tensors["traits"] + self.tensors["traits_bias"], STARTS, 1)

    def loss(self, items: Sequence[Item], vectors: Tensor) -> Tensor:
        """Summed over the items."""
        examples = [item.example for item in items]

        def choice(logits: Tensor, trait: str) -> Tensor:
            names, given = TRAITS[trait], [each.traits.get(trait) for each in examples]
            wanted = torch.tensor([names.index(name) if name in names else UNLABELLED for name in given])
            return functional.cross_entropy(logits, wanted, reduction="none", label_smoothing=0.03)

        binary = functional.binary_cross_entropy_with_logits
        hand_back = binary(
            self.logits(vectors), torch.tensor([each.target for each in examples]), reduction="none"
        )
        flags = torch.tensor([[float(each.parts.get(flag, 0)) for flag in FLAGS] for each in examples])
        has_parts = torch.tensor([bool(each.parts) for each in examples])
        parts = binary(self.flags(vectors), flags, reduction="none").sum(1) * has_parts
        parts = sum(map(choice, self.traits(vectors), TRAITS), parts)
        weights = torch.tensor([each.weight for each in examples])
        return ((hand_back + 0.3 * parts) * weights).sum()
