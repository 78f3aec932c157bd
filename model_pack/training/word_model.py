"""The word model: logistic regression on a turn's hashed words and its facts."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from model_pack.training.examples import PROTECTED
from model_pack.training.network import Item
from model_pack.training.soft_fit import fit_soft
from realstop_server.formats import Floats
from realstop_server.formats.evidence_words import BUCKETS, word_values

STRENGTH, WORD_SCALE, FACT_SCALE = 3.0, 0.7, 0.6
# Rarer terms would learn one owner's vocabulary.
MIN_ROWS, MIN_OWNERS = 4, 3
# Invented scenes make it worse on real turns.
SOURCE_WEIGHTS = {"real": 1.0, "unlabelled": 1.0, "twin": 0.1}
PROTECTED_WEIGHT = 12.0


class WordModel(NamedTuple):
    rarity: Floats
    weights: Floats  # for each bucket, then each fact, then the bias

    def score(self, items: Sequence[Item]) -> NDArray[np.float64]:
        return np.asarray(_matrix(items, self.rarity) @ self.weights[:-1] + self.weights[-1], np.float64)

    def tensors(self) -> dict[str, Floats]:
        terms, facts = np.split(self.weights, [BUCKETS])
        return {"word_rarity": self.rarity, "word_terms": terms, "word_facts": facts}


def _matrix(items: Sequence[Item], rarity: Floats) -> Any:
    rows = [word_values(item.words, rarity) for item in items]
    starts = np.cumsum([0, *(len(buckets) for buckets, _ in rows)])
    buckets, values = (np.concatenate(part) for part in zip(*rows, strict=True))
    words = sparse.csr_matrix((values, buckets, starts), (len(items), BUCKETS))
    return sparse.hstack([words, np.stack([item.facts.numpy() for item in items])], "csr")


def _rarity(items: Sequence[Item]) -> Floats:
    rows = np.zeros(BUCKETS)
    by_owner: dict[str, NDArray[np.bool_]] = {}
    for item in items:
        buckets = np.concatenate(item.words)
        rows[buckets] += 1
        by_owner.setdefault(item.example.owner, np.zeros(BUCKETS, bool))[buckets] = True
    common = (rows >= MIN_ROWS) & (np.sum(list(by_owner.values()), 0) >= MIN_OWNERS)
    return np.where(common, 1 + np.log(len(items) / (1 + rows)), 0).astype(np.float32)


def fit_words(items: Sequence[Item]) -> WordModel:
    items = [item for item in items if item.example.source in SOURCE_WEIGHTS]
    examples, rarity = [item.example for item in items], _rarity(items)
    scales = np.concatenate([np.full(BUCKETS, WORD_SCALE), np.full(len(items[0].facts), FACT_SCALE)])
    matrix = _matrix(items, rarity) @ sparse.diags(scales)
    row_weights = [
        SOURCE_WEIGHTS[each.source] * (PROTECTED_WEIGHT if each.category in PROTECTED else 1)
        for each in examples
    ]
    weights, bias = fit_soft(matrix, [each.target for each in examples], row_weights, STRENGTH)
    return WordModel(rarity, np.append(weights * scales, bias).astype(np.float32))
