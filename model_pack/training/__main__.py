"""Train the `evidence` pack and write it into model_pack/. After a kill, run it again to resume."""

import argparse
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import snapshot_download
from tokenizers import Tokenizer
from torch import Tensor

from model_pack.rehash import rehash
from model_pack.training.blend import Blend
from model_pack.training.calibration import Scores, calibrate
from model_pack.training.encoder import Encoder, Ids
from model_pack.training.examples import HELD_OUT_OWNERS, PACK, load_examples, load_refit_scenes
from model_pack.training.export import export
from model_pack.training.network import Head, Item, to_item
from model_pack.training.refit import refit, refit_items
from model_pack.training.tuning import encode_all, passages_of, tune
from model_pack.training.word_model import fit_words
from realstop_server.formats.evidence_input import PassageWriter
from realstop_server.manifest import pinned_pack

LAYERS, FROZEN_LAYERS = 10, 3
FOLDS = 3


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
    writer = PassageWriter(Tokenizer.from_file(str(base / "tokenizer.json")))
    items = [to_item(example, writer) for example in load_examples(options.data)]
    training = [item for item in items if item.example.owner not in HELD_OUT_OWNERS]
    held_out = [
        item
        for item in items
        if item.example.owner in HELD_OUT_OWNERS
        and item.example.source == "real"
        and item.example.label != "unclear"
    ]
    encoder = Encoder(base, LAYERS, FROZEN_LAYERS)
    head = tune(encoder, training, held_out, options.run / "tuning.pt", options.seed)

    second = refit_items(
        [*training, *(to_item(example, writer) for example in load_refit_scenes())], options.seed
    )
    encoded = _encode(encoder, [*second, *held_out], options.run / "encoded.pt")
    head = refit(head, second, encoded, options.seed)

    calibration = calibrate([item.example for item in held_out], _out_of_fold(head, items, held_out, encoded))
    export(PACK, encoder, Blend(head, fit_words(items)), calibration, writer)
    print(calibration, f"pack {rehash(PACK, PACK.parent / 'hashes.json')}", sep="\n")


def _fetch_base() -> Path:
    pack = pinned_pack("evidence")
    files = {name: file for name, file in pack.files.items() if not file.shipped}
    folder = Path(snapshot_download(str(pack.repository), revision=pack.revision, allow_patterns=list(files)))
    for name, file in files.items():
        if mismatch := file.mismatch(folder / name):
            raise SystemExit(f"{folder / name} {mismatch}")
    return folder


def _encode(encoder: Encoder, items: Sequence[Item], cache: Path) -> dict[Ids, Tensor]:
    encoded: dict[Ids, Tensor] = torch.load(cache) if cache.exists() else {}
    if missing := [ids for ids in passages_of(items) if ids not in encoded]:
        encoded |= encode_all(encoder, missing)
        torch.save(encoded, cache.with_suffix(".tmp"))
        cache.with_suffix(".tmp").replace(cache)
    return encoded


def _out_of_fold(
    head: Head, items: Sequence[Item], held_out: Sequence[Item], encoded: Mapping[Ids, Tensor]
) -> Scores:
    """The network saw none of the held-out owners. The word model is refitted without each fold of them."""
    scores = np.zeros(len(held_out))
    for fold in range(FOLDS):
        owners = sorted(HELD_OUT_OWNERS)[fold::FOLDS]
        words = fit_words([item for item in items if item.example.owner not in owners])
        rows = [at for at, item in enumerate(held_out) if item.example.owner in owners]
        scores[rows] = Blend(head, words).score([held_out[at] for at in rows], encoded)
    return scores


if __name__ == "__main__":
    main()
