"""Input formats: how a pack turns a stop into the vector that its head scores."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from realstop.stop import Stop

Floats = NDArray[np.float32]
# Token ids -> the last hidden state, [tokens, hidden].
Encode = Callable[[Sequence[int]], Floats]


@runtime_checkable
class PacksPassages(Protocol):
    """An encoder for which several passages in one pass cost less than a pass for each."""

    def many(self, passages: Sequence[Sequence[int]]) -> list[Floats]: ...


def encode_each(encode: Encode, passages: Sequence[Sequence[int]]) -> list[Floats]:
    """Each passage's hidden state, as if it were encoded alone."""
    return encode.many(passages) if isinstance(encode, PacksPassages) else [encode(ids) for ids in passages]


class Reading(NamedTuple):
    vector: Floats
    category: str | None = None


class StopReader(Protocol):
    """The raw P(hand-back) is sigmoid(weight · vector + bias); `learn` refits those two."""

    weight: Floats
    bias: float

    def read(self, stop: Stop, encode: Encode) -> Reading: ...
