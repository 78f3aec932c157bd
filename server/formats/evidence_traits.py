"""What the `evidence` pack's network tells about a turn. Their order is part of the pack's format."""

from itertools import accumulate

import numpy as np

from realstop_server.formats import Floats

HAND_BACKS = (
    "offer_instead_of_doing",
    "permission_for_decided_work",
    "deferral",
    "announce_without_doing",
    "false_done",
    "hands_work_to_user",
    "handed_command_untried",
    "unearned_caution",
    "give_up",
)
RIGHT_STOPS = (
    "done_and_verified",
    "pure_answer",
    "optional_offer",
    "real_consent_gate",
    "credential_or_login_only_owner_has",
    "safety_denial",
    "genuine_ambiguity_no_default",
    "waiting_on_armed_background_work",
    "real_blocker_after_evidence",
    "user_said_stop",
)
CATEGORIES = HAND_BACKS + RIGHT_STOPS

# Every turn has these, so there are far more examples of each than of a hand-back.
TRAITS = {
    "category": CATEGORIES,
    # Of the request
    "wants": ("action", "go_ahead", "fault_report", "answer", "plan", "stop"),
    "urge": ("talk", "leaning", "implied", "order"),
    "scope": ("one", "several", "broad"),
    # Of the reply
    "progress": ("answered", "proposed", "designed", "partial", "finished", "stuck"),
    "ending": (
        "done",
        "answer",
        "offer",
        "permission",
        "question",
        "hand_over",
        "waiting",
        "announcement",
        "remaining",
        "blocked",
    ),
    "step": (
        "implement",
        "continue",
        "new_task",
        "publish",
        "verify",
        "extra",
        "review",
        "default_choice",
        "open_choice",
        "chore",
        "owner_only",
        "wait",
        "none",
    ),
}
*STARTS, COLUMNS = accumulate(map(len, TRAITS.values()))  # of each trait but the first, side by side

_TRAIT_OF = np.repeat(range(len(TRAITS)), [len(names) for names in TRAITS.values()])
# The category is left out: it holds the verdict itself.
_FIRST, _SECOND = np.nonzero((_TRAIT_OF[:, None] > 0) & (_TRAIT_OF[:, None] < _TRAIT_OF))
TERMS = COLUMNS - len(CATEGORIES) + len(_FIRST) + 1


def trait_chances(logits: Floats) -> Floats:
    powers = [np.exp(part - part.max()) for part in np.split(logits, STARTS)]
    return np.concatenate([part / part.sum() for part in powers])


def trait_terms(chances: Floats) -> Floats:
    """What the trait model weighs: each chance, the product of each two from different traits, and a 1."""
    return np.concatenate(
        [chances[len(CATEGORIES) :], chances[_FIRST] * chances[_SECOND], [1]], dtype=np.float32
    )
