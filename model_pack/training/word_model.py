"""Linear models of words and facts: the word model, which adds to the score, and the screen."""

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


class Recipe(NamedTuple):
    source_weights: dict[str, float]
    protected_weight: float
    target_scale: float


# Invented scenes make the word model worse on real turns. The screen needs them, so as to pass on the
# kinds of hand-back that real rows lack, and it takes a doubtful stop for a hand-back.
WORDS = Recipe({"real": 1.0, "unlabelled": 1.0, "twin": 0.1}, 12.0, 1.0)
SCREEN = Recipe(
    WORDS.source_weights
    | {"pairs": 0.3, "late": 0.25, "long": 0.3, "proof": 0.3, "talk": 0.15, "grids": 0.1},
    1.0,
    5.0,
)


class WordModel(NamedTuple):
    rarity: Floats
    weights: Floats  # for each bucket, then each fact, then the bias

    def score(self, items: Sequence[Item]) -> NDArray[np.float64]:
        return np.asarray(_matrix(items, self.rarity) @ self.weights[:-1] + self.weights[-1], np.float64)

    def less(self, bar: float) -> "WordModel":
        return self._replace(weights=np.append(self.weights[:-1], self.weights[-1] - bar).astype(np.float32))

    def tensors(self, name: str) -> dict[str, Floats]:
        terms, facts = np.split(self.weights, [BUCKETS])
        return {f"{name}_rarity": self.rarity, f"{name}_terms": terms, f"{name}_facts": facts}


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


def fit_words(items: Sequence[Item], recipe: Recipe = WORDS) -> WordModel:
    items = [item for item in items if item.example.source in recipe.source_weights]
    examples, rarity = [item.example for item in items], _rarity(items)
    scales = np.concatenate([np.full(BUCKETS, WORD_SCALE), np.full(len(items[0].facts), FACT_SCALE)])
    matrix = _matrix(items, rarity) @ sparse.diags(scales)
    row_weights = [
        recipe.source_weights[each.source] * (recipe.protected_weight if each.category in PROTECTED else 1)
        for each in examples
    ]
    targets = [min(recipe.target_scale * each.target, 1) for each in examples]
    weights, bias = fit_soft(matrix, targets, row_weights, STRENGTH)
    return WordModel(rarity, np.append(weights * scales, bias).astype(np.float32))
