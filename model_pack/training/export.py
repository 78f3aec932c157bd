"""Writing the trained pack's files."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.numpy import save_file

from model_pack.training.blend import Blend
from model_pack.training.calibration import Calibration, sigmoid
from model_pack.training.examples import PACK, scene_examples
from model_pack.training.network import to_item
from model_pack.training.tuning import Network
from realstop_server.formats.evidence_input import TurnWriter
from realstop_server.pack_settings import EVIDENCE_FORMAT

REFERENCE_SCORES = (0.1, 0.5, 0.85)


def export(
    folder: Path, network: Network, blend: Blend, calibration: Calibration, writer: TurnWriter
) -> None:
    save_file(
        {name: tensor.numpy() for name, tensor in network.encoder.adapter().items()},
        folder / "adapter.safetensors",
    )
    save_file(blend.tensors(), folder / "head.safetensors")
    _write(folder / "thresholds.json", {name: round(bar, 4) for name, bar in calibration.thresholds.items()})
    pack = {
        "format_version": EVIDENCE_FORMAT,
        "input_format": "evidence",
        "layers": network.encoder.layers,
        "real_mix": _mix(calibration.real_yes),
        "train_mix": _mix(calibration.train_yes),
        "references": _references(network, blend, writer),
    }
    _write(folder / "pack.json", pack)


def _references(network: Network, blend: Blend, writer: TurnWriter) -> list[dict[str, Any]]:
    """Invented rows with low, middling and high scores from the network, for a back end to match."""
    items = [to_item(example, writer) for example in list(scene_examples(PACK / "guard.jsonl"))[:40]]
    network.encoder.compute_in(torch.float32)
    raw = sigmoid(blend.score(items, network.vectors(items)))
    chosen = dict.fromkeys(int(np.abs(raw - wanted).argmin()) for wanted in REFERENCE_SCORES)
    return [{"row": items[at].example.stop.to_row(), "raw": round(float(raw[at]), 5)} for at in chosen]


def _mix(yes: float) -> dict[str, float]:
    return {"yes": round(yes, 4), "no": round(1 - yes, 4)}


def _write(path: Path, content: object) -> None:
    path.write_text(json.dumps(content, indent=1) + "\n")
