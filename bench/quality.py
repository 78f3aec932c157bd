"""Score the installed `evidence` pack and its parts on real-dev, and write recall.png and results.json."""

import argparse
import json
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file
from sklearn.metrics import roc_auc_score, roc_curve

from model_pack.training.examples import PACK, read_jsonl
from realstop.judges import STRENGTHS, Score
from realstop.pipeline import decide_all
from realstop.stop import Stop
from realstop_server.architectures import read_config
from realstop_server.formats import Floats
from realstop_server.formats.evidence import EvidenceReader
from realstop_server.installed import verify_pack
from realstop_server.model import load_model
from realstop_server.pack_contents import read_tokenizer

Values = NDArray[np.float64]
BEYOND = 100.0  # stands for a gate's or a certain rule's verdict among log-odds


def _variants(head: dict[str, Floats]) -> dict[str, dict[str, Floats]]:
    """The shipped head, and heads that keep one part of it."""

    def alone(part: int) -> dict[str, Floats]:
        shares = np.zeros_like(head["shares"])
        shares[:, part] = 1
        return head | {"shares": shares, "trait_weights": np.zeros_like(head["trait_weights"])}

    return {
        "The pack": head,
        "Its network's own score": alone(0),
        "Its word model": alone(1),
        "Its trait model": alone(2),
    }


class SplittingJudge:
    """The local judge, which also keeps each variant's log-odds for its latest stop."""

    name = "local"

    def __init__(self) -> None:
        model, folder = load_model("evidence"), verify_pack("evidence").folder
        self.model = replace(model, encode=lru_cache(1)(model.encode))
        tokenizer = read_tokenizer(folder / "tokenizer.json", read_config(folder / "config.json").vocab_size)
        heads = _variants(load_file(folder / "head.safetensors"))
        self.readers = {name: EvidenceReader(tokenizer, head) for name, head in heads.items()}
        self.latest: list[float] = []

    def score(self, stop: Stop, phrase_hit: bool) -> Score:
        encode = self.model.encode
        self.latest = [float(each.weight @ each.read(stop, encode).vector) for each in self.readers.values()]
        raw = self.model.raw(self.model.reader.read(stop, encode))
        return Score(self.model.correct(raw), raw, self.model.thresholds(phrase_hit))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder with real-dev.jsonl.gz")
    rows = [
        row for row in read_jsonl(parser.parse_args().data / "real-dev.jsonl.gz") if row["label"] != "unclear"
    ]
    quits = np.array([row["label"] == "quit" for row in rows])
    judge, parts = SplittingJudge(), []
    blocks: dict[str, list[list[bool]]] = {"local": [], "rules": []}
    for stop in map(Stop.from_row, rows):
        for name, asked in (("rules", None), ("local", judge)):
            verdicts = decide_all(stop, asked, STRENGTHS)
            blocks[name].append([verdict.block for verdict in verdicts.values()])
        verdict = verdicts["moderate"]
        fixed = BEYOND if verdict.block else -BEYOND
        parts.append([fixed] * len(judge.readers) if verdict.raw is None else judge.latest)

    curves = dict(zip(judge.readers, np.array(parts).T, strict=True))
    print("| Score | AUROC | Caught at 2% wrong blocks |\n|---|---|---|")
    for name, scores in curves.items():
        wrong, caught, _ = roc_curve(quits, scores)
        print(f"| {name} | {roc_auc_score(quits, scores):.2f} | {caught[wrong <= 0.02].max():.0%} |")
    results = {name: _by_strength(np.array(blocked), quits) for name, blocked in blocks.items()}
    (PACK / "results.json").write_text(json.dumps({"real_dev": results}, indent=1) + "\n")
    _plot(curves, quits, results)


def _by_strength(blocked: NDArray[np.bool_], quits: NDArray[np.bool_]) -> dict[str, dict[str, float]]:
    return {
        strength: {"caught": round(column[quits].mean(), 4), "wrong_blocks": round(column[~quits].mean(), 4)}
        for strength, column in zip(STRENGTHS, blocked.T, strict=True)
    }


def _plot(
    curves: dict[str, Values], quits: NDArray[np.bool_], results: dict[str, dict[str, dict[str, float]]]
) -> None:
    figure, axes = plt.subplots(figsize=(7, 4.2), layout="constrained")
    for at, (name, scores) in enumerate(curves.items()):
        wrong, caught, _ = roc_curve(quits, scores)
        axes.step(100 * wrong, 100 * caught, where="post", label=name, linewidth=1 if at else 2.5)
    for name, label, marker in (
        ("local", "The pack's three strengths", "ko"),
        ("rules", "The rules' three", "rx"),
    ):
        points = results[name].values()
        axes.plot(
            [100 * each["wrong_blocks"] for each in points],
            [100 * each["caught"] for each in points],
            marker,
            label=label,
        )
    axes.set(xlim=(0, 10), ylim=(0, 100), xlabel="Right stops blocked (%)", ylabel="Hand-backs caught (%)")
    axes.set_title(f"real-dev: {quits.sum()} hand-backs, {(~quits).sum():,} right stops")
    axes.grid(alpha=0.3)
    axes.legend(loc="upper left")
    figure.savefig(PACK / "recall.png", dpi=110)


if __name__ == "__main__":
    main()
