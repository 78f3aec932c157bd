"""The pack's score: a weighted sum of three log-odds and of the categories' chances."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from model_pack.training.calibration import Scores
from model_pack.training.examples import HELD_OUT_OWNERS, PROTECTED
from model_pack.training.network import Head, Item
from model_pack.training.trait_model import fit_traits
from model_pack.training.word_model import WordModel, fit_words
from realstop_server.formats import Floats
from realstop_server.formats.evidence_input import is_brief
from realstop_server.formats.evidence_traits import TRAITS, trait_chances, trait_terms

# Of the network, the word model, the trait model and a constant. The network's own score counts for most in
# a brief turn, which it reads whole; in a long one it is overconfident on other owners' words.
SHARES = np.array([[0.1, 0.35, 0.55, 0.0], [0.45, 0.25, 0.3, -0.45]], np.float32)
# Real rows have too few false claims and give-ups for the linear models to know them. The penalty keeps
# held-out protected stops within half the budget of `hard`.
CATEGORY_WEIGHTS = {"false_done": 1.0, "give_up": 1.0} | dict.fromkeys(PROTECTED, -3.0)
TRAIT_WEIGHTS = np.array(
    [CATEGORY_WEIGHTS.get(name, 0) for names in TRAITS.values() for name in names], np.float32
)
FOLDS = 3


class Blend(NamedTuple):
    head: Head
    words: WordModel
    traits: Floats

    @torch.no_grad()
    def score(self, items: Sequence[Item], vectors: Tensor) -> Scores:
        chances = np.stack([trait_chances(row) for row in torch.cat(self.head.traits(vectors), 1).numpy()])
        by_traits = [trait_terms(row) @ self.traits for row in chances]
        parts = np.column_stack(
            [self.head.logits(vectors), self.words.score(items), by_traits, np.ones(len(items))]
        )
        shares = SHARES[[int(is_brief(item.example.stop)) for item in items]]
        return np.asarray((parts * shares).sum(1) + chances @ TRAIT_WEIGHTS)

    def tensors(self) -> dict[str, Floats]:
        """As `EvidenceReader` takes them."""
        return {
            **{name: tensor.detach().contiguous().numpy() for name, tensor in self.head.tensors.items()},
            **self.words.tensors(),
            "trait_terms": self.traits,
            "trait_weights": TRAIT_WEIGHTS,
            "shares": SHARES,
        }


def fit_blend(
    head: Head, items: Sequence[Item], held_out: Sequence[Item], vectors: Tensor
) -> tuple[Blend, Scores]:
    """The blend to ship, and out-of-fold scores for `held_out`, whose `vectors` the network gave.

    The network saw none of their owners, and the linear models are refitted without each fold of them.
    """

    def fit(without: Sequence[str]) -> Blend:
        kept = [item for item in items if item.example.owner not in without]
        return Blend(head, fit_words(kept), fit_traits([item.example for item in kept]))

    scores = np.zeros(len(held_out))
    for fold in range(FOLDS):
        owners = sorted(HELD_OUT_OWNERS)[fold::FOLDS]
        rows = [at for at, item in enumerate(held_out) if item.example.owner in owners]
        scores[rows] = fit(owners).score([held_out[at] for at in rows], vectors[rows])
    return fit(()), scores
