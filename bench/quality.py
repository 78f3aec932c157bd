"""Score the installed `evidence` pack and its parts on real-dev, and write recall.png and results.json."""

import argparse
import json
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import roc_auc_score, roc_curve

from model_pack.training.examples import PACK, read_jsonl
from realstop.judges import STRENGTHS, Score
from realstop.pipeline import decide_all
from realstop.stop import Stop
from realstop_server.formats.evidence import CATEGORIES, VECTOR
from realstop_server.model import load_model

Values = NDArray[np.float64]
BEYOND = 100.0  # stands for a gate's or a certain rule's verdict among log-odds


class SplittingJudge:
    """The local judge, which also keeps its latest log-odds, and each part's own."""

    name = "local"

    def __init__(self) -> None:
        self.model = load_model("evidence")
        self.parts = (0.0, 0.0, 0.0)

    def score(self, stop: Stop, phrase_hit: bool) -> Score:
        reading = self.model.reader.read(stop, self.model.encode)
        terms = self.model.reader.weight * reading.vector
        whole, words = float(terms.sum()), float(terms[VECTOR + 1 : -len(CATEGORIES)].sum())
        self.parts = (whole, whole - words, words)
        raw = self.model.raw(reading)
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
        parts.append((fixed, fixed, fixed) if verdict.raw is None else judge.parts)

    whole, network, words = np.array(parts).T
    curves = {"The pack": whole, "Its network alone": network, "Its word model alone": words}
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
