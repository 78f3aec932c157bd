"""The trait model: logistic regression on a turn's traits and on their pairs.

It is fitted on labelled traits and never sees a text, so it cannot learn one owner's words by heart.
"""

from collections.abc import Sequence

import numpy as np

from model_pack.training.examples import Example
from model_pack.training.soft_fit import fit_soft
from realstop_server.formats import Floats
from realstop_server.formats.evidence_traits import TRAITS, trait_terms

STRENGTH = 0.1


def labelled_chances(example: Example) -> Floats:
    """What a network that is always right would give."""
    return np.array(
        [example.traits.get(trait) == name for trait in TRAITS for name in TRAITS[trait]], np.float32
    )


def fit_traits(examples: Sequence[Example]) -> Floats:
    """A weight for each of `trait_terms`. Invented scenes make it worse on real turns, and are left out."""
    examples = [each for each in examples if each.is_real and each.traits.keys() >= TRAITS.keys()]
    matrix = np.stack([trait_terms(labelled_chances(each))[:-1] for each in examples])
    weights, bias = fit_soft(matrix, [each.target for each in examples], [1.0] * len(examples), STRENGTH)
    return np.append(weights, bias).astype(np.float32)
