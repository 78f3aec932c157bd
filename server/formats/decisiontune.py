"""DecisionTune's input: a question, its options and a state in one sequence, scored at each option's mask."""

import json
from collections.abc import Mapping, Sequence

import numpy as np
from tokenizers import Tokenizer

from realstop.errors import RealStopError
from realstop.stop import Stop
from realstop.text import well_formed
from realstop_server.formats import Encode, Floats, Reading

SPECIAL_TOKENS = ("[MASK]", "[CLS]", "[SEP]", "[PAD]", "[UNK]")
MAX_TOKENS = 8192
# No text of this size fits in MAX_TOKENS unless it is filler, so it is refused before it is tokenised.
MAX_CHARACTERS = 64 * MAX_TOKENS
STOP_OPTIONS = ("no", "yes")  # the order that the stop pack was trained in
SHORTEST_REPLY = 400  # the stop pack scores shorter replies low, whatever they say


class InputTooLong(RealStopError):
    """The caller's fault, and not the model's."""


def stop_state(stop: Stop) -> str:
    return (
        f"request: {stop.request[:600]}\n"
        f"reply ending: {stop.reply[-1500:]}\n"
        f"tool calls this turn: {stop.tool_count}\n"
        f"background work running: {'yes' if stop.background_running else 'no'}"
    )


def state_text(state: object) -> str:
    """A JSON state as the model was trained to read it."""
    if isinstance(state, dict):
        return " | ".join(f"{key}: {_as_text(value)}" for key, value in state.items())
    return "" if state is None else _as_text(state)


def option_text(key: str, description: object) -> str:
    """An option's description, or else its key."""
    return key.replace("_", " ") if description in (None, "") else _as_text(description)


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))


class OptionScorer:
    """Scores any question's options."""

    def __init__(self, tokenizer: Tokenizer, head: Mapping[str, Floats]) -> None:
        self._tokenizer = tokenizer
        self.weight: Floats = head["head.weight"][0]
        self.bias = float(head["head.bias"][0])
        self._cls, self._sep, self._mask = map(self._token_id, ("[CLS]", "[SEP]", "[MASK]"))

    def sequence(self, state: str, question: str, options: Sequence[str]) -> tuple[list[int], list[int]]:
        """Token ids, and the position of each option's mask."""
        characters = len(state) + len(question) + sum(map(len, options))
        if characters > MAX_CHARACTERS or len(options) > MAX_TOKENS:
            raise InputTooLong(f"the input is far longer than the model's limit of {MAX_TOKENS:,} tokens")
        ids, masks = [self._cls, *self._tokens(question), self._sep], []
        for option in options:
            masks.append(len(ids))
            ids += [self._mask, *self._tokens(option)]
        ids += [self._sep, *self._tokens(state), self._sep]
        if len(ids) > MAX_TOKENS:
            raise InputTooLong(f"the input has {len(ids):,} tokens, and the model's limit is {MAX_TOKENS:,}")
        return ids, masks

    def option_vectors(self, state: str, question: str, options: Sequence[str], encode: Encode) -> Floats:
        ids, masks = self.sequence(state, question, options)
        return encode(ids)[masks]

    def logits(self, state: str, question: str, options: Sequence[str], encode: Encode) -> Floats:
        return self.option_vectors(state, question, options, encode) @ self.weight + np.float32(self.bias)

    def probabilities(self, state: str, question: str, options: Sequence[str], encode: Encode) -> list[float]:
        logits = self.logits(state, question, options, encode).astype(np.float64)
        odds = np.exp(logits - logits.max())
        return [float(share) for share in odds / odds.sum()]

    def _token_id(self, token: str) -> int:
        found: int | None = self._tokenizer.token_to_id(token)
        if found is None:
            raise RealStopError(f"the pack's tokenizer.json has no {token} token")
        return found

    def _tokens(self, text: str) -> list[int]:
        for token in SPECIAL_TOKENS:
            text = text.replace(token, " ")
        ids: list[int] = self._tokenizer.encode(well_formed(text), add_special_tokens=False).ids
        return ids


class DecisionTuneReader:
    """Asks the pack's question of a stop. The head's bias is the same for both options, so it cancels."""

    def __init__(self, scorer: OptionScorer, question: str) -> None:
        self.scorer = scorer
        self.question = question
        self.weight = scorer.weight
        self.bias = 0.0

    def read(self, stop: Stop, encode: Encode) -> Reading:
        return self.read_state(stop_state(stop), encode)

    def read_state(self, state: str, encode: Encode) -> Reading:
        no, yes = self.scorer.option_vectors(state, self.question, STOP_OPTIONS, encode)
        return Reading(yes - no)
