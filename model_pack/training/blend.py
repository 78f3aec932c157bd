"""The pack's score: a weighted sum of the network's log-odds and the word model's."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from torch import Tensor

from model_pack.training.calibration import Scores
from model_pack.training.encoder import Ids
from model_pack.training.network import Head, Item
from model_pack.training.word_model import WordModel
from realstop.evidence import Evidence
from realstop_server.formats import Floats
from realstop_server.formats.evidence import network_share
from realstop_server.formats.evidence_words import BUCKETS


class Blend(NamedTuple):
    head: Head
    words: WordModel

    def score(self, items: Sequence[Item], encoded: Mapping[Ids, Tensor]) -> Scores:
        network: Scores = self.head.score(items, encoded).double().numpy()
        shares = np.array([network_share(Evidence(item.example.stop)) for item in items])
        return np.asarray(shares * network + (1 - shares) * self.words.score(items))

    def tensors(self) -> dict[str, Floats]:
        """As `EvidenceReader` takes them."""
        network = {name: tensor.detach().numpy() for name, tensor in self.head.tensors.items()}
        weights = self.words.weights
        return network | {
            "words": weights[:BUCKETS],
            "word_facts": weights[BUCKETS:],
            "word_rarity": self.words.rarity,
        }
