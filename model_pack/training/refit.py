"""Stage two: with the encoder fixed, refit the head, also on scenes that the encoder never saw."""

import copy
import random
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from model_pack.training.encoder import Ids
from model_pack.training.network import Head, Item

EPOCHS, BATCH, RATE = 2, 48, 1e-3
PLAIN_SHARE = 0.3


def refit_items(items: Sequence[Item], seed: int) -> list[Item]:
    """The scenes, and the real rows that are not plainly finished, with a share of those that are."""

    def is_kept(item: Item) -> bool:
        example = item.example
        if example.source in ("twin", "scene"):
            return example.source == "scene"
        return example.target >= 0.05 or random.Random(f"{seed}-{example.group}").random() < PLAIN_SHARE

    return list(filter(is_kept, items))


def refit(start: Head, items: Sequence[Item], encoded: Mapping[Ids, Tensor], seed: int) -> Head:
    torch.manual_seed(seed)
    rng, head = random.Random(seed), copy.deepcopy(start).train()
    optimiser = torch.optim.AdamW(head.parameters(), RATE, weight_decay=0.1)
    steps = EPOCHS * len(items) // BATCH
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1.0, 0.0, steps)
    order = [item for _ in range(EPOCHS) for item in rng.sample(items, len(items))]
    for step in range(steps):
        batch = order[step * BATCH : (step + 1) * BATCH]
        optimiser.zero_grad()
        torch.autograd.backward(head.loss(batch, head(batch, encoded)))
        optimiser.step()
        schedule.step()
    return head
