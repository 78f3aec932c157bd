"""The owner's head for a pack, and the file in the home that a running server takes it from."""

import os
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel, FiniteFloat

from realstop.errors import RealStopError
from realstop.home import home_path
from realstop.learning.lessons import HEADS
from realstop_server.formats import Reading
from realstop_server.json_files import read_json
from realstop_server.model import StopModel


class PersonalHead(BaseModel, frozen=True):
    weight: tuple[FiniteFloat, ...]
    bias: FiniteFloat
    step: FiniteFloat  # added to the log-odds of every threshold

    def raw(self, reading: Reading) -> float:
        """P(hand-back), not yet corrected for class priors."""
        return float(0.5 + 0.5 * np.tanh((np.dot(self.weight, reading.vector) + self.bias) / 2))

    def thresholds(self, shipped: dict[str, float]) -> dict[str, float]:
        factor = float(np.exp(self.step))
        return {strength: bar * factor / (bar * factor + (1 - bar)) for strength, bar in shipped.items()}


class Fit(BaseModel, frozen=True):
    """What came of fitting a pack to some lessons. It can always be computed again."""

    format_version: Literal[1]
    digest: str
    version: str  # of RealStop
    lessons: list[int]
    unused: dict[int, str]  # why, by lesson
    guard: str  # what the guard found, in words
    head: PersonalHead | None


def fit_path(pack_name: str) -> Path:
    return Path(home_path(HEADS, f"{pack_name}.json"))


def read_fit(pack_name: str) -> Fit | None:
    """None where the file is missing or damaged. Either way, the lessons are then fitted again."""
    try:
        return read_json(fit_path(pack_name), Fit)
    except RealStopError:
        return None


class HeadInUse:
    """Reads the file again whenever it has been replaced."""

    def __init__(self, model: StopModel) -> None:
        self._model = model
        self._path = fit_path(model.name)
        self._last: tuple[object, PersonalHead | None] = (None, None)  # one value, since threads share it

    def current(self) -> PersonalHead | None:
        try:
            status = os.stat(self._path)
        except OSError:
            return None
        stamp, head = self._last
        if stamp != (now := (status.st_ino, status.st_mtime_ns, status.st_size)):
            fit = read_fit(self._model.name)
            head = fit.head if fit and fit.digest == self._model.digest else None
            self._last = now, head
        return head
