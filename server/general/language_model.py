"""A language model as a general model: an option's score is the logit of its label as the reply."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from operator import eq

import numpy as np
from pydantic import JsonValue
from tokenizers import Tokenizer

from realstop.errors import RealStopError
from realstop.text import well_formed
from realstop_server.formats import Floats
from realstop_server.formats.decisiontune import MAX_CHARACTERS, InputTooLong
from realstop_server.general import prompts
from realstop_server.general.granite import EMBEDDINGS, MAX_TOKENS, Decoder, GraniteWeights
from realstop_server.general.judge import Checkpoint
from realstop_server.general.questions import ModelKind, Option, Question
from realstop_server.tensor_file import widen

# The raw logits are far too sure. `bench/general.py --part choose` fits this.
TEMPERATURE = 3.0
TOKENS_AT_ONCE = 128  # between two checkpoints
REMEMBERED_PROMPTS = 512  # so that a client which timed out and asks again does not wait again
ROLE, END_OF_ROLE, END_OF_TEXT = "<|start_of_role|>", "<|end_of_role|>", "<|end_of_text|>"
OPENING = f"{ROLE}system{END_OF_ROLE}{prompts.SYSTEM}{END_OF_TEXT}\n{ROLE}user{END_OF_ROLE}"
CLOSING = f"{END_OF_TEXT}\n{ROLE}assistant{END_OF_ROLE}"


class LanguageModel:
    kind: ModelKind = "llm"
    most_options = len(prompts.LETTERS)
    temperature = TEMPERATURE

    def __init__(self, weights: GraniteWeights, tokenizer: Tokenizer, decoder: Decoder) -> None:
        self._tokenizer, self._decoder = tokenizer, decoder
        for token in (ROLE, END_OF_ROLE, END_OF_TEXT, *prompts.LABELS):
            if tokenizer.token_to_id(token) is None:
                raise RealStopError(f"{weights.folder / 'tokenizer.json'} has no token {token}")
        self.opening, self.closing = self.tokenise(OPENING), self.tokenise(CLOSING)
        tokenizer.encode_special_tokens = True  # from here on, a role marker in someone's text stays text
        embeddings, scale = weights.stored(EMBEDDINGS), weights.config.logits_scaling
        self._heads: dict[str, Floats] = {
            label: widen(embeddings[tokenizer.token_to_id(label)]) / scale for label in prompts.LABELS
        }
        self._held: list[int] = []  # the tokens whose keys and values the decoder has
        self._remembered: dict[bytes, Floats] = {}

    def subject(self, state: JsonValue, checkpoint: Checkpoint) -> "_Subject":
        return _Subject(self, self.opening + self.tokenise(prompts.state_prompt(state)), checkpoint)

    def tokenise(self, text: str) -> list[int]:
        if len(text) > MAX_CHARACTERS:
            raise InputTooLong(f"the input is far longer than the model's limit of {MAX_TOKENS:,} tokens")
        # Unlike `encode`, this lets other threads run meanwhile.
        [encoding] = self._tokenizer.encode_batch_fast([well_formed(text)], add_special_tokens=False)
        return list(encoding.ids)

    def logits(self, ids: list[int], labels: Sequence[str], checkpoint: Checkpoint) -> Floats:
        key = hashlib.sha256(np.array(ids).tobytes()).digest()
        if key not in self._remembered:
            self._remembered[key] = self._read(ids, checkpoint)
            if len(self._remembered) > REMEMBERED_PROMPTS:
                del self._remembered[next(iter(self._remembered))]
        hidden = self._remembered[key]
        return np.array([self._heads[label] @ hidden / self.temperature for label in labels])

    def _read(self, ids: list[int], checkpoint: Checkpoint) -> Floats:
        """What this prompt shares with the last one, such as the state, is not read again."""
        shared = sum(takewhile(bool, map(eq, self._held, ids[:-1])))
        for start in range(shared, len(ids), TOKENS_AT_ONCE):
            self._held = ids[:start]
            checkpoint()
            hidden = self._decoder.read(ids[start : start + TOKENS_AT_ONCE], start)
        self._held = ids
        return hidden


@dataclass
class _Subject:
    model: LanguageModel
    state: list[int]
    checkpoint: Checkpoint

    def tokens(self, questions: Sequence[Question]) -> int:
        total = len(self.state)
        for question in questions:
            ids, _ = self._prompt(question, question.options)
            total += len(ids) - len(self.state)
        return total

    def logits(self, question: Question, options: Sequence[Option]) -> Floats:
        return self.model.logits(*self._prompt(question, options), self.checkpoint)

    def _prompt(self, question: Question, options: Sequence[Option]) -> tuple[list[int], list[str]]:
        text, labels = prompts.question_prompt(question, options)
        ids = self.state + self.model.tokenise(text) + self.model.closing
        if len(ids) > MAX_TOKENS:
            raise InputTooLong(
                f"the state and a question have {len(ids):,} tokens, and the model's limit is {MAX_TOKENS:,}"
            )
        return ids, labels
