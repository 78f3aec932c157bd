"""pack.json and thresholds.json, in our form and in that of the published DecisionTune pack."""

from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BaseModel, Field, PositiveFloat, PositiveInt, field_validator, model_validator

from realstop.stop import Stop
from realstop_server.json_files import read_json

EVIDENCE_FORMAT = 3
Probability = Annotated[float, Field(ge=0, le=1)]


class Reference(BaseModel):
    """A row, and the uncorrected probability that the pack gives it in fp32."""

    row: dict[str, Any]
    raw: Probability

    @field_validator("row")
    @classmethod
    def _is_a_row(cls, row: dict[str, Any]) -> dict[str, Any]:
        try:
            Stop.from_row(row).bounded()
        except (KeyError, TypeError, AttributeError) as error:
            raise ValueError(f"not a row ({error!r})") from error
        return row


class PackSettings(NamedTuple):
    prior_ratio: float  # multiplies the raw odds
    thresholds: dict[str, float]
    thresholds_with_hit: dict[str, float]
    question: str | None = None  # set for the decisiontune format alone
    layers: int | None = None
    references: tuple[Reference, ...] = ()


class _Mix(BaseModel):
    yes: PositiveFloat
    no: PositiveFloat


class _Priors(BaseModel):
    real_mix: _Mix
    train_mix: _Mix

    @property
    def ratio(self) -> float:
        return (self.real_mix.yes / self.real_mix.no) / (self.train_mix.yes / self.train_mix.no)


class _Format(BaseModel):
    input_format: Literal["evidence", "decisiontune"] = "decisiontune"  # the published pack names none


class _EvidencePack(_Priors):
    format_version: int
    layers: PositiveInt | None = None
    references: tuple[Reference, ...] = ()

    @field_validator("format_version")
    @classmethod
    def _is_ours(cls, version: int) -> int:
        if version != EVIDENCE_FORMAT:
            raise ValueError(
                f"this RealStop reads {EVIDENCE_FORMAT}, so make the pack again with its model_pack/"
            )
        return version


class _DecisionTunePack(_Priors):
    question: str

    @model_validator(mode="before")
    @classmethod
    def _take_winners_mix(cls, pack: dict[str, Any]) -> dict[str, Any]:
        mix, winner = pack.get("train_mix"), pack.get("winner")
        if isinstance(mix, dict) and isinstance(winner, str) and isinstance(mix.get(winner), dict):
            return pack | {"train_mix": mix[winner]}
        return pack


class _Thresholds(BaseModel):
    light: Probability
    moderate: Probability
    hard: Probability


class _DecisionTuneThresholds(BaseModel):
    dt_thresholds: _Thresholds
    dt_thresholds_with_hit: _Thresholds


def read_pack_settings(pack_file: Path, thresholds_file: Path) -> PackSettings:
    if read_json(pack_file, _Format).input_format == "evidence":
        ours = read_json(pack_file, _EvidencePack)
        row = read_json(thresholds_file, _Thresholds).model_dump()
        return PackSettings(ours.ratio, row, row, layers=ours.layers, references=ours.references)
    published = read_json(pack_file, _DecisionTunePack)
    rows = read_json(thresholds_file, _DecisionTuneThresholds)
    return PackSettings(
        published.ratio,
        rows.dt_thresholds.model_dump(),
        rows.dt_thresholds_with_hit.model_dump(),
        question=published.question,
    )
