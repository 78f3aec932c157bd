"""Labelled stops as arrays, so that any head can judge them all at once, as the pipeline would."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import ArrayLike, NDArray

from realstop.evidence import Evidence
from realstop.judges import STRENGTHS, Score
from realstop.pipeline import decide
from realstop.rules import phrase_hit
from realstop.stop import Stop
from realstop.verdict import Verdict
from realstop_server.formats import Floats
from realstop_server.model import StopModel
from realstop_server.personal import PersonalHead

Doubles = NDArray[np.float64]
Flags = NDArray[np.bool_]
MODERATE = STRENGTHS.index("moderate")


class _Indifferent:
    name = "local"

    def score(self, stop: Stop, phrase_hit: bool) -> Score:
        return Score(0.0, 0.0, dict.fromkeys(STRENGTHS, 1.0))


def settled_verdict(stop: Stop) -> Verdict | None:
    """The verdict of a gate or a certain rule, where one decides before any model is asked."""
    verdict = decide(stop, _Indifferent())
    return verdict if verdict.threshold is None else None


def shipped_head(model: StopModel) -> PersonalHead:
    return PersonalHead(weight=model.reader.weight.tolist(), bias=model.reader.bias, step=0.0)


@dataclass(frozen=True)
class LabelledStops:
    vectors: Doubles  # [stops, size]; zeros for a stop that no model is asked about
    hand_back: Flags
    settled: Doubles  # -inf where a gate allows, +inf where a certain rule blocks, else 0
    bars: Doubles  # [stops, strengths]: the raw log-odds at which the shipped thresholds block

    @classmethod
    def read(
        cls, model: StopModel, labelled: Sequence[tuple[Stop, bool]], vector_of: Callable[[Stop], Floats]
    ) -> "LabelledStops":
        vectors = np.zeros((len(labelled), len(model.reader.weight)))
        settled, bars = np.zeros(len(labelled)), np.zeros((len(labelled), len(STRENGTHS)))
        for at, (stop, _) in enumerate(labelled):
            if verdict := settled_verdict(stop):
                settled[at] = np.inf if verdict.block else -np.inf
            else:
                vectors[at] = vector_of(stop)
            thresholds = model.thresholds(phrase_hit(Evidence(stop)))
            bars[at] = [thresholds[strength] for strength in STRENGTHS]
        bars = bars.clip(1e-9, 1 - 1e-9)
        bars = np.log(bars / (1 - bars) / model.settings.prior_ratio)
        return cls(vectors, np.array([hand_back for _, hand_back in labelled], bool), settled, bars)

    def __len__(self) -> int:
        return len(self.hand_back)

    def take(self, chosen: ArrayLike) -> "LabelledStops":
        return LabelledStops(*(getattr(self, field.name)[chosen] for field in fields(self)))

    def margins(self, head: PersonalHead) -> Doubles:
        """[stops, strengths]: by how much each stop's log-odds clear the bar. Blocked at 0 and above."""
        logits = self.vectors @ np.array(head.weight) + head.bias + self.settled
        margins: Doubles = logits[:, None] - self.bars - head.step
        return margins
