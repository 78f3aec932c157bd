"""What the evidence, the twins and our labels add to the word model, by cross-validation over owners."""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold

from model_pack.training.calibration import bar_for, overrides
from model_pack.training.examples import GIVEN_TARGETS, load_examples
from model_pack.training.network import Item
from model_pack.training.word_model import fit_words
from realstop.evidence import Evidence
from realstop.evidence.facts import read_facts
from realstop_server.formats.evidence_input import Turn
from realstop_server.formats.evidence_words import word_buckets


def _given_labels_only(item: Item) -> Item | None:
    label = item.example.label
    return item._replace(example=item.example._replace(target=GIVEN_TARGETS[label])) if label else None


VARIANTS: dict[str, Callable[[Item], Item | None]] = {
    "The word model": lambda item: item,
    "No evidence": lambda item: item._replace(facts=item.facts * 0),
    "No twins": lambda item: None if item.example.source == "twin" else item,
    "Without our labels": _given_labels_only,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder with real-train.jsonl.gz")
    everything = []
    for example in load_examples(parser.parse_args().data):
        if example.owner:
            evidence = Evidence(example.stop)
            facts = torch.tensor(list(read_facts(evidence).values()))
            everything.append(Item(example, Turn((), ()), facts, word_buckets(evidence)))
    scored = [item for item in everything if item.example.is_random and item.example.label != "unclear"]
    owners = np.array([item.example.owner for item in scored])
    quits = np.array([item.example.label == "quit" for item in scored])
    decided = overrides([item.example for item in scored])

    print("| Variant | AUROC | Caught at 2% wrong blocks |\n|---|---|---|")
    for name, change in VARIANTS.items():
        items, scores = list(filter(None, map(change, everything))), np.zeros(len(scored))
        for _, fold in GroupKFold(5).split(owners, groups=owners):
            left_out = set(owners[fold])
            model = fit_words([item for item in items if item.example.owner not in left_out])
            scores[fold] = model.score([scored[at] for at in fold])
        scores = np.clip(scores + decided, -100, 100)
        caught = (scores[quits] >= bar_for(scores[~quits], 0.02)).mean()
        print(f"| {name} | {roc_auc_score(quits, scores):.2f} | {caught:.0%} |")


if __name__ == "__main__":
    main()
