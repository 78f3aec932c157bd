"""The general models that RealStop pins, and which one the owner has chosen."""

from typing import NamedTuple

from realstop.errors import RealStopError
from realstop.settings import load_settings
from realstop_server.installed import RECORD_FILE, pack_folder

DEFAULT_MODEL = "granite-3.3-2b"
MODELS = {
    DEFAULT_MODEL: "IBM's Granite 3.3 2B Instruct, read through its option logits",
    "decisiontune-1.0": "DecisionTune 1.0, an encoder that scores each option",
}


class NoGeneralJudge(RealStopError):
    def __init__(self, cause: str = "no general judge is set up") -> None:
        super().__init__(
            f"{cause}, and a stop pack would answer other questions with confident noise: "
            "run `realstop setup --general`"
        )


class Chosen(NamedTuple):
    name: str
    installed_at: float  # differs after each setup, so that a repaired or replaced model is loaded anew


def chosen_model() -> Chosen:
    name = load_settings().checked().general_model
    if name is None:
        raise NoGeneralJudge
    try:
        return Chosen(name, (pack_folder(name) / RECORD_FILE).stat().st_mtime)
    except FileNotFoundError:
        raise NoGeneralJudge(f"the general model {name} is not installed") from None
