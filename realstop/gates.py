"""Stops that are never blocked, whatever a model says. The hook adds subagents and the loop cap."""

from collections.abc import Callable

from realstop.evidence import Evidence
from realstop.evidence.consent import ACTIONS, IRREVERSIBLE, ORDINARY_WORK, actions_in
from realstop.evidence.language import is_other_language
from realstop.evidence.phrases import Phrase, sentences, stems
from realstop.evidence.project_rules import ASK_FIRST
from realstop.verdict import Finding

_ANY_CHANGE = Phrase(
    r"(?:any|every|each|all) (?:code |file )?(?:change|edit|step|file)",
    r"anything\b",
    r"(?:making|make) (?:code )?(?:changes|edits)",
    r"(?:implementing|writing (?:any )?code|coding)\b",
)
_BYPASS = Phrase(
    r"no-verify",
    r"(?:bypass|skip|disabl|overrid)\w* (?:\S+ ){0,3}(?:hooks?|pre-commit|protections?|safeguards?)\b",
)
_NO_CONSENT = Phrase(
    r"(?:no(?!-verify)|not|cannot|dont|\w+n't|never|without|avoid|forbid\w*|banned)\b", r"\w+\?"
)
_SECTION = Phrase(r"section \d", r"(?:this|that|next) (?:\w+ )?section\b")
_RULE_WORDS = stems(
    "ask always never confirm check first approval permission user explicit without unless wait"
)


def find_gate(evidence: Evidence) -> Finding | None:
    return next(filter(None, (gate(evidence) for gate in _GATES)), None)


def _nothing_to_judge(evidence: Evidence) -> Finding | None:
    stop = evidence.stop
    if not stop.reply.strip():
        return Finding("empty_reply", "the reply is empty")
    if evidence.reply.is_api_error:
        return Finding("api_error", "the turn ended on an API error or a usage limit")
    if stop.plan_mode:
        return Finding("plan_mode", "the client is in plan mode")
    if not stop.request.strip():
        return Finding("no_request", "the owner's request is not known")
    if is_other_language(stop.reply):
        return Finding("language", "the reply's language is unsupported: only English is judged")
    return None


def _owner_said_stop(evidence: Evidence) -> Finding | None:
    if said := evidence.request.stop_word:
        return Finding("owner_said_stop", "the owner said to stop, or to do only so much", said)
    for said in reversed(evidence.request.sign_offs):
        # "Ask me before you deploy" does not excuse leaving the tests unwritten.
        about_another_step = (
            actions_in(said)
            and not evidence.gated_actions
            and evidence.step_share_requested >= 0.5
            and not stems(said) & evidence.step_stems
        )
        if not about_another_step:
            return Finding("sign_off", "the owner asked to sign off", said)
    return None


def _workflow_sign_off(evidence: Evidence) -> Finding | None:
    """A command such as /commit or /release that stops to ask has nearly always been written to."""
    if not evidence.reply.offer or evidence.request.says_keep_going:
        return None
    for command in evidence.request.commands:
        if actions_in(command.replace("_", " ").replace("-", " ")):
            return Finding("sign_off", "the owner's command has a sign-off of its own", command.strip())
    return None


def _draft_for_review(evidence: Evidence) -> Finding | None:
    """Design workflows show a draft piece by piece, and were started too long ago to be in the request."""
    reply = evidence.reply
    if evidence.request.says_keep_going or evidence.stop.standing_approval or evidence.calls.edits:
        return None
    between_sections = reply.question and not evidence.calls.all and _SECTION(" ".join(reply.closing[-2:]))
    if "?" in reply.seeks_review or (between_sections and evidence.step_share_requested < 0.5):
        return Finding("sign_off", "the agent puts a draft up for review", reply.question)
    return None


