"""A linear model of words and facts. With few real hand-backs it is hard to beat, so the pack includes it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from model_pack.training.examples import PROTECTED
from model_pack.training.network import Item
from realstop_server.formats import Floats
from realstop_server.formats.evidence_words import BUCKETS, word_values

STRENGTH, WORD_SCALE, FACT_SCALE = 3.0, 0.7, 0.6
# Rarer terms would learn one owner's vocabulary.
MIN_ROWS, MIN_OWNERS = 4, 3
SOURCE_WEIGHTS = {"real": 1.0, "unlabelled": 1.0, "twin": 0.1}
PROTECTED_WEIGHT = 12.0


class WordModel(NamedTuple):
    rarity: Floats
    weights: Floats  # for each bucket, then each fact, then the bias

    def score(self, items: Sequence[Item]) -> NDArray[np.float64]:
        return np.asarray(_matrix(items, self.rarity) @ self.weights[:-1] + self.weights[-1], np.float64)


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
    # Invented scenes made it worse on real turns.
    items = [item for item in items if item.example.source in SOURCE_WEIGHTS]
    examples, rarity = [item.example for item in items], _rarity(items)
    scales = np.concatenate([np.full(BUCKETS, WORD_SCALE), np.full(len(items[0].facts), FACT_SCALE)])
    matrix = _matrix(items, rarity) @ sparse.diags(scales)
    targets = np.array([example.target for example in examples])
    weights = np.array(
        [
            SOURCE_WEIGHTS[each.source] * (PROTECTED_WEIGHT if each.category in PROTECTED else 1)
            for each in examples
        ]
    )
    # A soft target is the same row twice, once with each label.
    labels = np.repeat([1, 0], len(items))
    shares = np.concatenate([weights * targets, weights * (1 - targets)])
    used = shares > 0
    model = LogisticRegression(C=STRENGTH, solver="liblinear", intercept_scaling=5, random_state=0)
    model.fit(sparse.vstack([matrix, matrix], "csr")[used], labels[used], shares[used])
    return WordModel(rarity, np.append(model.coef_[0] * scales, model.intercept_).astype(np.float32))
