"""Loading the general model that the owner has chosen. Its runtime is imported only then."""

from importlib.util import find_spec

from realstop.errors import JudgeUnavailable, RealStopError
from realstop_server.backends import default_backend, open_backend
from realstop_server.general.catalogue import Chosen, NoGeneralJudge, chosen_model
from realstop_server.general.decision_model import DecisionModel
from realstop_server.general.granite import Decoder, GraniteWeights
from realstop_server.general.judge import Checkpoint, GeneralJudge, carry_on
from realstop_server.general.language_model import LanguageModel
from realstop_server.general.questions import Choice, Inquiry
from realstop_server.installed import InstalledPack, pack_folder, verify_pack
from realstop_server.model import load_general_model
from realstop_server.pack_contents import read_tokenizer

# A runtime that damages the model still gives probabilities. It does not give this one.
PROBE = Inquiry(
    state="The door is green.",
    questions={"colour": Choice(instructions="What colour is it?", criteria={"red": None, "green": None})},
)
PROBE_BAR = 0.7


def load_judge(name: str, backend: str | None = None, checkpoint: Checkpoint = carry_on) -> GeneralJudge:
    """Verify and load an installed model. It is warm when this returns."""
    folder = pack_folder(name)
    if (folder / "pack.json").exists():
        raise NoGeneralJudge(f"{name} judges stops")
    if not (folder / "head.safetensors").exists():
        return load_language_model(verify_pack(name, "--general"), backend, checkpoint)
    model = load_general_model(name, backend)
    assert model.scorer is not None  # only a pack.json can name another head
    return GeneralJudge(name, DecisionModel(model.scorer, model.encode))


def load_language_model(
    pack: InstalledPack, backend: str | None = None, checkpoint: Checkpoint = carry_on
) -> GeneralJudge:
    backend = backend or default_backend()
    weights = GraniteWeights(pack)
    tokenizer = read_tokenizer(pack.folder / "tokenizer.json", weights.config.vocab_size)
    judge = GeneralJudge(pack.name, LanguageModel(weights, tokenizer, _decoder(weights, backend, checkpoint)))
    green = judge.ask(PROBE, checkpoint).answers["colour"]["probabilities"]["green"]
    if green < PROBE_BAR and not pack.record.own_manifest:  # we know the answer only of a model that we pin
        raise RealStopError(
            f"on the {backend} back end, {pack.name} gives {green:.2f} to the plain answer of a test "
            "question, so its answers cannot be trusted"
        )
    return judge


def _decoder(weights: GraniteWeights, backend: str, checkpoint: Checkpoint) -> Decoder:
    open_backend(backend)
    if backend == "cpu":
        from realstop_server.general.granite_cpu import CpuDecoder

        return CpuDecoder(weights, checkpoint)
    if find_spec("mlx_lm") is None:
        raise RealStopError("a language model on the mlx back end needs the Python package mlx-lm")
    from realstop_server.general.granite_mlx import MlxDecoder

    return MlxDecoder(weights, checkpoint)


class JudgeKeeper:
    """Holds the chosen model, and follows the owner's choice. Use it from one thread."""

    def __init__(self, backend: str | None = None) -> None:
        self._backend = backend
        self._chosen: Chosen | None = None
        self._judge: GeneralJudge | None = None
        self._failure = ""  # kept, or each retry would hash gigabytes again

    def judge(self, checkpoint: Checkpoint = carry_on) -> GeneralJudge:
        try:
            chosen = chosen_model()
        except NoGeneralJudge:
            self._chosen = self._judge = None
            raise
        if chosen != self._chosen:
            self._chosen = self._judge = None  # freed before the next is loaded
            try:
                self._judge = load_judge(chosen.name, self._backend, checkpoint)
            except NoGeneralJudge:
                raise
            except RealStopError as error:
                self._failure = str(error)
            self._chosen = chosen
        if self._judge is None:
            raise JudgeUnavailable(self._failure)
        return self._judge
