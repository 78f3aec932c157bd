"""Which examples a pass shows, and in what batches."""

import random
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from model_pack.training.examples import Example
from model_pack.training.network import Item
from model_pack.training.schedule import Schedule
from realstop_server.formats.evidence_input import Ids, Turn

# Small enough for a core's cache.
BATCH_TOKENS = 720
GAP_SHARE = 0.1


def _is_shown(example: Example, schedule: Schedule, number: int, seed: int) -> bool:
    """The passes go round a source in one order, so none of it comes twice before the rest came once."""
    source = ("real" if example.target >= 0.02 else "plain") if example.is_real else example.source
    shares = schedule.shares[source]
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


def one_pass(items: Sequence[Item], schedule: Schedule, number: int, seed: int) -> list[list[Item]]:
    """Twins mostly share a batch, so that what they have in common cancels out of the gradient."""

    def draw(*purpose: object) -> float:
        return random.Random(f"{seed} {number} {purpose}").random()

    groups: dict[str, dict[Ids, Item]] = defaultdict(dict)
    for item in items:
        if _is_shown(item.example, schedule, number, seed):
            groups[item.example.group][item.ids] = item
    order = sorted(groups, key=lambda group: max(map(len, groups[group])) + 8 * draw(group, "place"))
    rng = random.Random(draw("gaps"))
    shown = (item for group in order for item in groups[group].values())
    batches = list(by_length(_with_gaps(item, rng) if item.example.is_real else item for item in shown))
    random.Random(draw()).shuffle(batches)
    return batches
