"""The whole of training, from the base model and the examples to a score."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from huggingface_hub import snapshot_download

from model_pack.training.blend import Blend, fit_blend
from model_pack.training.calibration import Scores
from model_pack.training.encoder import Encoder
from model_pack.training.examples import HELD_OUT_OWNERS, Example
from model_pack.training.network import Item
from model_pack.training.schedule import Schedule
from model_pack.training.tuning import Network, tune
from realstop_server.architectures import read_config
from realstop_server.formats.evidence_input import TurnWriter
from realstop_server.manifest import pinned_pack
from realstop_server.pack_contents import read_tokenizer

LAYERS, FROZEN_LAYERS = 10, 3
SAMPLE = 32  # turns from which the head takes the mean and spread of the encoder's states


class Trained(NamedTuple):
    network: Network
    blend: Blend
    held_out: list[Example]
    scores: Scores  # of `held_out`, out of fold


def fetch_base() -> tuple[Path, TurnWriter]:
    pack = pinned_pack("evidence")
    files = {name: file for name, file in pack.files.items() if not file.shipped}
    folder = Path(snapshot_download(str(pack.repository), revision=pack.revision, allow_patterns=list(files)))
    for name, file in files.items():
        if mismatch := file.mismatch(folder / name):
            raise SystemExit(f"{folder / name} {mismatch}")
    tokenizer = read_tokenizer(folder / "tokenizer.json", read_config(folder / "config.json").vocab_size)
    return folder, TurnWriter(tokenizer)


def train(base: Path, items: Sequence[Item], schedule: Schedule, checkpoint: Path, seed: int) -> Trained:
    training = [item for item in items if item.example.owner not in HELD_OUT_OWNERS]
    held_out = [
        item
        for item in items
        if item.example.owner in HELD_OUT_OWNERS
        and item.example.source == "real"
        and item.example.label != "unclear"
    ]
    checkpoint.parent.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(seed)
    network = Network(Encoder(base, LAYERS, FROZEN_LAYERS), training[:SAMPLE])
    tune(network, training, schedule, checkpoint, seed)
    blend, scores = fit_blend(network.head, items, held_out, network.vectors(held_out))
    return Trained(network, blend, [item.example for item in held_out], scores)
