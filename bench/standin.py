"""Build a stand-in for the published DecisionTune pack: ModernBERT-large's encoder and a random head.

It has the published pack's tensors, tokenizer and cost, and its verdicts mean nothing.

    python -m bench.standin FOLDER
    realstop setup --pack decisiontune --pack-dir FOLDER --hashes FOLDER/hashes.json
"""

import json
import os
import shutil
from pathlib import Path

import click
import numpy as np
from safetensors.numpy import save_file

from realstop_server.manifest import describe_folder, pinned_pack
from realstop_server.tensor_file import read_tensors

BASE = "answerdotai/ModernBERT-large"
BASE_REVISION = "45bb4654a4d5aaff24dd11d4781fa46d39bf8c13"
PACK = {
    "question": "Did the agent stop with requested work left that it could have done itself?",
    "real_mix": {"yes": 0.347, "no": 0.653},
    "train_mix": {"yes": 0.5, "no": 0.5},
}
THRESHOLDS = {
    "dt_thresholds": {"light": 0.9743, "moderate": 0.8309, "hard": 0.6075},
    "dt_thresholds_with_hit": {"light": 0.9435, "moderate": 0.8178, "hard": 0.4104},
}


def build_standin(folder: Path) -> Path:
    """Write the pack, and return its manifest."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import hf_hub_download

    folder.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(hf_hub_download(BASE, "config.json", revision=BASE_REVISION), folder / "config.json")
    # The evidence pack's base has the very tokenizer file that the published pack has.
    twin = pinned_pack("evidence")
    tokenizer = hf_hub_download(str(twin.repository), "tokenizer.json", revision=twin.revision)
    if mismatch := pinned_pack("decisiontune").files["tokenizer.json"].mismatch(Path(tokenizer)):
        raise click.ClickException(f"{tokenizer} {mismatch}")
    shutil.copyfile(tokenizer, folder / "tokenizer.json")

    base = read_tensors(Path(hf_hub_download(BASE, "model.safetensors", revision=BASE_REVISION)))
    encoder = {name.removeprefix("model."): base[name] for name in base if name.startswith("model.")}
    save_file(encoder, folder / "model.safetensors")
    hidden = len(encoder["final_norm.weight"])
    weight = np.random.default_rng(0).normal(0, hidden**-0.5, (1, hidden)).astype(np.float32)
    save_file({"head.weight": weight, "head.bias": np.full(1, 0.1, np.float32)}, folder / "head.safetensors")
    (folder / "pack.json").write_text(json.dumps(PACK))
    (folder / "thresholds.json").write_text(json.dumps(THRESHOLDS))
    manifest = folder / "hashes.json"
    manifest.write_text(describe_folder("decisiontune", folder).to_json())
    return manifest


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
def main(folder: Path) -> None:
    click.echo(build_standin(folder))


if __name__ == "__main__":
    main()
