"""Input formats: how a pack turns a stop into the vector that its head scores."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from realstop.stop import Stop

Floats = NDArray[np.float32]
# Token ids -> the last hidden state, [tokens, hidden].
Encode = Callable[[Sequence[int]], Floats]


class Reading(NamedTuple):
    vector: Floats
    category: str | None = None


class StopReader(Protocol):
    """The raw P(hand-back) is sigmoid(weight · vector + bias); `learn` refits those two."""

    weight: Floats
    bias: float

    def read(self, stop: Stop, encode: Encode) -> Reading: ...
