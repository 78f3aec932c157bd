"""Compare the general judge on DecisionTune 1.0's tensors with PyPI's `decision-tune`.

    python -m bench.standin FOLDER
    python -m bench.general_parity FOLDER

The peer is asked in both orders, as the judge is. The folder is installed in a temporary home.
"""

import os
import sys
import tempfile
from pathlib import Path

import click
import numpy as np
from decision_tune.engine import DecisionModel

from bench.general import QUESTIONS, Case, run
from realstop_server.general.install import install_general
from realstop_server.general.loading import load_judge
from realstop_server.manifest import Manifest, PinnedFile, PinnedPack, pinned_pack
from realstop_server.model import REFERENCE_TOLERANCE

NAME = "decisiontune-1.0"


def peers_shares(peer: DecisionModel, case: Case) -> list[float]:
    options = [(name or str(at), description) for at, (name, description) in enumerate(case.question.options)]
    orders = (dict(options), dict(options[::-1]))
    asked = [peer.choose(case.state, case.question.instructions, each)["probabilities"] for each in orders]
    return [(asked[0][name] + asked[1][name]) / 2 for name, _ in options]


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--every", default=20, type=click.IntRange(1), help="Compare one question in this many.")
def main(folder: Path, every: int) -> None:
    cases = [Case.model_validate_json(line) for line in QUESTIONS.read_text("utf-8").splitlines()[::every]]
    with tempfile.TemporaryDirectory() as home:
        os.environ["REALSTOP_HOME"] = home
        files = {file: PinnedFile.of(folder / file) for file in pinned_pack(NAME).files}
        manifest = Path(home, "hashes.json")
        manifest.write_text(Manifest(format_version=1, packs={NAME: PinnedPack(files=files)}).to_json())
        install_general(NAME, folder, manifest)
        judge = load_judge(NAME)
        ours = np.concatenate([run(judge, case).shares for case in cases])
    peer = DecisionModel(str(folder), backend="torch")
    theirs = np.concatenate([peers_shares(peer, case) for case in cases])
    gap = np.abs(ours - theirs).max()
    click.echo(f"{len(cases)} questions, of the types {sorted({case.question.type for case in cases})}")
    click.echo(f"the peer's probabilities: {theirs.min():.3f} to {theirs.max():.3f}; largest gap {gap:.2g}")
    sys.exit(0 if gap <= REFERENCE_TOLERANCE else 1)


if __name__ == "__main__":
    main()
