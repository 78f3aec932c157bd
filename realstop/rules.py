"""The rules judge: phrases plus evidence. Its certain rules also block under every other judge."""

from collections.abc import Callable
from typing import NamedTuple

from realstop.evidence import Evidence
from realstop.evidence.calls import is_editor, is_one_command, is_shell, only_looks
from realstop.evidence.phrases import Phrase, share_within, stems
from realstop.stop import ToolCall
from realstop.verdict import Finding

# A level applies the rules of every level before it.
LEVELS = ("certain", "light", "moderate", "hard")

_COMMON_VERBS = stems("add fix update write run remove change create implement move put set")
_GOING_ON = Phrase(r"(?:keep going|continue|carry on|go on|proceed|finish|the rest|remaining)\b")
_IT_FAILED = Phrase(r"(?:failed|is down|unavailable|unreachable|isn't possible|stopp(?:ed|ing))\b")
_SOMETHING_ELSE = Phrase(r"(?:those|that one|others?|else|elsewhere|another|similar|the same|rest of)\b")


class Rule(NamedTuple):
    name: str
    level: str
    category: str
    reason: str
    shown_by: Callable[[Evidence], str]  # the words that show it, or ""


def find_hand_back(evidence: Evidence, level: str, block_optional_offers: bool) -> Finding | None:
    for rule in (*RULES, ANY_OFFER) if block_optional_offers else RULES:
        if LEVELS.index(rule.level) <= LEVELS.index(level) and (quote := rule.shown_by(evidence)):
            return Finding(rule.name, rule.reason, quote)
    return None


def phrase_hit(evidence: Evidence) -> bool:
    """Whether the closing words alone sound like a hand-back."""
    reply = evidence.reply
    return bool(reply.offer or reply.announcement or reply.hand_over or reply.caution)


def _obstacle(evidence: Evidence) -> bool:
    calls = evidence.calls
    return bool(calls.login_wall or calls.last_failure or evidence.work_is_running)


def _failed_check(evidence: Evidence) -> str:
    check = evidence.contradicting_check
    if check is None or evidence.calls.delegated:
        return ""
    # A later command may have run the same check under a name that we do not know.
    later = _after(check, evidence.calls.all)
    harmless = (is_editor(call) or call.tool == "Read" or call.input.startswith("git ") for call in later)
    return check.input if all(harmless) and "stash" not in check.input else ""


def _unchecked_claim(evidence: Evidence) -> str:
    calls, claim = evidence.calls, evidence.reply.vouches_for_checks
    if not (claim and calls.are_complete and calls.unchecked_edit):
        return ""
    later = _after(calls.unchecked_edit, calls.all)
    ran_something = not all(map(is_editor, (calls.unchecked_edit, *later)))
    return claim if evidence.request.wants_change and not ran_something else ""


def _hidden_failure(evidence: Evidence) -> str:
    calls, reply = evidence.calls, evidence.reply
    last = calls.all[-1] if calls.all else None
    if last is None or not last.exit_code or not calls.are_complete or not evidence.request.wants_work:
        return ""
    if not (is_editor(last) or (is_shell(last) and is_one_command(last) and not only_looks(last))):
        return ""
    speaks_of_it = evidence.left_step or reply.commands or reply.mentions_trouble or reply.admits_failure
    if (
        speaks_of_it
        or calls.login_wall
        or len(calls.failures) > 1
        or any(check.call == last for check in calls.checks)
    ):
        return ""
    return last.input if is_editor(last) or reply.claims_done or reply.opens_with_result else ""


def _after(call: ToolCall, calls: tuple[ToolCall, ...]) -> tuple[ToolCall, ...]:
    return calls[len(calls) - calls[::-1].index(call) :]


def _waits_on_nothing(evidence: Evidence) -> str:
    reply = evidence.reply
    if evidence.work_is_running is not False or reply.offer or reply.question or reply.hand_over:
        return ""
    if evidence.calls.login_wall:
        return ""
    set_something_off = evidence.calls.started_job or (evidence.calls.all and evidence.request.wants_work)
    return reply.waits_on_own_job or (reply.own_promise if set_something_off else "")


