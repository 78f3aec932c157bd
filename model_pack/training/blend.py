"""The pack's score: a weighted sum of the network's log-odds and the word model's."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from torch import Tensor

from model_pack.training.calibration import Scores
from model_pack.training.encoder import Ids
from model_pack.training.network import Head, Item
from model_pack.training.word_model import WordModel
from realstop_server.formats import Floats
from realstop_server.formats.evidence_words import BUCKETS

# More network wins invented pairs and loses real turns.
NETWORK_SHARE = 0.35


class Blend(NamedTuple):
    head: Head
    words: WordModel

    def score(self, items: Sequence[Item], encoded: Mapping[Ids, Tensor]) -> Scores:
        network: Scores = self.head.score(items, encoded).double().numpy()
        return NETWORK_SHARE * network + (1 - NETWORK_SHARE) * self.words.score(items)

    def tensors(self) -> dict[str, Floats]:
        """As `EvidenceReader` takes them, with the shares folded in."""
        network = {name: tensor.detach().numpy() for name, tensor in self.head.tensors.items()}
        words = self.words.weights * np.float32(1 - NETWORK_SHARE)
        return network | {
            "out": network["out"] * NETWORK_SHARE,
            "out_bias": network["out_bias"] * NETWORK_SHARE + words[-1],
            "out_facts": words[BUCKETS:-1],
            "words": words[:BUCKETS],
            "word_rarity": self.words.rarity,
        }
