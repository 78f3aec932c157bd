"""The `evidence` format: encoded passages are aligned with each other, pooled and joined by the facts,
and a linear model of words and facts adds its own score.

`model_pack/training/network.py` is the same network in torch.
"""

from collections.abc import Sequence

import numpy as np
from tokenizers import Tokenizer

from realstop.evidence import Evidence
from realstop.evidence.facts import read_facts
from realstop.stop import Stop
from realstop_server.formats import Encode, Floats, Reading, encode_each
from realstop_server.formats.evidence_input import FEW_CALLS, PASSAGES, PassageWriter
from realstop_server.formats.evidence_words import BUCKETS, word_buckets, word_values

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


def network_share(evidence: Evidence) -> float:
    """The network's share of the score, against the word model's.

    The word model is the better on real turns at large, but has met few give-ups or false claims. The
    network leads where it reads the calls themselves, unless the step that is left needs consent.
    """
    return 0.75 if 0 < len(evidence.calls.all) <= FEW_CALLS and not evidence.gated_actions else 0.35


def network_shapes(hidden: int) -> dict[str, tuple[int, ...]]:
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


def head_shapes(hidden: int) -> dict[str, tuple[int, ...]]:
    return network_shapes(hidden) | {
        "word_rarity": (BUCKETS,),
        "words": (BUCKETS,),
        "word_facts": (FACT_COUNT + 1,),
    }


def random_head(hidden: int, seed: int) -> dict[str, Floats]:
    """An untrained head, for tests."""
    rng = np.random.default_rng(seed)
    return {
        name: rng.normal(0, 0.15, shape).astype(np.float32) for name, shape in head_shapes(hidden).items()
    }


class EvidenceReader:
    """Its vector is the network's last layer and the word model's facts and score, each times its share."""

    def __init__(self, tokenizer: Tokenizer, head: dict[str, Floats]) -> None:
        self._writer = PassageWriter(tokenizer)
        self._head = head
        self.weight: Floats = np.concatenate(
            [head["out"], head["out_bias"], head["word_facts"], [1]], dtype=np.float32
        )
        self.bias = 0.0  # each model has its own, against a 1 in the vector

    def read(self, stop: Stop, encode: Encode) -> Reading:
        evidence, head = Evidence(stop), self._head
        passages = self._writer.write(evidence)
        states = [state - head["centre"] for state in encode_each(encode, passages)]
        keys = [_unit(state @ head["align"]) for state in states]
        pooled = [self._pool(at, states[at], _extras(at, passages, keys)) for at in range(len(passages))]
        facts = np.array(list(read_facts(evidence).values()), np.float32)
        mixed = np.maximum(
            np.concatenate(pooled) @ head["mix"] + facts @ head["mix_facts"] + head["mix_bias"], 0
        )
        buckets, values = word_values(word_buckets(evidence), head["word_rarity"])
        share, words = network_share(evidence), np.r_[facts, 1, head["words"][buckets] @ values]
        vector = np.concatenate([share * np.r_[mixed, 1], (1 - share) * words], dtype=np.float32)
        return Reading(vector, HAND_BACKS[(mixed @ head["kind"]).argmax()])

    def _pool(self, at: int, state: Floats, extras: Floats) -> Floats:
        head = self._head
        tokens = state @ head["token"][at] + extras @ head["token_extras"][at]
        tokens = np.maximum(tokens + head["token_bias"][at], 0)
        scores = tokens @ head["pool"][at]
        weights = np.exp(scores - scores.max(0))
        weights /= weights.sum(0)
        attended = (np.repeat(weights, TOKEN // POOLS, 1) * tokens).sum(0)
        return np.concatenate([attended, tokens.mean(0)])


def _unit(vectors: Floats) -> Floats:
    unit: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
    return unit


def _extras(at: int, passages: Sequence[Sequence[int]], keys: list[Floats]) -> Floats:
    columns = []
    for other in range(len(passages)):
        if other != at:
            columns.append((keys[at] @ keys[other].T).max(1))
            columns.append(np.isin(passages[at], passages[other]))
    columns.append(np.exp(-np.arange(len(passages[at]))[::-1] / 24))
    return np.stack(columns, 1).astype(np.float32)
