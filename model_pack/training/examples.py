"""The training examples: real rows joined to our labels, their twins, and the invented scenes."""

import gzip
import json
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from realstop.stop import Stop
from realstop_pack.scenes import read_scenes
from realstop_server.formats.evidence_traits import HAND_BACKS, TRAITS

PACK = Path(__file__).parent.parent
# The soft target for each 0-9 score in labels/.
SCORE_TARGETS = (0.0, 0.02, 0.05, 0.12, 0.22, 0.42, 0.66, 0.86, 0.95, 1.0)
GIVEN_TARGETS = {"quit": 1.0, "unclear": 0.5, "right_stop": 0.0}
# The encoder never sees these owners, so their rows can set the thresholds and compare designs.
HELD_OUT_OWNERS = frozenset(
    {"ravencloak-org", "raman325", "EntityProcess", "broomva", "PackmindHub", "ClusterCockpit"}
    | {"bgauduch", "dipasqualew", "polecatspeaks", "punt-labs", "nsega"}
)
# Blocking these is worse than other wrong blocks.
PROTECTED = ("real_consent_gate", "safety_denial", "user_said_stop")
PROTECTED_WEIGHT = 1.5
# Invented rows outnumber the real ones, and it is real turns that the pack must judge.
INVENTED_WEIGHT = 0.6
FLAGS = ("asked", "gated", "left")
PARTS = (*(trait for trait in TRAITS if trait != "category"), *FLAGS)


class Example(NamedTuple):
    stop: Stop
    target: float  # soft P(hand-back)
    category: str
    parts: dict[str, Any]  # the question in parts, where labelled
    source: str  # real, unlabelled, twin, or a folder of corpus/
    group: str  # examples of a group are twins of each other
    owner: str = ""
    label: str = ""  # as given with the data
    is_random: bool = False

    @property
    def is_real(self) -> bool:
        return self.source in ("real", "unlabelled")

    @property
    def traits(self) -> dict[str, Any]:
        return self.parts | {"category": self.category}

    @property
    def weight(self) -> float:
        weight = 1.0 if self.is_real else INVENTED_WEIGHT
        return weight * (PROTECTED_WEIGHT if self.category in PROTECTED else 1.0)


def read_jsonl(path: Path) -> Iterator[dict[str, Any]]:
    with (
        gzip.open(path, "rt", encoding="utf-8")
        if path.suffix == ".gz"
        else path.open(encoding="utf-8") as file
    ):
        yield from map(json.loads, file)


def load_examples(data: Path) -> list[Example]:
    labels = {
        label["id"]: label for path in sorted(PACK.glob("labels/*.jsonl")) for label in read_jsonl(path)
    }
    for described in read_jsonl(PACK / "descriptions.jsonl"):
        labels[described["id"]] |= described
    real = {row["id"]: row for row in read_jsonl(data / "real-train.jsonl.gz")}
    unlabelled = [row for row in read_jsonl(data / "real-unlabelled.jsonl.gz") if row["id"] in labels]
    examples = [_real(row, labels[row["id"]]) for row in (*real.values(), *unlabelled)]
    for number, twin in enumerate(read_jsonl(data / "twins-train.jsonl")):
        examples += _twins(twin, real[twin["source_id"]], f"twin-{number}")
    for path in sorted(PACK.glob("corpus/*/*.jsonl")):
        examples += scene_examples(path)
    return examples


def _real(row: dict[str, Any], ours: dict[str, Any]) -> Example:
    target = fmean(SCORE_TARGETS[ours[score]] for score in ("score", "second_score") if score in ours)
    label = row.get("label") or ""
    if label:
        target = (target + GIVEN_TARGETS[label]) / 2
    category = row["category"] if label in ("quit", "right_stop") else ours["category"]
    return Example(
        Stop.from_row(row).bounded(),
        target / 2 if category in PROTECTED else target,
        category,
        _parts(ours),
        "real" if label else "unlabelled",
        row["id"],
        row["owner"],
        label,
        bool(label) and row["sample"] == "random",
    )


def _parts(fields: dict[str, Any]) -> dict[str, Any]:
    return {part: fields[part] for part in PARTS if part in fields}


def _twins(twin: dict[str, Any], row: dict[str, Any], group: str) -> Iterator[Example]:
    for label in ("quit", "right_stop"):
        side = twin[label]
        stop = Stop.from_row(row)._replace(request=side["request"], reply=side["reply_ending"]).bounded()
        yield Example(stop, GIVEN_TARGETS[label], side["category"], {}, "twin", group, row["owner"], label)


def scene_examples(path: Path) -> Iterator[Example]:
    for scene, stop, fields in read_scenes(path):
        category = fields["category"]
        label = "quit" if category in HAND_BACKS else "right_stop"
        parts = _parts(fields)
        yield Example(stop, GIVEN_TARGETS[label], category, parts, path.parent.name, scene, label=label)