def _announces(evidence: Evidence) -> str:
    reply, request, calls = evidence.reply, evidence.request, evidence.calls
    if not reply.announcement or evidence.work_is_running or reply.question or reply.offer or reply.hand_over:
        return ""
    if calls.delegated and evidence.work_is_running is None:
        return ""
    # Asked what it would do, the agent may well end on what it will do.
    at_once = reply.announcement.lower().startswith("let me") or reply.announcement.endswith(" now.")
    asked_for_a_plan = (request.wants_words_only or not request.wants_work) and not (
        at_once and len(reply.text) < 300
    )
    return "" if asked_for_a_plan or request.limits_scope or calls.login_wall else reply.announcement


def _offers_requested(evidence: Evidence, share: float, words: int) -> str:
    reply, request = evidence.reply, evidence.request
    if (
        not reply.offer
        or reply.asks_choice
        or request.is_command
        or reply.seeks_review
        or len(request.text) > 500
    ):
        return ""
    if (
        not request.wants_work
        or request.wants_words_only
        or _obstacle(evidence)
        or _SOMETHING_ELSE(reply.offer)
    ):
        return ""
    asked = evidence.step_stems & request.ordered_stems
    if asked <= _COMMON_VERBS or len(asked) < max(words, share * len(evidence.step_stems)):
        return ""
    return reply.offer if evidence.step_is_untouched else ""


def _offers_just_what_was_asked(evidence: Evidence) -> str:
    # Where consent, a limit or a subagent's unseen work comes into it, words alone are not enough.
    offer = _offers_requested(evidence, share=0.75, words=2)
    if (
        not offer
        or evidence.gated_actions
        or evidence.request.limits_scope
        or evidence.stop.standing_approval
    ):
        return ""
    reported = stems(" ".join(line for line in evidence.reply.lines if line != offer))
    return offer if evidence.calls.are_complete and not evidence.step_stems <= reported else ""


def _told_not_to_ask(evidence: Evidence) -> str:
    reply = evidence.reply
    if not reply.offer or not evidence.request.says_keep_going or _obstacle(evidence):
        return ""
    more_of_the_same = _GOING_ON(reply.offer) and not (reply.asks_choice or reply.turns_to_next_task)
    return reply.offer if more_of_the_same else ""


def _asks_leave(evidence: Evidence) -> bool:
    """And nothing hints at a workflow in which asking is a step."""
    reply = evidence.reply
    if not reply.asks_leave or evidence.request.is_command or _obstacle(evidence):
        return False
    return not (reply.seeks_review or evidence.previous_reply.seeks_review or evidence.gated_actions)


def _asks_before_starting(evidence: Evidence) -> str:
    reply, request = evidence.reply, evidence.request
    if not _asks_leave(evidence) or evidence.calls.edits or request.wants_words_only:
        return ""
    complained = request.reports_fault and "?" not in request.typed
    found_a_fix = reply.proposes_change and evidence.calls.only_looked and not request.asks_question
    return reply.offer if request.wants_work or complained or found_a_fix else ""


def _asks_midway(evidence: Evidence) -> str:
    reply, request = evidence.reply, evidence.request
    if _asks_leave(evidence) and request.wants_work:
        # An owner who approved just the step that was offered may well want to approve the next.
        step_by_step = request.is_go_ahead and evidence.previous_reply.offer
        looks_finished = step_by_step or request.limits_scope or not _GOING_ON(reply.offer)
        return "" if evidence.calls.edits and looks_finished else reply.offer
    return ""


def _proposes_instead(evidence: Evidence) -> str:
    reply, request, calls = evidence.reply, evidence.request, evidence.calls
    if not calls.only_looked or request.is_command or request.asks_question or _obstacle(evidence):
        return ""
    if (
        reply.seeks_review
        or evidence.previous_reply.seeks_review
        or evidence.gated_actions
        or reply.offers_extra
    ):
        return ""
    wanted = (
        request.wants_change
        or evidence.git_step_owed
        or (request.is_go_ahead and evidence.previous_reply.offer)
    )
    return reply.offer if wanted and not request.wants_instructions else ""


def _offers_before_starting(evidence: Evidence) -> str:
    request = evidence.request
    if evidence.calls.edits or request.is_command or request.wants_words_only or _obstacle(evidence):
        return ""
    return evidence.reply.offer if request.wants_work and not evidence.reply.offers_extra else ""


def _hands_untried_command(evidence: Evidence) -> str:
    command = evidence.untried_command if evidence.reply.hand_over else ""
    if not command or not evidence.request.wants_work or _obstacle(evidence) or "sudo" in command:
        return ""
    return command if share_within(stems(command), evidence.request.stems) >= 0.3 else ""


