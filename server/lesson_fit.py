"""Fitting a head to lessons, held close to the shipped one. The same lessons always give the same head."""

from collections.abc import Sequence

import numpy as np

from realstop_server.labelled_stops import MODERATE, LabelledStops
from realstop_server.lesson_guard import Guard
from realstop_server.personal import PersonalHead

# All in log-odds.
PULL = 0.08  # about the most that one lesson moves a stop just like it
MARGIN = 0.25  # a lesson that is this far on its own side of the bar pulls no further
STEP, MAX_STEP = 0.005, 0.1  # of the thresholds: for each lesson that is still judged wrongly, and in all

HAND_BACK_WEIGHT = 0.5  # against a right stop's 1, since a wrong block costs more than a miss
ROUNDS = 200


def fit_head(shipped: PersonalHead, lessons: LabelledStops, pull: float = PULL) -> PersonalHead:
    """Minimise a smoothed hinge loss about the moderate bar, plus the squared distance from the shipped head.

    Lessons are mostly the judge's mistakes, so they say nothing about how common hand-backs are. A log loss
    would read that into them, and the hinge does not.
    """
    inputs = np.column_stack([lessons.vectors, np.ones(len(lessons))])
    scale = np.sqrt(pull / (inputs**2).sum(1).mean())  # so that `pull` means the same in every pack
    sides = np.where(lessons.hand_back, 1.0, -1.0)
    signed = inputs * scale * sides[:, None]
    shortfall = MARGIN - sides * lessons.margins(shipped)[:, MODERATE]
    # Newton steps with an upper bound on the curvature, which cannot overshoot.
    inverse = np.linalg.inv(signed.T @ signed + np.eye(inputs.shape[1]))
    weights = np.where(lessons.hand_back, HAND_BACK_WEIGHT, 1.0)
    change = np.zeros(inputs.shape[1])
    for _ in range(ROUNDS):
        change += inverse @ (signed.T @ (weights * (shortfall - signed @ change).clip(0, 1)) - change)
    still_wrong = shortfall - signed @ change > MARGIN
    return PersonalHead(
        weight=(shipped.weight + scale * change[:-1]).tolist(),
        bias=shipped.bias + scale * change[-1],
        step=np.clip(-STEP * sides[still_wrong].sum(), -MAX_STEP, MAX_STEP),
    )


def fit_guarded(
    shipped: PersonalHead, lessons: LabelledStops, sittings: Sequence[float], guard: Guard
) -> tuple[PersonalHead | None, dict[float, str]]:
    """The head to use, if any, and the guard's objection to each sitting that is left out of it.

    Where all the lessons together fail the guard, one bad sitting must not cost the owner the others.
    """
    whole = fit_head(shipped, lessons)
    if guard.objection(whole) is None:
        return whole, {}
    head, held_back = None, {}
    accepted: list[float] = []
    for sitting in dict.fromkeys(sittings):
        tried = fit_head(shipped, lessons.take(np.isin(sittings, [*accepted, sitting])))
        if objection := guard.objection(tried):
            held_back[sitting] = objection
        else:
            head = tried
            accepted.append(sitting)
    return head, held_back
