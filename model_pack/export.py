"""Writing the trained pack's files."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file

from model_pack.calibration import Calibration
from model_pack.encoder import Encoder
from model_pack.examples import HERE, scene_examples
from model_pack.network import Head, to_item
from model_pack.tuning import encode_all, passages_of
from realstop_server.formats.evidence_input import PassageWriter

REFERENCES = 3


def export(
    folder: Path, encoder: Encoder, heads: Sequence[Head], calibration: Calibration, writer: PassageWriter
) -> None:
    save_file(encoder.adapter(), folder / "adapter.safetensors")
    stacked = {
        name: torch.stack([head.tensors[name].detach() for head in heads]).half() for name in heads[0].tensors
    }
    save_file(stacked, folder / "head.safetensors")
    _write(folder / "thresholds.json", {name: round(bar, 4) for name, bar in calibration.thresholds.items()})
    pack = {
        "format_version": 1,
        "input_format": "evidence",
        "layers": encoder.layers,
        "real_mix": _mix(calibration.real_yes),
        "train_mix": _mix(calibration.train_yes),
        "references": _references(encoder, heads, writer),
    }
    _write(folder / "pack.json", pack)


def _references(encoder: Encoder, heads: Sequence[Head], writer: PassageWriter) -> list[dict[str, Any]]:
    """Invented rows with low, middling and high scores, which a back end must reproduce at start."""
    items = [to_item(example, writer) for example in list(scene_examples(HERE / "guard.jsonl"))[:60]]
    encoded = encode_all(encoder.in_full_precision(), passages_of(items))
    raw = torch.stack([head.score(items, encoded) for head in heads]).mean(0).sigmoid()
    chosen = [int((raw - wanted).abs().argmin()) for wanted in torch.linspace(0.1, 0.9, REFERENCES)]
    return [{"row": items[at].example.stop.to_row(), "raw": round(float(raw[at]), 5)} for at in chosen]


def _mix(yes: float) -> dict[str, float]:
    return {"yes": round(yes, 4), "no": round(1 - yes, 4)}


def _write(path: Path, content: object) -> None:
    path.write_text(json.dumps(content, indent=1) + "\n")
