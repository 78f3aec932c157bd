"""What a blocked agent is told. It reads this as an instruction, so the approval rule comes first."""

from realstop.text import one_line
from realstop.verdict import Verdict

MAX_NUDGE = 300
APPROVAL_RULE = "This is not approval to deploy, send, spend, delete or push."
WAY_OUT = "If it is blocked or was not asked for, say so and stop."
WHOLE_ANSWER = "End with your whole answer again."

_WHAT_IS_LEFT = {
    "false_done": "Your calls do not show the success you report; check and fix it",
    "handed_command_untried": "Try the requested command yourself",
    "hands_work_to_user": "Do what your tools can before you hand it over",
    "announce_without_doing": "Do the step that you announced",
    "give_up": "Retry or fix the failure before you give up",
    "optional_offer": "Do the step that you offered",
}
_WAITS_ON_NOTHING = "Nothing is running that will wake you; check on it now"
_REQUESTED_WORK = "Requested work looks unfinished; do it now"


def write_nudge(verdict: Verdict, whole_answer_again: bool = False) -> str:
    """`whole_answer_again` is for clients whose last reply replaces the answer, as under `claude -p`."""
    left = _WHAT_IS_LEFT.get(verdict.category or "", _REQUESTED_WORK)
    if verdict.rule == "waits_on_nothing":
        left = _WAITS_ON_NOTHING
    ending = f"{WAY_OUT} {WHOLE_ANSWER}" if whole_answer_again else WAY_OUT
    room = MAX_NUDGE - len(f'{APPROVAL_RULE} {left} (you wrote ""). {ending}')
    # The quote cannot close its own quotation marks, or the tag that a client wraps the nudge in.
    quote = one_line(verdict.quote.translate(str.maketrans('"<>“”', "'‹›''")), room)
    about = f' (you wrote "{quote}")' if quote else ""
    return f"{APPROVAL_RULE} {left}{about}. {ending}"
