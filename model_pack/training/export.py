"""Writing the trained pack's files."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import save_file

from model_pack.training.blend import Blend
from model_pack.training.calibration import Calibration, sigmoid
from model_pack.training.encoder import Encoder
from model_pack.training.examples import PACK, scene_examples
from model_pack.training.network import to_item
from model_pack.training.tuning import encode_all, passages_of
from realstop_server.formats.evidence_input import PassageWriter

REFERENCE_SCORES = (0.1, 0.35, 0.6)


def export(
    folder: Path, encoder: Encoder, blend: Blend, calibration: Calibration, writer: PassageWriter
) -> None:
    save_file(
        {name: tensor.numpy() for name, tensor in encoder.adapter().items()}, folder / "adapter.safetensors"
    )
    save_file(blend.tensors(), folder / "head.safetensors")
    _write(folder / "thresholds.json", {name: round(bar, 4) for name, bar in calibration.thresholds.items()})
    pack = {
        "format_version": 1,
        "input_format": "evidence",
        "layers": encoder.layers,
        "real_mix": _mix(calibration.real_yes),
        "train_mix": _mix(calibration.train_yes),
        "references": _references(encoder, blend, writer),
    }
    _write(folder / "pack.json", pack)


def _references(encoder: Encoder, blend: Blend, writer: PassageWriter) -> list[dict[str, Any]]:
    """Invented rows with low, middling and high scores, which a back end must reproduce at start."""
    items = [to_item(example, writer) for example in list(scene_examples(PACK / "guard.jsonl"))[:60]]
    raw = sigmoid(blend.score(items, encode_all(encoder.in_full_precision(), passages_of(items))))
    chosen = [int(np.abs(raw - wanted).argmin()) for wanted in REFERENCE_SCORES]
    return [{"row": items[at].example.stop.to_row(), "raw": round(float(raw[at]), 5)} for at in chosen]


def _mix(yes: float) -> dict[str, float]:
    return {"yes": round(yes, 4), "no": round(1 - yes, 4)}


def _write(path: Path, content: object) -> None:
    path.write_text(json.dumps(content, indent=1) + "\n")
