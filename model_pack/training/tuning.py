"""Tuning the adapter and the head together."""

import os
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from model_pack.training.batches import by_length, one_pass
from model_pack.training.encoder import Encoder
from model_pack.training.network import Head, Item
from model_pack.training.schedule import Schedule

BATCHES_A_STEP = 4
ADAPTER_RATE, WIDE_RATE, HEAD_RATE = 6e-4, 5e-4, 2e-3
SAVE_EVERY = 50


def _one_core_each() -> ThreadPoolExecutor:
    """A batch for each core is faster than all the cores on each batch."""
    torch.set_num_threads(1)
    return ThreadPoolExecutor(
        min(BATCHES_A_STEP, os.cpu_count() or 1), initializer=torch.set_num_threads, initargs=(1,)
    )


class Network(nn.Module):
    def __init__(self, encoder: Encoder, sample: Sequence[Item]) -> None:
        super().__init__()
        self.encoder = encoder
        with torch.no_grad():
            self.head = Head(torch.cat([encoder([item.ids])[0] for item in sample]))

    def forward(self, batch: Sequence[Item]) -> Tensor:
        vectors: Tensor = self.head(batch, self.encoder([item.ids for item in batch]))
        return vectors

    def vectors(self, items: Sequence[Item]) -> Tensor:
        order = np.argsort([len(item.ids) for item in items], kind="stable")
        with _one_core_each() as cores:
            found = cores.map(torch.no_grad()(self.forward), by_length(items[at] for at in order))
        return torch.cat(list(found))[order.argsort()]


def tune(network: Network, items: Sequence[Item], schedule: Schedule, checkpoint: Path, seed: int) -> None:
    """Goes on from the checkpoint, if there is one."""
    optimiser = _optimiser(network)
    rates = [group["lr"] for group in optimiser.param_groups]
    position = (0, 0)
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        network.load_state_dict(saved["network"])
        optimiser.load_state_dict(saved["optimiser"])
        position = saved["position"]

    def save(position: tuple[int, int]) -> None:
        state = {"network": network.state_dict(), "optimiser": optimiser.state_dict(), "position": position}
        torch.save(state, checkpoint.with_suffix(".tmp"))
        checkpoint.with_suffix(".tmp").replace(checkpoint)

    for number in range(position[0], schedule.passes):
        batches, losses, started = one_pass(items, schedule, number, seed), [], time.monotonic()
        steps = len(batches) // BATCHES_A_STEP
        with _one_core_each() as cores:
            for step in range(position[1] if number == position[0] else 0, steps):
                share = np.interp(
                    number + (step + 1) / steps, list(schedule.rates), list(schedule.rates.values())
                )
                for group, rate in zip(optimiser.param_groups, rates, strict=True):
                    group["lr"] = rate * float(share)
                losses.append(_step(network, optimiser, batches[step::steps][:BATCHES_A_STEP], cores))
                if (step + 1) % SAVE_EVERY == 0:
                    save((number, step + 1))
                    place = f"pass {number + 1}/{schedule.passes}, step {step + 1}/{steps}"
                    loss = np.mean(losses[-SAVE_EVERY:])
                    print(f"{place}: loss {loss:.3f}, {time.monotonic() - started:.0f} s", flush=True)
        save((number + 1, 0))


def _optimiser(network: Network) -> torch.optim.Optimizer:
    head = {name: tensor for name, tensor in network.head.named_parameters() if tensor.requires_grad}
    wide = [head.pop("tensors.cues"), head.pop("tensors.mix")]
    groups = [
        {"params": list(network.encoder.parameters()), "lr": ADAPTER_RATE},
        {"params": wide, "lr": WIDE_RATE},
        {"params": list(head.values()), "lr": HEAD_RATE},
    ]
    return torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0.05, fused=True)


def _step(
    network: Network, optimiser: torch.optim.Optimizer, batches: list[list[Item]], cores: ThreadPoolExecutor
) -> float:
    """Returns the loss for each unit of weight."""
    tensors = [tensor for tensor in network.parameters() if tensor.requires_grad]
    weight = sum(item.example.weight for batch in batches for item in batch)

    def descend(batch: list[Item]) -> tuple[Tensor, ...]:
        loss = network.head.loss(batch, network(batch)) / weight
        return (loss.detach(), *torch.autograd.grad(loss, tensors))

    loss, *gradients = (sum(parts[1:], parts[0]) for parts in zip(*cores.map(descend, batches), strict=True))
    for tensor, gradient in zip(tensors, gradients, strict=True):
        tensor.grad = gradient.contiguous()
    nn.utils.clip_grad_norm_(tensors, 2.0)
    optimiser.step()
    return float(loss)
