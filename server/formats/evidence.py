"""The `evidence` format: a network reads the turn beside the facts, and gives a score and the turn's traits.
The trait model scores those, and a linear model of words and facts adds a third score.

`model_pack/training/network.py` is the same network in torch.
"""

from itertools import pairwise

import numpy as np
from tokenizers import Tokenizer

from realstop.evidence import Evidence
from realstop.evidence.facts import read_facts
from realstop.stop import Stop
from realstop_server.formats import Encode, Floats, Reading
from realstop_server.formats.evidence_input import PASSAGES, Turn, TurnWriter, is_brief
from realstop_server.formats.evidence_traits import COLUMNS, HAND_BACKS, TERMS, trait_chances, trait_terms
from realstop_server.formats.evidence_words import BUCKETS, word_buckets, word_values

FACT_COUNT = len(read_facts(Evidence(Stop("", ""))))
CUES, VECTOR = 96, 128


def network_shapes(hidden: int) -> dict[str, tuple[int, ...]]:
    return {
        "centre": (hidden,),
        "scale": (hidden,),
        "cues": (len(PASSAGES), hidden, CUES),
        "cues_bias": (len(PASSAGES), CUES),
        "mix": (len(PASSAGES) * 2 * CUES, VECTOR),
        "mix_facts": (FACT_COUNT, VECTOR),
        "mix_bias": (VECTOR,),
        "out": (VECTOR,),
        "out_bias": (1,),
        "traits": (VECTOR, COLUMNS),
        "traits_bias": (COLUMNS,),
    }


def head_shapes(hidden: int) -> dict[str, tuple[int, ...]]:
    return {
        **network_shapes(hidden),
        "word_rarity": (BUCKETS,),
        "word_terms": (BUCKETS,),
        "word_facts": (FACT_COUNT + 1,),
        "trait_terms": (TERMS,),
        "trait_weights": (COLUMNS,),  # of the chances themselves, in the sum
        # For a long turn and a brief one: of the network, the word model, the trait model and a constant.
        "shares": (2, 4),
    }


def random_head(hidden: int, seed: int) -> dict[str, Floats]:
    """An untrained head, for tests."""
    rng = np.random.default_rng(seed)
    head = {name: rng.normal(0, 0.1, shape) for name, shape in head_shapes(hidden).items()}
    head |= {"scale": np.ones(hidden), "shares": np.full((2, 4), 0.5)}
    return {name: values.astype(np.float32) for name, values in head.items()}


class EvidenceReader:
    """Its vector has a part for each of the three models, and then the traits' chances."""

    def __init__(self, tokenizer: Tokenizer, head: dict[str, Floats]) -> None:
        self._writer = TurnWriter(tokenizer)
        self._head = head
        network, words = np.r_[head["out"], head["out_bias"]], np.r_[head["word_facts"], 1]
        self.weight: Floats = np.concatenate(
            [network, words, [1, 1], head["trait_weights"]], dtype=np.float32
        )
        self.bias = 0.0  # each model has its own

    def read(self, stop: Stop, encode: Encode) -> Reading:
        evidence, head = Evidence(stop), self._head
        facts = np.array(list(read_facts(evidence).values()), np.float32)
        mixed = self._network(self._writer.write(evidence), facts, encode)
        buckets, values = word_values(word_buckets(evidence), head["word_rarity"])
        chances = trait_chances(mixed @ head["traits"] + head["traits_bias"])
        parts = (
            np.r_[mixed, 1],
            np.r_[facts, 1, head["word_terms"][buckets] @ values],
            trait_terms(chances) @ head["trait_terms"],
            1,
        )
        shares = head["shares"][int(is_brief(stop))]
        vector = np.hstack([*map(np.multiply, shares, parts), chances]).astype(np.float32)
        return Reading(vector, HAND_BACKS[chances[: len(HAND_BACKS)].argmax()])

    def _network(self, turn: Turn, facts: Floats, encode: Encode) -> Floats:
        head = self._head
        states, pooled = (encode(turn.ids) - head["centre"]) * head["scale"], []
        for at, (start, end) in enumerate(pairwise((0, *turn.ends))):
            cues = np.maximum(states[start:end] @ head["cues"][at] + head["cues_bias"][at], 0)
            pooled += [cues.max(0), cues.mean(0)]
        mixed: Floats = np.concatenate(pooled) @ head["mix"] + facts @ head["mix_facts"] + head["mix_bias"]
        return np.maximum(mixed, 0)
