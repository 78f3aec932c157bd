"""Stage two: with the encoder fixed, refit the head once for each fold of the held-out owners.

The members are shipped together, and each scores the owners that it never saw.
"""

import copy
import random
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from model_pack.encoder import Ids
from model_pack.network import Head, Item

EPOCHS, BATCH, RATE = 2, 48, 1e-3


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
