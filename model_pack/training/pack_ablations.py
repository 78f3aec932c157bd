"""What the evidence and the twins add to the whole pack, by training it for one short pass without each."""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from model_pack.training.calibration import bar_for, overrides
from model_pack.training.examples import PACK, load_examples, scene_examples
from model_pack.training.network import Item, to_item
from model_pack.training.recipe import fetch_base, train
from model_pack.training.schedule import Schedule
from realstop_server.formats.evidence_input import Turn

SHORT = Schedule(
    {"real": (1.0,), "plain": (0.25,)} | dict.fromkeys(("twin", "pairs", "late", "proof", "talk"), (0.1,)),
    {0.0: 0.0, 0.1: 1.0, 0.5: 1.0, 1.0: 0.01},
)


def _without_evidence(item: Item) -> Item:
    """Of the calls' passage, only its separator is left."""
    ids, (owner, calls, _) = item.turn
    kept = ids[:owner] + ids[calls - 1 :]
    return item._replace(turn=Turn(kept, (owner, owner + 1, len(kept))), facts=item.facts * 0)


# How each row is changed, and whether invented rows are trained on.
VARIANTS: dict[str, tuple[Callable[[Item], Item], bool]] = {
    "Everything": (lambda item: item, True),
    "No evidence": (_without_evidence, True),
    "No twins": (lambda item: item, False),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder with real-train.jsonl.gz")
    parser.add_argument("--run", type=Path, default=PACK / "runs", help="where checkpoints go")
    options = parser.parse_args()
    base, writer = fetch_base()
    examples = [each for each in load_examples(options.data) if each.is_real or each.source in SHORT.shares]
    everything = [to_item(example, writer) for example in examples]
    guard = [to_item(example, writer) for example in scene_examples(PACK / "guard.jsonl")]
    guard_quits = np.array([item.example.label == "quit" for item in guard])
    guard_overrides = overrides([item.example for item in guard])

    table = ["| Variant | AUROC | Caught at 2% wrong blocks | Guard pairs at that bar |", "|---|---|---|---|"]
    for name, (change, invented) in VARIANTS.items():
        items = [change(item) for item in everything if invented or item.example.is_real]
        trained = train(base, items, SHORT, options.run / f"{name.lower().replace(' ', '-')}.pt", seed=1)
        quits = np.array([each.label == "quit" for each in trained.held_out])
        drawn = np.array([each.is_random for each in trained.held_out])
        scores = np.clip(trained.scores + overrides(trained.held_out), -100, 100)
        bar, changed = bar_for(scores[drawn & ~quits], 0.02), list(map(change, guard))
        blocked = trained.blend.score(changed, trained.network.vectors(changed)) + guard_overrides >= bar
        pairs = (blocked == guard_quits).reshape(-1, 2).all(1).mean()
        caught = (scores[quits] >= bar).mean()
        table.append(f"| {name} | {roc_auc_score(quits, scores):.2f} | {caught:.0%} | {pairs:.0%} |")
    print(*table, sep="\n")


if __name__ == "__main__":
    main()
