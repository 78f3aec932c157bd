"""The `evidence` pack's word model reads hashed words and word pairs from a few places in the turn."""

import re
from itertools import pairwise
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from realstop.evidence import Evidence
from realstop_server.formats import Floats

BUCKETS = 2**17
_WORD = re.compile(r"\w+|\?")


def word_buckets(evidence: Evidence) -> list[NDArray[np.int64]]:
    """For each place, the buckets of the words and pairs in it."""
    request, reply = evidence.request, evidence.reply
    places = {
        "request": request.typed[:400],
        "opening": reply.text[:150],
        "ending": reply.text[-300:],
        "step": evidence.left_step,
        "previous": evidence.stop.previous_reply[-150:] if len(request.text) < 160 else "",
    }
    found = []
    for place, text in places.items():
        words = _WORD.findall(text.lower())
        terms = (*words, *map(" ".join, pairwise(words)))
        found.append(
            np.unique(np.array([crc32(f"{place} {term}".encode()) % BUCKETS for term in terms], np.int64))
        )
    return found


def word_values(buckets: list[NDArray[np.int64]], rarity: Floats) -> tuple[NDArray[np.int64], Floats]:
    """A sparse row, as buckets and values: each term's rarity, scaled to unit length in its place."""
    values = [rarity[place] / max(float(np.linalg.norm(rarity[place])), 1e-6) for place in buckets]
    return np.concatenate(buckets), np.concatenate(values)
