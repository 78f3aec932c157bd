"""Shares of rows with their 95% intervals, and AUROC."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

RESAMPLES = 2000
SEED = 0
Z_95 = 1.96


class Rate(NamedTuple):
    hits: int
    of: int
    interval: tuple[float, float] | None  # None, like `share`, where there is nothing to count

    @property
    def share(self) -> float | None:
        return self.hits / self.of if self.of else None


def rate(trials: Iterable[tuple[Hashable, bool]]) -> Rate:
    """Each trial is its group and whether it is a hit. Groups are resampled whole: their rows are alike."""
    hits: Counter[Hashable] = Counter()
    sizes: Counter[Hashable] = Counter()
    for group, hit in trials:
        hits[group] += hit
        sizes[group] += 1
    if not sizes:
        return Rate(0, 0, None)
    low, high = _bootstrap([(hits[group], size) for group, size in sizes.items()])
    # Resampling shows no doubt where all groups agree, as in 0 of 20, so Wilson's interval is the least.
    least_low, least_high = _wilson(hits.total(), sizes.total())
    return Rate(hits.total(), sizes.total(), (min(low, least_low), max(high, least_high)))


def _bootstrap(groups: list[tuple[int, int]]) -> tuple[float, float]:
    # Groups with the same counts are drawn as one kind, so the rows' order and number cost nothing.
    kinds, counts = np.unique(groups, axis=0, return_counts=True)
    draws = np.random.default_rng(SEED).multinomial(len(groups), counts / len(groups), RESAMPLES)
    hits, sizes = (draws @ kinds).T
    low, high = np.quantile(hits / sizes, [0.025, 0.975])
    return float(low), float(high)


def _wilson(hits: int, size: int) -> tuple[float, float]:
    centre = hits + Z_95**2 / 2
    spread = Z_95 * math.sqrt(hits * (size - hits) / size + Z_95**2 / 4)
    return max(0.0, (centre - spread) / (size + Z_95**2)), min(1.0, (centre + spread) / (size + Z_95**2))


def auroc(positives: Sequence[float], negatives: Sequence[float]) -> float | None:
    """The chance that a positive outscores a negative, a tie counting half."""
    if not positives or not negatives:
        return None
    ordered = np.sort(negatives)
    below, not_above = (np.searchsorted(ordered, positives, side) for side in ("left", "right"))
    return float((below + not_above).mean() / 2 / len(negatives))
