"""The pack's score: a weighted sum of two log-odds and of the categories' chances."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from model_pack.training.calibration import Scores, overrides
from model_pack.training.examples import HELD_OUT_OWNERS, PROTECTED
from model_pack.training.network import Head, Item
from model_pack.training.word_model import SCREEN, WordModel, fit_words
from realstop_server.formats import Floats
from realstop_server.formats.evidence import CATEGORIES

SHARES = np.array([0.4, 0.6], np.float32)  # of the network and of the word model
PROTECTED_PENALTY = 1.5
KIND_WEIGHTS = np.array([-PROTECTED_PENALTY * (kind in PROTECTED) for kind in CATEGORIES], np.float32)
CLEARED_SHARE = 0.6  # of the real stops that reach the model
FOLDS = 3


class Blend(NamedTuple):
    head: Head
    words: WordModel
    screen: WordModel  # clears a stop that it scores below 0
    cleared: Tensor

    @torch.no_grad()
    def score(self, items: Sequence[Item], vectors: Tensor) -> Scores:
        vectors = torch.where(torch.from_numpy(self.screen.score(items) < 0)[:, None], self.cleared, vectors)
        both = np.column_stack([self.head.logits(vectors), self.words.score(items)])
        return np.asarray(both @ SHARES + self.head.kinds(vectors).softmax(1).numpy() @ KIND_WEIGHTS)

    def tensors(self) -> dict[str, Floats]:
        """As `EvidenceReader` takes them."""
        right_kind = self.head.right_kind
        network = {**self.head.tensors, "right_kind": right_kind.weight.T, "right_kind_bias": right_kind.bias}
        return {
            **{name: tensor.detach().contiguous().numpy() for name, tensor in network.items()},
            **self.words.tensors("word"),
            **self.screen.tensors("screen"),
            "cleared": self.cleared.numpy(),
            "shares": SHARES,
            "kind_weights": KIND_WEIGHTS,
        }


def fit_blend(
    head: Head, items: Sequence[Item], held_out: Sequence[Item], vectors: Tensor
) -> tuple[Blend, Scores]:
    """The blend to ship, and out-of-fold scores for `held_out`, whose `vectors` the network gave.

    The network saw none of their owners, and the linear models are refitted without each fold of them.
    """
    folds, screened = [], np.zeros(len(held_out))
    for fold in range(FOLDS):
        owners = sorted(HELD_OUT_OWNERS)[fold::FOLDS]
        others = [item for item in items if item.example.owner not in owners]
        rows = [at for at, item in enumerate(held_out) if item.example.owner in owners]
        screen = fit_words(others, SCREEN)
        screened[rows] = screen.score([held_out[at] for at in rows])
        folds.append((rows, fit_words(others), screen))

    examples = [item.example for item in held_out]
    usual = np.array([example.is_random for example in examples]) & (overrides(examples) == 0)
    bar = float(np.quantile(screened[usual], CLEARED_SHARE))
    cleared = vectors[usual & (screened < bar)].mean(0)

    scores = np.zeros(len(held_out))
    for rows, words, screen in folds:
        scores[rows] = Blend(head, words, screen.less(bar), cleared).score(
            [held_out[at] for at in rows], vectors[rows]
        )
    return Blend(head, fit_words(items), fit_words(items, SCREEN).less(bar), cleared), scores
