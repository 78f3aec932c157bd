"""The `evidence` format: a network reads the whole turn beside the facts, and a linear model of words and
facts adds its own score. A second linear model, the screen, spares the network plainly finished turns.

`model_pack/training/network.py` is the same network in torch.
"""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from realstop.evidence import Evidence
from realstop.evidence.facts import read_facts
from realstop.stop import Stop
from realstop_server.formats import Encode, Floats, Reading
from realstop_server.formats.evidence_input import PASSAGES, Turn, TurnWriter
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
        "kind": (VECTOR, len(HAND_BACKS)),
    }


def head_shapes(hidden: int) -> dict[str, tuple[int, ...]]:
    linear = {"rarity": (BUCKETS,), "terms": (BUCKETS,), "facts": (FACT_COUNT + 1,)}
    return {
        **network_shapes(hidden),
        **{f"{model}_{name}": shape for model in ("word", "screen") for name, shape in linear.items()},
        "right_kind": (VECTOR, len(RIGHT_STOPS)),
        "right_kind_bias": (len(RIGHT_STOPS),),
        "kind_weights": (len(CATEGORIES),),
        "shares": (2,),  # of the network and of the word model
        "cleared": (VECTOR,),  # stands in for the network's vector
    }


def random_head(hidden: int, seed: int) -> dict[str, Floats]:
    """An untrained head, for tests. Its screen clears nothing."""
    rng = np.random.default_rng(seed)
    head = {name: rng.normal(0, 0.1, shape) for name, shape in head_shapes(hidden).items()}
    head |= {"scale": np.ones(hidden), "shares": np.full(2, 0.5)}
    head["screen_facts"][-1] = 100
    return {name: values.astype(np.float32) for name, values in head.items()}


class EvidenceReader:
    """Its vector: the network's last layer, the word model's facts and score, and each category's chance."""

    def __init__(self, tokenizer: Tokenizer, head: dict[str, Floats]) -> None:
        self._writer = TurnWriter(tokenizer)
        self._head = head
        self.weight: Floats = np.concatenate(
            [head["out"], head["out_bias"], head["word_facts"], [1], head["kind_weights"]], dtype=np.float32
        )
        self.bias = 0.0  # each model has its own, against a 1 in the vector

    def read(self, stop: Stop, encode: Encode) -> Reading:
        evidence, head = Evidence(stop), self._head
        facts, buckets = np.array(list(read_facts(evidence).values()), np.float32), word_buckets(evidence)
        if self._terms("screen", buckets) + np.r_[facts, 1] @ head["screen_facts"] < 0:
            mixed = head["cleared"]
        else:
            mixed = self._network(self._writer.write(evidence), facts, encode)
        kinds = np.r_[mixed @ head["kind"], mixed @ head["right_kind"] + head["right_kind_bias"]]
        chances = np.exp(kinds - kinds.max())
        network, words = np.r_[mixed, 1], np.r_[facts, 1, self._terms("word", buckets)]
        parts = [head["shares"][0] * network, head["shares"][1] * words, chances / chances.sum()]
        return Reading(np.concatenate(parts, dtype=np.float32), HAND_BACKS[kinds[: len(HAND_BACKS)].argmax()])

    def _terms(self, model: str, buckets: list[NDArray[np.int64]]) -> float:
        found, values = word_values(buckets, self._head[f"{model}_rarity"])
        return float(self._head[f"{model}_terms"][found] @ values)

    def _network(self, turn: Turn, facts: Floats, encode: Encode) -> Floats:
        head = self._head
        states, pooled = (encode(turn.ids) - head["centre"]) * head["scale"], []
        for at, (start, end) in enumerate(pairwise((0, *turn.ends))):
            cues = np.maximum(states[start:end] @ head["cues"][at] + head["cues_bias"][at], 0)
            pooled += [cues.max(0), cues.mean(0)]
        mixed: Floats = np.concatenate(pooled) @ head["mix"] + facts @ head["mix_facts"] + head["mix_bias"]
        return np.maximum(mixed, 0)
