"""Train the `evidence` pack and write it into model_pack/. After a kill, run it again to resume."""

import argparse
from pathlib import Path

from model_pack.rehash import rehash
from model_pack.training.calibration import calibrate
from model_pack.training.examples import PACK, load_examples
from model_pack.training.export import export
from model_pack.training.network import to_item
from model_pack.training.recipe import fetch_base, train
from model_pack.training.schedule import FULL


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m model_pack.training", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder with real-train.jsonl.gz")
    parser.add_argument(
        "--run", type=Path, default=PACK / "runs", help="where checkpoints go; empty it to start over"
    )
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()

    base, writer = fetch_base()
    items = [to_item(example, writer) for example in load_examples(options.data)]
    trained = train(base, items, FULL, options.run / "tuning.pt", options.seed)
    calibration = calibrate(trained.held_out, trained.scores)
    export(PACK, trained.network, trained.blend, calibration, writer)
    print(calibration, f"pack {rehash(PACK, PACK.parent / 'hashes.json')}", sep="\n")


if __name__ == "__main__":
    main()
