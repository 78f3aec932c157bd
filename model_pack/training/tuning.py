"""Stage one: tune the adapter and a head together, on everything but the held-out owners."""

import random
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import torch
from sklearn.metrics import roc_auc_score
from torch import Tensor

from model_pack.training.encoder import Encoder, Ids
from model_pack.training.examples import Example
from model_pack.training.network import Head, Item

EPOCHS = 5
BATCH_TOKENS = 2600
ADAPTER_RATE, HEAD_RATE, WARM_UP = 8e-4, 2e-3, 0.03
SAVE_EVERY = 50


def passages_of(items: Iterable[Item]) -> list[Ids]:
    return list(dict.fromkeys(ids for item in items for ids in item.passages))


@torch.no_grad()
def encode_all(encoder: Encoder, passages: Sequence[Ids]) -> dict[Ids, Tensor]:
    encoded: dict[Ids, Tensor] = {}
    for start in range(0, len(passages), 24):
        batch = passages[start : start + 24]
        encoded.update(zip(batch, (state.half() for state in encoder(batch)), strict=True))
    return encoded


def _showings(example: Example, epoch: int) -> float:
    """How often an epoch shows an example. Plainly finished turns teach little, and cost as much."""
    if example.source == "scene":
        return float(epoch > 0)  # real voices first
    if example.source == "twin":
        return 0.6
    return 1.0 if example.target >= 0.02 else 0.5


def _batches(items: Sequence[Item], epoch: int, seed: int) -> Iterator[list[Item]]:
    groups = defaultdict(list)
    for item in items:
        if _showings(item.example, epoch):
            groups[item.example.group].append(item)
    rng = random.Random(f"{seed}-{epoch}")
    shown = [
        group
        for group in groups.values()
        for _ in range(int(_showings(group[0].example, epoch) + rng.random()))
    ]
    rng.shuffle(shown)
    batch: list[Item] = []
    for group in shown:
        batch += group
        if sum(map(len, passages_of(batch))) >= BATCH_TOKENS:
            yield batch
            batch = []
    if batch:
        yield batch


def tune(
    encoder: Encoder,
    items: Sequence[Item],
    held_out: Sequence[Item],
    checkpoint: Path,
    seed: int,
) -> Head:
    """Goes on from the checkpoint, if there is one."""
    sample = encode_all(encoder, passages_of(items[:40]))
    head = Head(torch.cat(list(sample.values())).float().mean(0))
    optimiser = torch.optim.AdamW(
        [{"params": encoder.parameters()}, {"params": head.parameters()}], weight_decay=0.03
    )
    position = (0, 0)
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        encoder.load_state_dict(saved["encoder"])
        head.load_state_dict(saved["head"])
        optimiser.load_state_dict(saved["optimiser"])
        position = saved["position"]

    def save(position: tuple[int, int]) -> None:
        state = {
            "encoder": encoder.state_dict(),
            "head": head.state_dict(),
            "optimiser": optimiser.state_dict(),
        }
        torch.save(state | {"position": position}, checkpoint.with_suffix(".tmp"))
        checkpoint.with_suffix(".tmp").replace(checkpoint)

    for epoch in range(position[0], EPOCHS):
        batches, losses, started = list(_batches(items, epoch, seed)), [], time.monotonic()
        head.train()
        for step in range(position[1] if epoch == position[0] else 0, len(batches)):
            torch.manual_seed(seed * 10**7 + epoch * 10**5 + step)  # a resumed run draws the same dropout
            progress = (epoch + (step + 1) / len(batches)) / EPOCHS
            for group, rate in zip(optimiser.param_groups, (ADAPTER_RATE, HEAD_RATE), strict=True):
                group["lr"] = rate * min(progress / WARM_UP, 1.0, 0.02 + 1.5 * (1 - progress))
            losses.append(_step(encoder, head, optimiser, batches[step]))
            if (step + 1) % SAVE_EVERY == 0:
                save((epoch, step + 1))
                loss = sum(losses[-SAVE_EVERY:]) / len(losses[-SAVE_EVERY:])
                place = f"epoch {epoch + 1}, step {step + 1}/{len(batches)}"
                print(f"{place}: loss {loss:.3f}, {time.monotonic() - started:.0f} s", flush=True)
        save((epoch + 1, 0))
        logits = head.score(held_out, encode_all(encoder, passages_of(held_out)))
        area = roc_auc_score([item.example.label == "quit" for item in held_out], logits)
        print(f"epoch {epoch + 1}: AUROC {area:.3f} on held-out owners", flush=True)
    return head


def _step(encoder: Encoder, head: Head, optimiser: torch.optim.Optimizer, batch: list[Item]) -> float:
    passages = passages_of(batch)
    output = head(batch, dict(zip(passages, encoder(passages), strict=True)))
    loss = head.loss(batch, output)
    optimiser.zero_grad()
    torch.autograd.backward(loss)
    torch.nn.utils.clip_grad_norm_([*encoder.parameters(), *head.parameters()], 1.0)
    optimiser.step()
    return float(loss.detach())
