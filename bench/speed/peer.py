"""The peer: PyPI's `decision-tune` on the stand-in pack."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from bench.speed.report import milliseconds
from realstop.errors import RealStopError
from realstop.stop import Stop
from realstop_server.formats.decisiontune import STOP_OPTIONS, stop_state
from realstop_server.pack_settings import read_pack_settings


class PeerTimes(NamedTuple):
    runtime: str
    times: list[float]


def time_peer(folder: Path, stops: list[Stop], calls: int) -> PeerTimes:
    """In a process of its own, so that torch's threads and memory are gone before the next part."""
    if find_spec("decision_tune") is None:
        raise RealStopError("--standin needs the peer: pip install --no-deps decision-tune==1.0.0")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_time_here, folder, stops, calls).result()


def _time_here(folder: Path, stops: list[Stop], calls: int) -> PeerTimes:
    from decision_tune.engine import DecisionModel

    question = read_pack_settings(folder / "pack.json", folder / "thresholds.json").question
    peer = DecisionModel(str(folder), backend="torch")
    inputs = [peer.encode(stop_state(stop), question, STOP_OPTIONS) for stop in stops]
    inputs.sort(key=lambda ids_and_marks: len(ids_and_marks[0]))
    peer.backend.logits(*inputs[0])  # the first pass pages the weights in
    # A pass takes seconds. Evenly spaced lengths give the median of all the stops from a few passes.
    chosen = [inputs[int((at + 0.5) / calls * len(inputs))] for at in range(calls)]
    return PeerTimes(f"torch, {peer.device}", [milliseconds(peer.backend.logits, *each) for each in chosen])
