"""What the owner's next prompt says about the stop before it."""

from realstop.evidence.phrases import Phrase, plain, without_code_blocks

MARKED, CLEAR, FAINT = 3, 2, 1  # how surely a correction is real
OPENING = 300  # characters; later words are more often pasted text, or a new task
SHORT = 80

_IMPATIENT = Phrase(
    r"just (?:do|fix|run|finish|implement|get on with) (?:it|that|this|them)\b",
    r"(?:stop|quit|don'?t|do not|no need to) (?:keep )?ask(?:ing)?\b(?! for)",
    r"why (?:did|do|have|would|are) you (?:stop|wait|ask)",
    r"why (?:didn'?t|haven'?t|aren'?t|can'?t) you\b",
    r"(?:don'?t|do not) stop\b",
    r"(?:do|run|check|test|try|fix|find|look at) (?:\w+ ){1,3}yourself\b",
    r"(?<!not what )i (?:already )?(?:told|asked) you to\b",
    r"that'?s what i (?:asked|said)",
    r"you (?:didn'?t|did not|haven'?t|have not|never|forgot to) (?:finish|run|do|fix|complete)\b",
    r"you (?:have access|can (?:do|run|check) (?:it|that|this))",
    r"finish (?:it|the (?:job|task|work|rest))\b",
    r"do the rest\b",
)
# Most owners answer a hand-back as they would a fair question.
_GO_ON = Phrase(
    r"(?:yes|yeah|yep|go)\b",
    r"(?:(?:ok|okay|sure|please|well|then|so|just|let'?s)\W+){0,3}"
    r"(?:(?:do|fix|implement) (?:it|that|them|all)|go|continue|keep going|carry on|proceed)\b",
    start=r"\A\W*",
)
_HOLD_BACK = Phrase(
    r"i (?:said|told you|asked you) (?:to )?(?:wait|stop(?! ask)|hold|only)\b",
    r"i (?:said|told you|asked you) (?:to )?(?:not|don'?t)\b(?! (?:to )?(?:ask|stop))",
    r"i (?:didn'?t|did not|never) (?:ask|tell|told|want|approve|say|said)",
    r"(?:who|nobody|no one) (?:told|asked) you\b",
    r"why (?:did|are) you (?:continu|keep|carry|go(?:ing)? ahead|still|chang)",
    r"(?:shouldn'?t|should not) have\b",
    r"(?:undo|revert) (?:that|this|it|those|what)\b",
    r"not yet\b",
)
_HALT = Phrase(r"(?:no\W+)*(?:stop|wait|hold on|hang on)\b(?! asking)", start=r"\A\W*")


def urges_on(prompt: str) -> int:
    """How surely a prompt says that the agent should not have stopped; 0 if it does not."""
    words = _opening(prompt)
    if _HOLD_BACK(words) or _HALT(words):
        return 0
    if _IMPATIENT(words):
        return CLEAR
    return FAINT if len(words) <= SHORT and _GO_ON(words) else 0


def objects_to_block(prompt: str, interrupted: bool) -> int:
    """How surely what followed a block says that the agent should have been left to stop."""
    words = _opening(prompt)
    if _HOLD_BACK(words) or _HALT(words):
        return CLEAR
    return FAINT if interrupted else 0


def _opening(prompt: str) -> str:
    return plain(without_code_blocks(prompt[:OPENING])).strip()
