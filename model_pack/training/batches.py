"""Which examples a pass shows, and in what batches."""

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from model_pack.training.examples import Example
from model_pack.training.network import Item
from realstop_server.formats.evidence_input import Ids

# Small enough for a core's cache.
BATCH_TOKENS = 720
# The chance that each pass shows an example. Plainly finished turns teach little and cost as much, and
# `late` and `long` are kept back so that later passes meet rows that are new.
CHANCES = {
    "real": (1.0, 1.0, 1.0, 0.25),
    "plain": (0.3, 0.3, 0.35, 0.1),
    "twin": (1.0, 0.3, 0.3, 0.0),
    "grids": (0.75, 0.15, 0.0, 0.0),
    "pairs": (1.0, 0.6, 0.3, 0.05),
    "late": (0.0, 1.0, 0.6, 0.08),
    "long": (0.0, 0.0, 0.0, 1.0),
}
PASSES = len(CHANCES["real"])


def _chance(example: Example, number: int) -> float:
    if example.is_real:
        return CHANCES["real" if example.target >= 0.02 else "plain"][number]
    return CHANCES[example.source][number]


def by_length(items: Iterable[Item]) -> Iterator[list[Item]]:
    """Items, in their order, in batches that are at most BATCH_TOKENS once padded."""
    batch: list[Item] = []
    for item in items:
        if batch and (len(batch) + 1) * max(len(each.ids) for each in (*batch, item)) > BATCH_TOKENS:
            yield batch
            batch = []
        batch.append(item)
    if batch:
        yield batch


def one_pass(items: Sequence[Item], number: int, seed: int) -> list[list[Item]]:
    """Twins mostly share a batch, so that what they have in common cancels out of the gradient."""

    def draw(*purpose: object) -> float:
        return random.Random(f"{seed} {number} {purpose}").random()

    groups: dict[str, dict[Ids, Item]] = defaultdict(dict)
    for item in items:
        if draw(item.example.group) < _chance(item.example, number):
            groups[item.example.group][item.ids] = item
    order = sorted(groups, key=lambda group: max(map(len, groups[group])) + 8 * draw(group, "place"))
    batches = list(by_length(item for group in order for item in groups[group].values()))
    random.Random(draw()).shuffle(batches)
    return batches