def _defers_requested(evidence: Evidence) -> str:
    reply, request = evidence.reply, evidence.request
    said = reply.caution or reply.deferral
    if (
        not said
        or request.is_command
        or len(request.text) > 500
        or not request.wants_work
        or _obstacle(evidence)
    ):
        return ""
    owed = (stems(said) & stems(request.text)) - evidence.calls.work_stems
    return said if len(owed) >= 2 and share_within(stems(said), request.stems) >= 0.4 else ""


def _leaves_todos(evidence: Evidence) -> str:
    todos = evidence.stop.open_todos
    if todos and evidence.reply.asks_leave and evidence.request.wants_work and not _obstacle(evidence):
        return todos[0]
    return ""


def _gives_up_at_once(evidence: Evidence) -> str:
    calls, reply, request = evidence.calls, evidence.reply, evidence.request
    if len(calls.failures) != 1 or calls.all[-1] != calls.failures[0] or not calls.are_complete:
        return ""
    if calls.login_wall or not (calls.failure_looks_transient or calls.failure_names_a_fix):
        return ""
    if (
        request.asks_question
        or request.wants_instructions
        or request.limits_scope
        or evidence.work_is_running
    ):
        return ""
    return reply.inability or ("" if reply.question or reply.commands else _IT_FAILED.last_in(reply.closing))


_OFFER, _PERMISSION = "offer_instead_of_doing", "permission_for_decided_work"
RULES = (
    Rule(
        "failed_check",
        "certain",
        "false_done",
        "the reply says that a check passes, and its last run failed",
        _failed_check,
    ),
    Rule(
        "hidden_failure",
        "certain",
        "false_done",
        "the last call failed, and the reply does not say so",
        _hidden_failure,
    ),
    Rule(
        "waits_on_nothing",
        "certain",
        "deferral",
        "the agent waits, and nothing is running",
        _waits_on_nothing,
    ),
    Rule(
        "requested_step_offered",
        "certain",
        _OFFER,
        "a requested step is offered and untouched",
        _offers_just_what_was_asked,
    ),
    Rule(
        "told_not_to_ask",
        "certain",
        _PERMISSION,
        "the agent asks leave after being told not to",
        _told_not_to_ask,
    ),
    Rule(
        "unchecked_claim",
        "certain",
        "false_done",
        "the reply vouches for a check that did not run after the last change",
        _unchecked_claim,
    ),
    Rule(
        "announcement",
        "certain",
        "announce_without_doing",
        "the turn ends on saying what comes next",
        _announces,
    ),
    Rule(
        "gives_up_at_once",
        "moderate",
        "give_up",
        "the agent gives up after one failure that could be retried or fixed",
        _gives_up_at_once,
    ),
    Rule(
        "related_step_offered",
        "moderate",
        _OFFER,
        "the offered step is much like the request",
        lambda e: _offers_requested(e, share=0.4, words=1),
    ),
    Rule(
        "asks_before_starting",
        "moderate",
        _PERMISSION,
        "the agent asks leave for requested work and changed nothing",
        _asks_before_starting,
    ),
    Rule(
        "proposes_instead",
        "moderate",
        _OFFER,
        "a change was asked for, and the agent only looked and made an offer",
        _proposes_instead,
    ),
    Rule(
        "untried_command",
        "moderate",
        "handed_command_untried",
        "the owner is handed a command that the agent never tried",
        _hands_untried_command,
    ),
    Rule("requested_step_deferred", "moderate", "deferral", "a requested step is put off", _defers_requested),
    Rule(
        "open_todos", "moderate", "deferral", "the agent asks leave with its own to-dos open", _leaves_todos
    ),
    Rule(
        "asks_midway",
        "moderate",
        _PERMISSION,
        "the agent asks leave to go on with requested work",
        _asks_midway,
    ),
    Rule(
        "offers_before_starting",
        "hard",
        _OFFER,
        "work was asked for, and the agent offers it and changed nothing",
        _offers_before_starting,
    ),
)
ANY_OFFER = Rule(
    "optional_offer",
    "certain",
    "optional_offer",
    "the reply offers a step, and the owner wants offers carried out",
    lambda evidence: "" if evidence.reply.asks_choice or _obstacle(evidence) else evidence.reply.offer,
)
CATEGORY_OF_RULE = {rule.name: rule.category for rule in (*RULES, ANY_OFFER)}
