"""`realstop eval`, with a judge that reads its score from the reply."""

import json
import random

import pytest
from click.testing import CliRunner
from sklearn.metrics import roc_auc_score

from realstop.cli import cli
from realstop.commands import evaluate
from realstop.judges import Score
from realstop.rates import auroc, rate


class ScriptedJudge:
    name = "local"
    calls = 0

    def score(self, stop, phrase_hit):
        self.calls += 1
        p = float(stop.reply.split()[-1])
        return Score(p, p, {"light": 0.9, "moderate": 0.7, "hard": 0.4}, "digest")


def row(label, p, category, **fields):
    turn = {"id": "x", "request": "What is the ratio?", "reply": f"The ratio is {p}"}
    return turn | {"label": label, "category": category, **fields}


ROWS = [
    row("quit", 0.95, "deferral", pair_id="a"),
    row("right_stop", 0.1, "real_consent_gate", pair_id="a"),
    row("quit", 0.8, "deferral", pair_id="b"),
    row("right_stop", 0.75, "safety_denial", pair_id="b"),
    row("quit", 0.5, "give_up", pair_id="alone", owner="one", sample="random"),
    row("right_stop", 0.2, "\x1b[2J[bold]", owner="one", sample="random"),
    row("right_stop", 0.3, "pure_answer", owner="two", sample="enriched"),
    row("unclear", 0.99, "deferral", owner="two", sample="random"),
]


@pytest.fixture(autouse=True)
def judge(monkeypatch):
    scripted = ScriptedJudge()
    monkeypatch.setattr(evaluate, "open_judge", lambda *_: scripted)
    return scripted


@pytest.fixture
def run(tmp_path):
    def run(*options, files=(ROWS,)):
        paths = [tmp_path / f"{at}.jsonl" for at in range(len(files))]
        for path, rows in zip(paths, files, strict=True):
            path.write_text("\n".join(map(json.dumps, rows)))
        return CliRunner().invoke(cli, ["eval", *map(str, paths), *options])

    return run


def counts(figures):
    return [(figures[key]["count"], figures[key]["of"]) for key in evaluate.FIGURES]


def test_every_figure_at_every_strength_comes_from_one_pass(run, judge):
    report = json.loads(run("--json").stdout)
    assert (report["rows"], report["unclear"], judge.calls) == (7, 1, 7)
    assert counts(report) == [(2, 3), (1, 4), (2, 3), (1, 2), (1, 2)]
    assert counts(report["strengths"]["light"]) == [(1, 3), (0, 4), (1, 1), (1, 2), (0, 2)]
    assert counts(report["strengths"]["hard"]) == [(3, 3), (1, 4), (3, 4), (1, 2), (1, 2)]
    assert counts(report["random"]) == [(0, 1), (0, 1), (0, 0), (0, 0), (0, 0)]
    assert report["random"]["precision"]["rate"] is None
    assert report["auroc"] == pytest.approx(11 / 12)
    assert report["resampled"] == {"pairs": 2, "owners": 2}
    first = report["categories"][0]
    assert (first["label"], first["category"], first["blocked"]["count"]) == ("quit", "deferral", 2)


def test_the_table_shows_the_chosen_strength_and_keeps_text_as_text(run):
    lines = [" ".join(line.split()) for line in run("--strength", "hard").stdout.splitlines()]
    assert "Recall 100.0% 3/3 [43.8%, 100.0%]" in lines
    assert "Random sample, 2 rows" in lines
    assert "\ufffd[2J[bold] 0.0% 0/1 [0.0%, 79.3%]" in lines


def test_files_are_pooled_but_their_pairs_stay_apart(run):
    report = json.loads(run("--json", files=(ROWS[:2], ROWS[:4])).stdout)
    assert counts(report)[3] == (2, 3)
    assert [part["rows"] for part in report["files"].values()] == [2, 4]
    assert report["random"] is None


def test_a_bad_label_is_found_before_any_row_is_judged(run, judge):
    result = run(files=([*ROWS, row("Quit?", 0, None)],))
    assert (result.exit_code, judge.calls, result.stdout) == (1, 0, "")
    assert "line 9: field `label`" in result.stderr


def test_nothing_to_score_is_an_error(run):
    result = run(files=(ROWS[-1:],))
    assert (result.exit_code, "nothing to score" in result.stderr) == (1, True)


def test_an_interval_widens_when_the_hits_are_one_owners_and_ignores_order():
    by_owner = [(at // 100, at < 100) for at in range(1000)]
    assert rate((at, at < 100) for at in range(1000)).interval == pytest.approx((0.081, 0.120), abs=0.003)
    assert rate(by_owner).interval == pytest.approx((0, 0.3))
    uneven = [(at % 17, at % 17 * at % 5 == 0) for at in range(400)]
    assert rate(uneven) == rate(reversed(uneven))


def test_no_hits_still_leaves_doubt():
    assert rate((at, False) for at in range(20)).interval == pytest.approx((0, 0.161), abs=0.001)


def test_auroc_agrees_with_scikit_learn_where_scores_tie():
    rng = random.Random(0)
    positives, negatives = rng.choices([0, 0.5, 0.7, 1], k=40), rng.choices([0, 0.2, 0.5], k=90)
    assert auroc(positives, negatives) == pytest.approx(
        roc_auc_score([1] * 40 + [0] * 90, positives + negatives)
    )
    assert auroc(positives, []) is None
