"""Which examples a pass shows, and in what batches."""

import random
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from model_pack.training.examples import Example
from model_pack.training.network import Item
from realstop_server.formats.evidence_input import Ids, Turn

# Small enough for a core's cache.
BATCH_TOKENS = 720
GAP_SHARE = 0.1
# The share of each source that each pass shows. Plainly finished turns teach little and cost as much, and
# some sources are kept back so that later passes meet rows that are new.
SHARES = {
    "real": (1.0, 1.0, 1.0, 0.25, 0.6, 1.0, 1.0, 1.0),
    "plain": (0.3, 0.3, 0.35, 0.1, 0.3, 0.3, 0.3, 0.3),
    "twin": (1.0, 0.3, 0.3, 0.0, 0.0, 0.0, 0.0, 0.0),
    "grids": (0.75, 0.15, 0.0, 0.0, 0.1, 0.0, 0.0, 0.0),
    "pairs": (1.0, 0.6, 0.3, 0.05, 0.2, 0.0, 0.05, 0.05),
    "late": (0.0, 1.0, 0.6, 0.08, 0.1, 0.3, 0.0, 0.0),
    "long": (0.0, 0.0, 0.0, 1.0, 0.3, 0.0, 0.5, 0.5),
    "proof": (0.0, 0.0, 0.0, 0.0, 0.4, 0.0, 0.4, 0.4),
    "talk": (0.0, 0.0, 0.0, 0.0, 0.0, 0.35, 0.35, 0.3),
}
PASSES = len(SHARES["real"])


def _is_shown(example: Example, number: int, seed: int) -> bool:
    """The passes go round a source in one order, so none of it comes twice before the rest came once."""
    shares = SHARES[("real" if example.target >= 0.02 else "plain") if example.is_real else example.source]
    place = random.Random(f"{seed} {example.group}").random()
    return (place - sum(shares[:number])) % 1 < shares[number]


def _with_gaps(item: Item, rng: random.Random) -> Item:
    """Less some tokens, so that a row that is shown again is not known by heart."""
    ids, ends = item.turn
    kept = [at for at in range(len(ids)) if at == 0 or at + 1 in ends or rng.random() > GAP_SHARE]
    return item._replace(
        turn=Turn(tuple(ids[at] for at in kept), tuple(bisect_left(kept, end) for end in ends))
    )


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
        if _is_shown(item.example, number, seed):
            groups[item.example.group][item.ids] = item
    order = sorted(groups, key=lambda group: max(map(len, groups[group])) + 8 * draw(group, "place"))
    rng = random.Random(draw("gaps"))
    shown = (item for group in order for item in groups[group].values())
    batches = list(by_length(_with_gaps(item, rng) if item.example.is_real else item for item in shown))
    random.Random(draw()).shuffle(batches)
    return batches
