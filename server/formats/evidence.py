"""The `evidence` format: encoded passages are aligned with each other, pooled, and joined by the facts.

Every tensor of the head has a leading axis of ensemble members. `model_pack/network.py` is the
same computation in torch.
"""

from collections.abc import Sequence

import numpy as np
from tokenizers import Tokenizer

from realstop.evidence import Evidence
from realstop.evidence.facts import read_facts
from realstop.stop import Stop
from realstop_server.formats import Encode, Floats, Reading, encode_each
from realstop_server.formats.evidence_input import PASSAGES, PassageWriter

HAND_BACKS = (
    "offer_instead_of_doing",
    "permission_for_decided_work",
    "deferral",
    "announce_without_doing",
    "false_done",
    "hands_work_to_user",
    "handed_command_untried",
    "unearned_caution",
    "give_up",
)
FACT_COUNT = len(read_facts(Evidence(Stop("", ""))))
ALIGN, TOKEN, POOLS, VECTOR = 48, 64, 4, 64
# For each other passage: the best cosine and whether the very token is there. Then nearness to the end.
EXTRAS = 2 * (len(PASSAGES) - 1) + 1


def head_shapes(hidden: int) -> dict[str, tuple[int, ...]]:
    """Of one member."""
    passages = len(PASSAGES)
    return {
        "centre": (hidden,),
        "align": (hidden, ALIGN),
        "token": (passages, hidden, TOKEN),
        "token_extras": (passages, EXTRAS, TOKEN),
        "token_bias": (passages, TOKEN),
        "pool": (passages, TOKEN, POOLS),
        "mix": (passages * 2 * TOKEN, VECTOR),
        "mix_facts": (FACT_COUNT, VECTOR),
        "mix_bias": (VECTOR,),
        "out": (VECTOR,),
        "out_bias": (1,),
        "kind": (VECTOR, len(HAND_BACKS)),
    }


def random_head(hidden: int, seed: int) -> dict[str, Floats]:
    """An untrained head, for tests."""
    rng = np.random.default_rng(seed)
    return {
        name: rng.normal(0, 0.2, (2, *shape)).astype(np.float32)
        for name, shape in head_shapes(hidden).items()
    }


class EvidenceReader:
    def __init__(self, tokenizer: Tokenizer, head: dict[str, Floats]) -> None:
        self._writer = PassageWriter(tokenizer)
        self._head = head
        self.weight: Floats = head["out"].ravel() / np.float32(len(head["out"]))
        self.bias = float(head["out_bias"].mean())

    def read(self, stop: Stop, encode: Encode) -> Reading:
        evidence, head = Evidence(stop), self._head
        passages = self._writer.write(evidence)
        states = [state - head["centre"][0] for state in encode_each(encode, passages)]
        keys = [_unit(state @ head["align"]) for state in states]
        pooled = [self._pool(at, states[at], _extras(at, passages, keys)) for at in range(len(passages))]
        facts = np.array(list(read_facts(evidence).values()), np.float32)
        mixed = (np.concatenate(pooled, -1)[:, None] @ head["mix"])[:, 0] + facts @ head["mix_facts"]
        vectors = np.maximum(mixed + head["mix_bias"], 0)
        kind = np.einsum("mv,mvk->k", vectors, head["kind"]).argmax()
        return Reading(vectors.ravel().astype(np.float32), HAND_BACKS[kind])

    def _pool(self, at: int, state: Floats, extras: Floats) -> Floats:
        head = self._head
        tokens = state @ head["token"][:, at] + extras @ head["token_extras"][:, at]
        tokens = np.maximum(tokens + head["token_bias"][:, at, None], 0)
        scores = tokens @ head["pool"][:, at]
        weights = np.exp(scores - scores.max(1, keepdims=True))
        weights /= weights.sum(1, keepdims=True)
        attended = (np.repeat(weights, TOKEN // POOLS, -1) * tokens).sum(1)
        return np.concatenate([attended, tokens.mean(1)], -1)


def _unit(vectors: Floats) -> Floats:
    unit: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
    return unit


def _extras(at: int, passages: Sequence[Sequence[int]], keys: list[Floats]) -> Floats:
    columns = []
    for other in range(len(passages)):
        if other != at:
            columns.append((keys[at] @ keys[other].transpose(0, 2, 1)).max(-1))
            columns.append(np.isin(passages[at], passages[other]))
    columns.append(np.exp(-np.arange(len(passages[at]))[::-1] / 24))
    return np.stack(np.broadcast_arrays(*columns), -1).astype(np.float32)
