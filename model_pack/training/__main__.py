"""Train the `evidence` pack and write it into model_pack/. After a kill, run it again to resume."""

import argparse
from pathlib import Path

import torch
from huggingface_hub import snapshot_download

from model_pack.rehash import rehash
from model_pack.training.blend import fit_blend
from model_pack.training.calibration import calibrate
from model_pack.training.encoder import Encoder
from model_pack.training.examples import HELD_OUT_OWNERS, PACK, load_examples
from model_pack.training.export import export
from model_pack.training.network import to_item
from model_pack.training.tuning import Network, tune
from realstop_server.architectures import read_config
from realstop_server.formats.evidence_input import TurnWriter
from realstop_server.manifest import pinned_pack
from realstop_server.pack_contents import read_tokenizer

LAYERS, FROZEN_LAYERS = 10, 3
SAMPLE = 32  # turns from which the head takes the mean and spread of the encoder's states


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m model_pack.training", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder with real-train.jsonl.gz")
    parser.add_argument(
        "--run", type=Path, default=PACK / "runs", help="where checkpoints go; empty it to start over"
    )
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    options.run.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(options.seed)

    base = _fetch_base()
    writer = TurnWriter(read_tokenizer(base / "tokenizer.json", read_config(base / "config.json").vocab_size))
    items = [to_item(example, writer) for example in load_examples(options.data)]
    training = [item for item in items if item.example.owner not in HELD_OUT_OWNERS]
    held_out = [
        item
        for item in items
        if item.example.owner in HELD_OUT_OWNERS
        and item.example.source == "real"
        and item.example.label != "unclear"
    ]
    network = Network(Encoder(base, LAYERS, FROZEN_LAYERS), training[:SAMPLE])
    tune(network, training, options.run / "tuning.pt", options.seed)

    blend, scores = fit_blend(network.head, items, held_out, network.vectors(held_out))
    calibration = calibrate([item.example for item in held_out], scores)
    export(PACK, network, blend, calibration, writer)
    print(calibration, f"pack {rehash(PACK, PACK.parent / 'hashes.json')}", sep="\n")


def _fetch_base() -> Path:
    pack = pinned_pack("evidence")
    files = {name: file for name, file in pack.files.items() if not file.shipped}
    folder = Path(snapshot_download(str(pack.repository), revision=pack.revision, allow_patterns=list(files)))
    for name, file in files.items():
        if mismatch := file.mismatch(folder / name):
            raise SystemExit(f"{folder / name} {mismatch}")
    return folder


if __name__ == "__main__":
    main()
