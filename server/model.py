"""Loading an installed pack on a back end, in the fastest precision that still gives its reference scores."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from tokenizers import Tokenizer

from realstop.errors import RealStopError
from realstop.stop import Stop
from realstop_server.backends import FULL_PRECISION, default_backend, open_backend
from realstop_server.encoder_config import EncoderConfig
from realstop_server.formats import Encode, Reading, StopReader
from realstop_server.formats.decisiontune import SHORTEST_REPLY, DecisionTuneReader, OptionScorer
from realstop_server.formats.evidence import EvidenceReader
from realstop_server.installed import InstalledPack, verify_pack
from realstop_server.json_files import read_json
from realstop_server.manifest import FileName
from realstop_server.pack_settings import PackSettings, Reference, read_pack_settings
from realstop_server.weights import EncoderWeights, read_tensors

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
PROBE_QUESTION = "Is any of the requested work left?"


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

    def read(self, stop: Stop) -> Reading | None:
        """Read a bounded stop, or return None to leave it to the rules."""
        if isinstance(self.reader, DecisionTuneReader) and len(stop.reply.strip()) < SHORTEST_REPLY:
            return None
        return self.reader.read(stop, self.encode)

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
    if "pack.json" not in pack.record.pinned.files:
        raise RealStopError(f"the {pack_name} pack has no pack.json, so it cannot judge stops")
    parts = _Parts(pack)
    assert parts.settings is not None
    backend = backend or default_backend()
    precision, encode = parts.checked_encoder(backend)
    return StopModel(
        pack_name, pack.digest, backend, precision, encode, parts.scorer, parts.reader, parts.settings
    )


def load_general_model(pack_name: str, backend: str | None = None) -> Model:
    """Verify and load a pack for `decide`. It need not judge stops: DecisionTune 1.0 does not."""
    pack = verify_pack(pack_name)
    parts = _Parts(pack)
    backend = backend or default_backend()
    return Model(pack_name, pack.digest, backend, *parts.checked_encoder(backend), parts.scorer)


def try_pack(pack: InstalledPack) -> tuple[Reference, ...]:
    """Run a verified pack once. For one that ships no references, return some that are scored in fp32."""
    parts = _Parts(pack)
    if parts.references:
        parts.checked_encoder(default_backend())
        return ()
    encode = open_backend(default_backend()).build_encoder(parts.weights, FULL_PRECISION)
    scores = [parts.score(Stop.from_row(row), encode) for row in PROBE_ROWS]
    if any(map(math.isnan, scores)):
        raise RealStopError(f"the {pack.name} pack's weights give scores that are not numbers")
    return tuple(Reference(row=row, raw=raw) for row, raw in zip(PROBE_ROWS, scores, strict=True))


def _raw(reader: StopReader, reading: Reading) -> float:
    logit = float(reader.weight @ reading.vector) + reader.bias
    return 0.5 + 0.5 * math.tanh(logit / 2)  # the sigmoid, in a form that cannot overflow


class _Parts:
    """What a pack's files hold. Only files that the manifest pins are opened."""

    def __init__(self, pack: InstalledPack) -> None:
        self.pack = pack
        pinned = pack.record.pinned.files
        self.settings = None
        if "pack.json" in pinned:
            self.settings = read_pack_settings(self._path("pack.json"), self._path("thresholds.json"))
        self.references = (self.settings.references if self.settings else ()) or pack.record.references
        config = self._config(self.settings.layers if self.settings else None)
        adapter = self._path("adapter.safetensors") if "adapter.safetensors" in pinned else None
        self.weights = EncoderWeights(config, self._path("model.safetensors"), adapter)
        self.scorer, self.reader = self._head(config, self._tokenizer(config))

    def score(self, stop: Stop, encode: Encode) -> float:
        return _raw(self.reader, self.reader.read(stop.bounded(), encode))

    def checked_encoder(self, backend: str) -> tuple[str, Encode]:
        runtime = open_backend(backend)
        for precision in runtime.precisions():
            encode = runtime.build_encoder(self.weights, precision)
            stray = self._first_stray(encode)
            if stray is None:
                return precision, encode
            del encode  # free it before the next is built
        source = "pack.json" if self.settings and self.settings.references else "installed.json"
        raise RealStopError(
            f"the {backend} back end scores a reference in {self.pack.folder / source} as {stray} even in "
            f"{FULL_PRECISION}, so its verdicts cannot be trusted. Try another --backend"
        )

    def _first_stray(self, encode: Encode) -> str | None:
        for reference in self.references:
            raw = self.score(Stop.from_row(reference.row), encode)
            if not math.isclose(raw, reference.raw, abs_tol=REFERENCE_TOLERANCE):
                return f"{raw:.3f} and not {reference.raw:.3f}"
        return None

    def _path(self, name: FileName) -> Path:
        if name not in self.pack.record.pinned.files:
            raise RealStopError(f"the manifest lists no {name} for the {self.pack.name} pack")
        return self.pack.folder / name

    def _config(self, layers: int | None) -> EncoderConfig:
        config = read_json(self._path("config.json"), EncoderConfig)
        if layers and layers > config.num_hidden_layers:
            raise RealStopError(
                f"pack.json keeps {layers} layers, and config.json has {config.num_hidden_layers}"
            )
        return config.model_copy(update={"num_hidden_layers": layers or config.num_hidden_layers})

    def _tokenizer(self, config: EncoderConfig) -> Tokenizer:
        path = self._path("tokenizer.json")
        try:
            tokenizer = Tokenizer.from_file(str(path))
        except Exception as error:  # the library raises nothing narrower
            raise RealStopError(f"{path} is not a tokenizer: {error}") from error
        if tokenizer.get_vocab_size() > config.vocab_size:
            raise RealStopError(f"{path} has more tokens than config.json's vocab_size")
        tokenizer.no_padding()
        tokenizer.no_truncation()
        return tokenizer

    def _head(self, config: EncoderConfig, tokenizer: Tokenizer) -> tuple[OptionScorer | None, StopReader]:
        path = self._path("head.safetensors")
        head = read_tensors(path)
        if self.settings and self.settings.question is None:
            try:
                return None, EvidenceReader(tokenizer, head)
            except KeyError as error:
                raise RealStopError(f"{path} has no tensor {error}") from error
        for name, shape in (("head.weight", (1, config.hidden_size)), ("head.bias", (1,))):
            if name not in head or head[name].shape != shape:
                raise RealStopError(f"{path} has no {name} of shape {shape}")
        scorer = OptionScorer(tokenizer, head)
        question = self.settings.question if self.settings else None
        return scorer, DecisionTuneReader(scorer, question or PROBE_QUESTION)
