"""Accuracy, calibration and latency of the general judge that is set up, on model-labelled questions.

    realstop setup --general
    python -m bench.general

The model, the prompt and the temperature were chosen on the part `choose`. Report only the part `report`.
"""

import json
import resource
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, TextIO

import click
import numpy as np
from pydantic import BaseModel
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score

from realstop_server.general.catalogue import chosen_model
from realstop_server.general.judge import GeneralJudge, carry_on
from realstop_server.general.language_model import LanguageModel
from realstop_server.general.loading import load_judge
from realstop_server.general.questions import Choice, Content, Inquiry, Question
from realstop_server.general.tools import CONFIDENCE, confidence_of

QUESTIONS = Path(__file__).with_name("general_questions.jsonl")
CALIBRATION_BINS = 5
TEMPERATURES = np.arange(1, 8.1, 0.5)


class Case(BaseModel):
    id: str
    kind: str
    part: str
    state: Content
    question: Question
    label: bool | int | str

    @property
    def right_option(self) -> int:
        if isinstance(self.question, Choice):
            return list(self.question.criteria).index(str(self.label))
        return int(not self.label if self.question.type == "noul" else self.label)


class Outcome(NamedTuple):
    case: Case
    shares: list[float]
    confidence: float
    seconds: float
    cpu_seconds: float

    @property
    def right(self) -> bool:
        return int(np.argmax(self.shares)) == self.case.right_option


def run(judge: GeneralJudge, case: Case) -> Outcome:
    started, cpu_started = time.perf_counter(), time.process_time()
    answer = judge.ask(Inquiry(state=case.state, questions={"q": case.question})).answers["q"]
    spent = time.perf_counter() - started, time.process_time() - cpu_started
    shares = [answer["noul"], 1 - answer["noul"]] if "noul" in answer else [*answer["probabilities"].values()]
    return Outcome(case, shares, confidence_of(answer), *spent)


def calibration_error(outcomes: Sequence[Outcome]) -> float:
    """The mean gap between the top probability and the share that is right, in bins of equal size."""
    gaps = np.array([each.right - max(each.shares) for each in sorted(outcomes, key=lambda o: max(o.shares))])
    return float(sum(abs(part.sum()) for part in np.array_split(gaps, CALIBRATION_BINS)) / len(gaps))


def log_loss(outcomes: Sequence[Outcome]) -> float:
    return float(-np.mean([np.log(each.shares[each.case.right_option]) for each in outcomes]))


def table_row(name: str, outcomes: Sequence[Outcome]) -> str:
    right, sure = sum(each.right for each in outcomes), [o for o in outcomes if o.confidence >= CONFIDENCE]
    low, high = binomtest(right, len(outcomes)).proportion_ci(method="wilson")
    cells = [
        name,
        f"{right}/{len(outcomes)}, {right / len(outcomes):.0%} ({low:.0%} to {high:.0%})",
        f"{np.mean([1 / len(each.shares) for each in outcomes]):.0%}",
        f"{calibration_error(outcomes):.2f}",
        f"{log_loss(outcomes):.2f} ({np.mean([np.log(len(each.shares)) for each in outcomes]):.2f})",
        f"{sum(each.right for each in sure)}/{len(sure)}",
        f"{np.median([each.cpu_seconds for each in outcomes]):.1f}",
    ]
    return f"| {' | '.join(cells)} |"


def describe_yes_no(name: str, outcomes: Sequence[Outcome]) -> str:
    yes, no = ([each for each in outcomes if each.case.label is label] for label in (True, False))
    auroc = roc_auc_score([each.case.label for each in outcomes], [each.shares[0] for each in outcomes])
    sure_and_wrong = [sum(o.confidence >= CONFIDENCE and not o.right for o in side) for side in (yes, no)]
    return (
        f"{name}: says yes to {sum(each.right for each in yes)} of {len(yes)} true and "
        f"{sum(not each.right for each in no)} of {len(no)} false; confidently wrong on "
        f"{sure_and_wrong[0]} true and {sure_and_wrong[1]} false; AUROC {auroc:.2f}"
    )


def order_flips(judge: GeneralJudge, case: Case) -> bool:
    subject, options = judge.model.subject(case.state, carry_on), case.question.options
    given, reverse = (subject.logits(case.question, each) for each in (options, options[::-1]))
    return bool(given.argmax() != reverse[::-1].argmax())


@click.command(help=__doc__)
@click.option("--part", type=click.Choice(["report", "choose"]), default="report")
@click.option("--backend", type=click.Choice(["mlx", "cpu"]))
@click.option("--answers", type=click.File("w"), help="Write each question's probabilities here.")
def main(part: str, backend: str | None, answers: TextIO | None) -> None:
    every_case = map(Case.model_validate_json, QUESTIONS.read_text("utf-8").splitlines())
    cases = [case for case in every_case if case.part == part]
    started = time.process_time()
    judge = load_judge(chosen_model().name, backend)
    click.echo(f"{judge.name}: verified and loaded in {time.process_time() - started:.0f} CPU s")
    outcomes = [run(judge, case) for case in cases]
    groups: dict[str, list[Outcome]] = {}
    for each in outcomes:
        groups.setdefault(f"{each.case.kind} ({each.case.question.type})", []).append(each)
        if answers:
            answers.write(json.dumps({"id": each.case.id, "shares": each.shares, "right": each.right}) + "\n")

    click.echo("| Kind | Right (95%) | Chance | ECE | Log loss (chance) | Right when confident | CPU s |")
    for name, group in {**groups, "all": outcomes}.items():
        click.echo(table_row(name, group))
    for name, group in groups.items():
        if group[0].case.question.type == "noul":
            click.echo(describe_yes_no(name, group))
        click.echo(f"{name}: the two orders disagree on {sum(order_flips(judge, o.case) for o in group)}")
    for clock, spent in ("wall", [o.seconds for o in outcomes]), ("CPU", [o.cpu_seconds for o in outcomes]):
        click.echo(f"{clock} seconds: median {np.median(spent):.2f}, p95 {np.percentile(spent, 95):.2f}")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    click.echo(f"peak memory: {peak / 1e9:.1f} GB")
    if part == "choose" and isinstance(model := judge.model, LanguageModel):
        for model.temperature in TEMPERATURES:  # the model remembers these prompts, so this costs nothing
            click.echo(f"temperature {model.temperature}: {log_loss([run(judge, c) for c in cases]):.3f}")


if __name__ == "__main__":
    main()
