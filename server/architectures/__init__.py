"""The encoders that a pack may be built on: their config.json, and the tensors that each needs."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from realstop_server.architectures.deberta import DebertaConfig
from realstop_server.architectures.modernbert import ModernBertConfig
from realstop_server.json_files import read_json

EncoderConfig = DebertaConfig | ModernBertConfig


class _Kind(BaseModel):
    model_type: Literal["deberta-v2", "modernbert"]


def read_config(path: Path) -> EncoderConfig:
    if read_json(path, _Kind).model_type == "modernbert":
        return read_json(path, ModernBertConfig)
    return read_json(path, DebertaConfig)
