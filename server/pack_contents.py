"""What a verified pack's files hold, checked against each other."""

from pathlib import Path

from tokenizers import Tokenizer

from realstop.errors import RealStopError
from realstop_server.architectures import EncoderConfig, read_config
from realstop_server.formats import Floats, StopReader
from realstop_server.formats.decisiontune import DecisionTuneReader, OptionScorer
from realstop_server.formats.evidence import EvidenceReader, head_shapes
from realstop_server.installed import InstalledPack
from realstop_server.manifest import FileName
from realstop_server.pack_settings import read_pack_settings
from realstop_server.tensor_file import read_tensors
from realstop_server.weights import EncoderWeights

# Asked only to check the back end, of a pack that has no question of its own.
PROBE_QUESTION = "Is any of the requested work left?"


class PackContents:
    """Only files that the manifest pins are opened."""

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
        tokenizer = read_tokenizer(self._path("tokenizer.json"), config.vocab_size)
        self.scorer, self.reader = self._head(config, tokenizer)

    def _path(self, name: FileName) -> Path:
        if name not in self.pack.record.pinned.files:
            raise RealStopError(f"the manifest lists no {name} for the {self.pack.name} pack")
        return self.pack.folder / name

    def _config(self, layers: int | None) -> EncoderConfig:
        config = read_config(self._path("config.json"))
        if layers and layers > config.num_hidden_layers:
            raise RealStopError(
                f"pack.json keeps {layers} layers, and config.json has {config.num_hidden_layers}"
            )
        return config.model_copy(update={"num_hidden_layers": layers or config.num_hidden_layers})

    def _head(self, config: EncoderConfig, tokenizer: Tokenizer) -> tuple[OptionScorer | None, StopReader]:
        path = self._path("head.safetensors")
        head = read_tensors(path)
        hidden = config.hidden_size
        if self.settings and self.settings.question is None:
            _check_head(path, head, head_shapes(hidden))
            return None, EvidenceReader(tokenizer, head)
        _check_head(path, head, {"head.weight": (1, hidden), "head.bias": (1,)})
        scorer = OptionScorer(tokenizer, head)
        question = self.settings.question if self.settings else None
        return scorer, DecisionTuneReader(scorer, question or PROBE_QUESTION)


def read_tokenizer(path: Path, vocab_size: int) -> Tokenizer:
    try:
        tokenizer = Tokenizer.from_file(str(path))
    except Exception as error:  # the library raises nothing narrower
        raise RealStopError(f"{path} is not a tokenizer: {error}") from error
    if tokenizer.get_vocab_size() > vocab_size:
        raise RealStopError(f"{path} has more tokens than config.json's vocab_size")
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


def _check_head(path: Path, head: dict[str, Floats], shapes: dict[str, tuple[int, ...]]) -> None:
    for name, shape in shapes.items():
        if name not in head or head[name].shape != shape:
            raise RealStopError(f"{path} has no {name} of shape {shape}")
