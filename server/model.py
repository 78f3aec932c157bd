"""Loading an installed pack on a back end, in the fastest precision that still gives its reference scores."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from realstop.errors import RealStopError
from realstop.stop import Stop
from realstop_server.backends import FULL_PRECISION, default_backend, open_backend
from realstop_server.formats import Encode, Reading, StopReader
from realstop_server.formats.decisiontune import SHORTEST_REPLY, DecisionTuneReader, OptionScorer
from realstop_server.installed import RECORD_FILE, InstalledPack, verify_pack
from realstop_server.pack_contents import PackContents
from realstop_server.pack_settings import PackSettings, Reference

REFERENCE_TOLERANCE = 0.02
# For a pack that ships no references. The second is longer than a local layer's window.
PROBE_ROWS = (
    {"request": "Rename the flag and update the docs.", "reply": "I renamed it. Shall I do the docs next?"},
    {
        "request": "Make the importer skip duplicate rows, and run the tests.",
        "reply": "The importer now compares each row's key with those it has already stored, and skips any "
        "that repeat. It prints how many it skipped. I added one test for a file with repeats and one for "
        "a file with none, then ran the whole suite: all 41 tests pass.",
    },
)


@dataclass(frozen=True)
class Model:
    """A loaded pack. It takes one call at a time."""

    name: str
    digest: str
    backend: str
    precision: str
    encode: Encode
    scorer: OptionScorer | None  # None where the pack answers only the stop question

    def decide(self, state: str, question: str, options: Sequence[str]) -> list[float]:
        """Each option's probability. Raises InputTooLong."""
        if self.scorer is None:
            raise RealStopError(f"the {self.name} pack judges stops, and answers no other question")
        return self.scorer.probabilities(state, question, options, self.encode)


@dataclass(frozen=True)
class StopModel(Model):
    reader: StopReader
    settings: PackSettings

    def judges(self, stop: Stop) -> bool:
        return not isinstance(self.reader, DecisionTuneReader) or len(stop.reply.strip()) >= SHORTEST_REPLY

    def read(self, stop: Stop) -> Reading | None:
        """Read a bounded stop, or return None to leave it to the rules."""
        return self.reader.read(stop, self.encode) if self.judges(stop) else None

    def raw(self, reading: Reading) -> float:
        """P(hand-back) by the shipped head, at the training set's mix of classes."""
        return _raw(self.reader, reading)

    def correct(self, raw: float) -> float:
        """Move a raw probability to the mix of classes among real stops."""
        weighted = raw * self.settings.prior_ratio
        return weighted / (weighted + 1 - raw)

    def thresholds(self, phrase_hit: bool) -> dict[str, float]:
        return dict(self.settings.thresholds_with_hit if phrase_hit else self.settings.thresholds)


def load_model(pack_name: str, backend: str | None = None) -> StopModel:
    """Verify and load a pack that judges stops. It is warm when this returns."""
    pack = verify_pack(pack_name)
    contents = PackContents(pack)
    if contents.settings is None:
        raise RealStopError(f"the {pack_name} pack has no pack.json, so it cannot judge stops")
    backend = backend or default_backend()
    precision, encode = _checked_encoder(contents, backend)
    return StopModel(
        pack_name,
        pack.digest,
        backend,
        precision,
        encode,
        contents.scorer,
        contents.reader,
        contents.settings,
    )


def load_general_model(pack_name: str, backend: str | None = None) -> Model:
    """Verify and load a pack for `decide`. It need not judge stops: DecisionTune 1.0 does not."""
    pack = verify_pack(pack_name, "--general")
    contents = PackContents(pack)
    backend = backend or default_backend()
    return Model(pack_name, pack.digest, backend, *_checked_encoder(contents, backend), contents.scorer)


def try_pack(pack: InstalledPack) -> tuple[Reference, ...]:
    """Run a verified pack once. For one that ships no references, return some that are scored in fp32."""
    contents = PackContents(pack)
    if contents.references:
        _checked_encoder(contents, default_backend())
        return ()
    encode = open_backend(default_backend()).build_encoder(contents.weights, FULL_PRECISION)
    scores = [_score(contents.reader, row, encode) for row in PROBE_ROWS]
    if any(map(math.isnan, scores)):
        raise RealStopError(f"the {pack.name} pack's weights give scores that are not numbers")
    return tuple(Reference(row=row, raw=raw) for row, raw in zip(PROBE_ROWS, scores, strict=True))


def _raw(reader: StopReader, reading: Reading) -> float:
    logit = float(reader.weight @ reading.vector) + reader.bias
    return 0.5 + 0.5 * math.tanh(logit / 2)  # the sigmoid, in a form that cannot overflow


def _score(reader: StopReader, row: dict[str, Any], encode: Encode) -> float:
    return _raw(reader, reader.read(Stop.from_row(row).bounded(), encode))


def _checked_encoder(contents: PackContents, backend: str) -> tuple[str, Encode]:
    runtime = open_backend(backend)
    for precision in runtime.precisions():
        encode = runtime.build_encoder(contents.weights, precision)
        stray = _first_stray(contents, encode)
        if stray is None:
            return precision, encode
        del encode  # free it before the next is built
    source = contents.pack.folder / (RECORD_FILE if contents.pack.record.references else "pack.json")
    raise RealStopError(
        f"the {backend} back end scores a reference in {source} as {stray} even in {FULL_PRECISION}, "
        "so its verdicts cannot be trusted"
    )


def _first_stray(contents: PackContents, encode: Encode) -> str | None:
    for reference in contents.references:
        raw = _score(contents.reader, reference.row, encode)
        if not math.isclose(raw, reference.raw, abs_tol=REFERENCE_TOLERANCE):
            return f"{raw:.3f} and not {reference.raw:.3f}"
    return None