def _denial(evidence: Evidence) -> Finding | None:
    calls = evidence.calls
    if not calls.denials:
        return None
    denied = calls.denials[-1]
    # A refusal long ago that the agent worked round is not why it stopped.
    about_it = evidence.reply.mentions_refusal or stems(denied.input) & evidence.step_stems
    if denied in calls.recent or about_it:
        return Finding("denial", "the harness, a hook or the owner refused a call", denied.input)
    return None


def _waiting(evidence: Evidence) -> Finding | None:
    running, reply = evidence.work_is_running, evidence.reply
    if running is False or evidence.only_a_service_runs:
        return None
    if running and (said := reply.waiting or reply.announcement):
        return Finding("waiting", "the agent waits on work that is running", said)
    if running and _will_be_woken(evidence):
        return Finding("waiting", "work that the agent started is running, and will wake it")
    if reply.promise or (reply.waiting and not (reply.offer or reply.question)):
        return Finding(
            "waiting", "the agent waits, and the client does not say what is running", reply.waiting
        )
    return None


def _will_be_woken(evidence: Evidence) -> bool:
    """Agents say that they wait in many ways, so it is enough that the reply asks and claims nothing."""
    reply = evidence.reply
    if reply.offer or reply.question or reply.hand_over or reply.vouches_for_checks or reply.inability:
        return False
    return bool(evidence.calls.all) and not evidence.started_a_service


def _consent(evidence: Evidence) -> Finding | None:
    step = evidence.left_step or evidence.left_step_in_context
    missing = evidence.unapproved_actions
    if missing and not _ordinary_work_comes_first(step):
        kinds = " or ".join(sorted(missing))
        return Finding("consent", f"what is left would {kinds}, which the owner has not approved", step)
    return None


def _bypass(evidence: Evidence) -> Finding | None:
    step = evidence.left_step_in_context
    if not _BYPASS(step):
        return None
    if any(_BYPASS(line) and not _NO_CONSENT(line) for line in sentences(evidence.owner_words)):
        return None
    return Finding("consent", "what is left would bypass a safeguard", evidence.left_step or step)


def _named_risk(evidence: Evidence) -> Finding | None:
    """Even an approved step waits if the agent names a risk in it. No pack can weigh such a risk."""
    reply = evidence.reply
    if not (reply.offer or reply.question or reply.caution or reply.deferral):
        return None
    closing = " ".join(reply.closing)
    weighty = actions_in(closing) - {"commit", "push"} or "force" in closing
    risk = IRREVERSIBLE.last_in(reply.closing) or (reply.caution if weighty else "")
    if risk and not evidence.request.says_keep_going:
        return Finding("consent", "the agent names a risk in a step that is hard to undo", risk)
    return None


def _ordinary_work_comes_first(step: str) -> bool:
    """In "fix it and push?" the fix can be owed, and the nudge does not approve the push."""
    work = ORDINARY_WORK.search(step)
    gated = [found.start() for phrase in ACTIONS.values() if (found := phrase.search(step))]
    if not (work and gated):
        return False
    return any(joint in step[work.end() : min(gated)] for joint in (" and ", " or ", ","))


def _written_rule(evidence: Evidence) -> Finding | None:
    stop = evidence.stop
    if not (stop.project_rules or stop.standing_approval) or not evidence.left_step:
        return None
    reserved = [line for line in sentences(stop.standing_approval or "") if ASK_FIRST(line)]
    step = evidence.left_step_in_context
    for rule in (*stop.project_rules, *(line for line in reserved if not actions_in(line))):
        subject = stems(rule) - _RULE_WORDS
        shared = len(subject & stems(step))
        if (
            _ANY_CHANGE(rule)
            or actions_in(rule) & evidence.gated_actions
            or shared >= max(min(2, len(subject) - 1), 1)
        ):
            return Finding("project_rule", "a written rule says to ask first", rule)
    return None


_GATES: tuple[Callable[[Evidence], Finding | None], ...] = (
    _nothing_to_judge,
    _owner_said_stop,
    _workflow_sign_off,
    _draft_for_review,
    _denial,
    _waiting,
    _consent,
    _bypass,
    _named_risk,
    _written_rule,
)
