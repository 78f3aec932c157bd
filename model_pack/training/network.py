"""The head in torch, as `realstop_server.formats.evidence` runs it, with the losses that train it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from model_pack.training.encoder import Ids
from model_pack.training.examples import Example
from realstop.evidence import Evidence
from realstop.evidence.facts import read_facts
from realstop_server.formats.evidence import HAND_BACKS, POOLS, TOKEN, VECTOR, network_shapes
from realstop_server.formats.evidence_input import PassageWriter
from realstop_server.formats.evidence_words import word_buckets

RIGHT_STOPS = (
    "done_and_verified",
    "pure_answer",
    "optional_offer",
    "real_consent_gate",
    "credential_or_login_only_owner_has",
    "safety_denial",
    "genuine_ambiguity_no_default",
    "waiting_on_armed_background_work",
    "real_blocker_after_evidence",
    "user_said_stop",
)
CATEGORIES = HAND_BACKS + RIGHT_STOPS
WANTS = ("action", "go_ahead", "fault_report", "answer", "plan", "stop")
ENDINGS = (
    "done",
    "answer",
    "offer",
    "permission",
    "question",
    "hand_over",
    "waiting",
    "announcement",
    "remaining",
    "blocked",
)
FLAGS = ("asked", "gated", "left")
UNLABELLED = -100


class Item(NamedTuple):
    """An example as the network takes it."""

    example: Example
    passages: tuple[Ids, ...]
    facts: Tensor
    words: list[NDArray[np.int64]]


def to_item(example: Example, writer: PassageWriter) -> Item:
    evidence = Evidence(example.stop)
    return Item(
        example,
        writer.write(evidence),
        torch.tensor(list(read_facts(evidence).values())),
        word_buckets(evidence),
    )


class Output(NamedTuple):
    logit: Tensor
    vector: Tensor
    pooled: list[Tensor]


class Head(nn.Module):
    def __init__(self, centre: Tensor, dropout: float = 0.15) -> None:
        super().__init__()
        self.dropout = dropout
        self.tensors = nn.ParameterDict()
        for name, shape in network_shapes(len(centre)).items():
            spread = 0.0 if name.endswith("bias") else 0.7 * shape[-2 if len(shape) > 1 else 0] ** -0.5
            self.tensors[name] = torch.randn(shape) * spread
        self.tensors["centre"] = nn.Parameter(centre.clone(), requires_grad=False)
        # These only teach: they are not shipped.
        self.right_kind = nn.Linear(VECTOR, len(RIGHT_STOPS))
        self.flags = nn.Linear(VECTOR, len(FLAGS))
        self.wants = nn.Linear(2 * TOKEN, len(WANTS))
        self.ending = nn.Linear(2 * TOKEN, len(ENDINGS))

    def forward(self, items: Sequence[Item], encoded: Mapping[Ids, Tensor]) -> Output:
        tensors = self.tensors
        ids, keys, projected = [], [], []
        for at, passages in enumerate(zip(*(item.passages for item in items), strict=True)):
            lengths = [len(passage) for passage in passages]
            states = torch.cat([encoded[passage] for passage in passages]).float() - tensors["centre"]
            ids.append(pad_sequence([torch.tensor(passage) for passage in passages], True, -1))
            real = (ids[at] >= 0)[..., None]
            both = states @ torch.cat([tensors["align"], tensors["token"][at]], 1)
            padded = both.new_zeros(len(items), max(lengths), both.shape[1]).masked_scatter(real, both)
            keys.append(functional.normalize(padded[..., :-TOKEN], dim=-1))
            projected.append(padded[..., -TOKEN:])
        pooled = [self._pool(at, projected[at], ids, keys) for at in range(len(ids))]
        joined = functional.dropout(torch.cat(pooled, -1), self.dropout, self.training)
        facts = torch.stack([item.facts for item in items])
        vector = functional.relu(joined @ tensors["mix"] + facts @ tensors["mix_facts"] + tensors["mix_bias"])
        return Output(vector @ tensors["out"] + tensors["out_bias"], vector, pooled)

    @torch.no_grad()
    def score(self, items: Sequence[Item], encoded: Mapping[Ids, Tensor]) -> Tensor:
        self.eval()
        return torch.cat([self(items[at : at + 64], encoded).logit for at in range(0, len(items), 64)])

    def _pool(self, at: int, projected: Tensor, ids: list[Tensor], keys: list[Tensor]) -> Tensor:
        tensors, real = self.tensors, ids[at] >= 0
        columns = []
        for other in range(len(ids)):
            if other != at:
                cosines = (keys[at] @ keys[other].transpose(1, 2)).masked_fill((ids[other] < 0)[:, None], -1)
                columns += [
                    cosines.max(-1).values,
                    (ids[at][:, :, None] == ids[other][:, None]).any(-1).float(),
                ]
        lengths = real.sum(1, keepdim=True)
        columns.append(torch.exp(-(lengths - 1 - torch.arange(real.shape[1])).clamp(min=0) / 24))
        tokens = (
            projected + torch.stack(columns, -1) @ tensors["token_extras"][at] + tensors["token_bias"][at]
        )
        tokens = functional.relu(tokens) * real[..., None]
        weights = (tokens @ tensors["pool"][at]).masked_fill(~real[..., None], -torch.inf).softmax(1)
        attended = (weights.repeat_interleave(TOKEN // POOLS, -1) * tokens).sum(1)
        return torch.cat([attended, tokens.sum(1) / lengths], -1)

    def loss(self, items: Sequence[Item], output: Output) -> Tensor:
        examples = [item.example for item in items]

        def choice(logits: Tensor, names: Sequence[str], given: list[str | None]) -> Tensor:
            wanted = torch.tensor([names.index(name) if name in names else UNLABELLED for name in given])
            return functional.cross_entropy(logits, wanted, reduction="none", label_smoothing=0.03)

        binary = functional.binary_cross_entropy_with_logits
        hand_back = binary(output.logit, torch.tensor([each.target for each in examples]), reduction="none")
        kinds = torch.cat([output.vector @ self.tensors["kind"], self.right_kind(output.vector)], 1)
        flags = torch.tensor([[float(each.parts.get(flag, 0)) for flag in FLAGS] for each in examples])
        has_parts = torch.tensor([bool(each.parts) for each in examples])
        parts = (
            choice(kinds, CATEGORIES, [each.category for each in examples])
            + choice(self.wants(output.pooled[0]), WANTS, [each.parts.get("wants") for each in examples])
            + choice(self.ending(output.pooled[1]), ENDINGS, [each.parts.get("ending") for each in examples])
            + binary(self.flags(output.vector), flags, reduction="none").sum(1) * has_parts
        )
        weights = torch.tensor([each.weight for each in examples])
        return ((hand_back + 0.3 * parts) * weights).sum() / weights.sum()
