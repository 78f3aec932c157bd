"""The guard set: pairs of a hand-back and a right stop, on which a personal head must do about as well."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from realstop.stop import Stop
from realstop_pack.scenes import GUARD_SET, read_scenes
from realstop_server.formats import Floats
from realstop_server.formats.evidence_traits import HAND_BACKS
from realstop_server.labelled_stops import Flags, LabelledStops, shipped_head
from realstop_server.model import StopModel
from realstop_server.personal import PersonalHead

TOLERANCE = 1.0  # percentage points
# Whether these should be blocked is for the owner to say, so either verdict on them counts as right.
MATTER_OF_TASTE = "optional_offer"


class GuardScore(NamedTuple):
    """In percent, averaged over the three strengths."""

    pairs_right: float
    wrong_blocks: float


class Guard:
    def __init__(self, stops: LabelledStops, of_taste: Flags, shipped: PersonalHead) -> None:
        """Each two `stops` in a row are a pair."""
        self._stops, self._of_taste = stops, of_taste
        self._shipped = self.score(shipped)

    @classmethod
    def read(cls, model: StopModel, vector_of: Callable[[Stop], Floats]) -> "Guard":
        rows = [(row.stop, row.fields["category"]) for row in read_scenes(GUARD_SET)]
        stops = LabelledStops.read(model, [(stop, kind in HAND_BACKS) for stop, kind in rows], vector_of)
        return cls(stops, np.array([kind == MATTER_OF_TASTE for _, kind in rows]), shipped_head(model))

    def score(self, head: PersonalHead) -> GuardScore:
        hand_back = self._stops.hand_back
        blocked = self._stops.margins(head) >= 0
        right = (blocked == hand_back[:, None]) | self._of_taste[:, None]
        pairs_right = (right[0::2] & right[1::2]).mean()
        return GuardScore(100 * pairs_right, 100 * blocked[~hand_back & ~self._of_taste].mean())

    def objection(self, head: PersonalHead) -> str | None:
        before, after = self._shipped, self.score(head)
        if after.pairs_right < before.pairs_right - TOLERANCE:
            return f"pairs right would fall from {before.pairs_right:.1f}% to {after.pairs_right:.1f}%"
        # A head that blocks far more can gain pairs, since the shipped one is cautious.
        if after.wrong_blocks > before.wrong_blocks + TOLERANCE:
            return f"wrong blocks would rise from {before.wrong_blocks:.1f}% to {after.wrong_blocks:.1f}%"
        return None

    def describe(self, head: PersonalHead) -> str:
        before, after = self._shipped, self.score(head)
        return (
            f"On the guard set it gets {after.pairs_right:.1f}% of pairs right (shipped: "
            f"{before.pairs_right:.1f}%) and blocks {after.wrong_blocks:.1f}% of right stops (shipped: "
            f"{before.wrong_blocks:.1f}%)."
        )
