"""A loaded pack as a judge. The server's routes, and commands that load the pack themselves, score here."""

import math
from typing import NamedTuple

from realstop.errors import JudgeUnavailable
from realstop.judges import Score
from realstop.stop import Stop
from realstop_server.formats import Reading
from realstop_server.model import StopModel
from realstop_server.personal import HeadInUse, PersonalHead


class Raw(NamedTuple):
    shipped: float
    personal: float | None

    @property
    def in_use(self) -> float:
        return self.shipped if self.personal is None else self.personal


class PackJudge:
    """Like its model, it takes one call at a time, on the thread that loaded the model."""

    name = "local"

    def __init__(self, model: StopModel) -> None:
        self.model = model
        self._head = HeadInUse(model)

    def personal_head(self) -> PersonalHead | None:
        """The owner's head for this pack, as it is now. Asked on every request, from any thread."""
        return self._head.current()

    def raw(self, reading: Reading) -> Raw:
        return self._raw(reading, self.personal_head())

    def score(self, stop: Stop, phrase_hit: bool) -> Score | None:
        if (reading := self.model.read(stop)) is None:
            return None
        head = self.personal_head()
        raw = self._raw(reading, head).in_use
        shipped = self.model.thresholds(phrase_hit)
        thresholds = head.thresholds(shipped) if head else shipped
        return Score(self.model.correct(raw), raw, thresholds, self.model.digest, reading.category)

    def _raw(self, reading: Reading, head: PersonalHead | None) -> Raw:
        if math.isnan(shipped := self.model.raw(reading)):
            raise JudgeUnavailable(f"the {self.model.name} pack gave a score that is not a number")
        return Raw(shipped, head.raw(reading) if head else None)
