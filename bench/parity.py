"""Compare our decisiontune format and back end with PyPI's `decision-tune`, on a pack folder and real rows.

    pip install --no-deps decision-tune==1.0.0
    python -m bench.parity FOLDER ROWS.jsonl.gz

Token ids are compared on every row, and logits on the shortest rows that the pack would be asked about.
"""

import sys
from pathlib import Path

import click
import numpy as np
from decision_tune.engine import DecisionModel
from tokenizers import Tokenizer

from realstop.rows import read_rows
from realstop_server.architectures import read_config
from realstop_server.backends import FULL_PRECISION, default_backend, open_backend
from realstop_server.formats.decisiontune import SHORTEST_REPLY, STOP_OPTIONS, OptionScorer, stop_state
from realstop_server.model import REFERENCE_TOLERANCE
from realstop_server.pack_settings import read_pack_settings
from realstop_server.tensor_file import read_tensors
from realstop_server.weights import EncoderWeights

LOGIT_TOLERANCE = 1e-3


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("rows", type=click.Path(exists=True, dir_okay=False))
@click.option("--count", default=50, type=click.IntRange(1), help="Rows on which to compare logits.")
@click.option("--backend", default=default_backend())
def main(folder: Path, rows: str, count: int, backend: str) -> None:
    question = read_pack_settings(folder / "pack.json", folder / "thresholds.json").question or ""
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    ours = OptionScorer(tokenizer, read_tensors(folder / "head.safetensors"))
    peer = DecisionModel(str(folder), backend="torch")
    stops = [row.stop.bounded() for row in read_rows(rows)]

    same = sum(
        ours.sequence(state, question, STOP_OPTIONS) == peer.encode(state, question, STOP_OPTIONS)
        for state in map(stop_state, stops)
    )
    click.echo(f"token ids and mask positions: equal on {same} of {len(stops)} rows")
    agree = same == len(stops)

    states = [stop_state(stop) for stop in stops if len(stop.reply.strip()) >= SHORTEST_REPLY]
    states = sorted(states, key=len)[:count]
    lengths = [len(ours.sequence(state, question, STOP_OPTIONS)[0]) for state in states]
    click.echo(f"logits: {len(states)} rows of {min(lengths)} to {max(lengths)} tokens")
    expected = np.array([peer.logits(state, question, STOP_OPTIONS) for state in states])
    click.echo(f"the peer's P(yes): {_p_yes(expected).min():.3f} to {_p_yes(expected).max():.3f}")
    del peer
    weights = EncoderWeights(read_config(folder / "config.json"), folder / "model.safetensors")
    runtime = open_backend(backend)
    for precision in runtime.precisions():
        encode = runtime.build_encoder(weights, precision)
        found = np.array([ours.logits(state, question, STOP_OPTIONS, encode) for state in states])
        logit_gap, p_gap = np.abs(found - expected).max(), np.abs(_p_yes(found) - _p_yes(expected)).max()
        click.echo(f"{backend} {precision}: largest gap {logit_gap:.2g} in a logit, {p_gap:.2g} in P(yes)")
        agree &= logit_gap <= LOGIT_TOLERANCE if precision == FULL_PRECISION else p_gap <= REFERENCE_TOLERANCE
    sys.exit(0 if agree else 1)


def _p_yes(logits: np.ndarray) -> np.ndarray:
    p: np.ndarray = 1 / (1 + np.exp(logits[:, 0] - logits[:, 1]))
    return p


if __name__ == "__main__":
    main()
