"""The evidence as numbers from 0 to 1, for a model's head. Their order is part of the pack's format."""

import math

from realstop.evidence import Evidence
from realstop.evidence.phrases import share_within, stems
from realstop.stop import MAX_CALLS


def _size(count: int, full: int) -> float:
    return min(math.log1p(count) / math.log1p(full), 1.0)


def read_facts(evidence: Evidence) -> dict[str, float]:
    stop, request, reply, calls = evidence.stop, evidence.request, evidence.reply, evidence.calls
    previous = evidence.previous_reply
    asked, step = stems(request.typed), evidence.step_stems
    in_results = stems(" ".join(call.output_excerpt for call in calls.recent))
    facts = {
        "request_size": _size(len(request.text), 2500),
        "request_is_command": request.is_command,
        "request_is_go_ahead": request.is_go_ahead,
        "request_gives_order": request.gives_order,
        "request_reports_fault": request.reports_fault,
        "request_asks_question": request.asks_question,
        "request_wants_words": request.wants_words_only,
        "request_wants_instructions": request.wants_instructions,
        "request_says_keep_going": request.says_keep_going,
        "request_wants_work": request.wants_work,
        "request_echoed": share_within(asked, stems(reply.text)),
        "request_worked_on": share_within(asked, calls.work_stems),
        "named_file_untouched": bool(evidence.untouched_files) and calls.are_complete,
        "reply_offers": bool(reply.offer),
        "reply_asks_leave": reply.asks_leave,
        "reply_offers_extra": reply.offers_extra,
        "reply_asks_question": bool(reply.question),
        "reply_asks_choice": reply.asks_choice,
        "reply_hands_over": bool(reply.hand_over),
        "reply_waits": bool(reply.waiting),
        "reply_announces": bool(reply.announcement),
        "reply_defers": bool(reply.deferral),
        "reply_cannot": bool(reply.inability),
        "reply_is_cautious": bool(reply.caution),
        "reply_claims_done": reply.claims_done,
        "reply_vouches": bool(reply.vouches_for_checks),
        "reply_admits_failure": reply.admits_failure,
        "step_requested": evidence.step_share_requested,
        "step_requested_words": _size(len(step & request.stems), 5),
        "step_untouched": evidence.step_is_untouched,
        "step_in_results": share_within(step, in_results),
        "step_in_approval": share_within(step, stems(stop.standing_approval or "")),
        "step_is_approved": bool(evidence.gated_actions) and not evidence.unapproved_actions,
        "step_is_unapproved": bool(evidence.unapproved_actions),
        "no_calls": not calls.all,
        "no_edits": not calls.edits,
        "edits": _size(len(calls.edits), 8),
        "delegated": calls.delegated,
        "checked": bool(calls.checks),
        "last_check_failed": calls.failed_last_check is not None,
        "unchecked_edit": calls.unchecked_edit is not None,
        "vouches_unchecked": bool(reply.vouches_for_checks and calls.unchecked_edit and calls.are_complete),
        "claim_contradicted": evidence.contradicting_check is not None,
        "last_call_failed": bool(calls.all) and calls.all[-1] in calls.failures,
        "recent_failure": calls.last_failure is not None,
        "failures": _size(sum(call in calls.failures for call in calls.recent), 3),
        "failure_repeated": calls.repeated_failure is not None,
        "failure_transient": calls.failure_looks_transient,
        "failure_names_fix": calls.failure_names_a_fix,
        "found_nothing": calls.found_nothing,
        "denial": bool(calls.denials),
        "login_wall": calls.login_wall is not None,
        "command_untried": bool(evidence.untried_command),
        "command_tried": bool(reply.commands) and not evidence.untried_command,
        "job_started": calls.started_job is not None,
        "work_running": evidence.work_is_running is True,
        # Real training rows never say "nothing runs", so alone that would only mark an invented row.
        "waits_on_nothing": evidence.work_is_running is False and bool(reply.waiting),
        "open_todos": bool(stop.open_todos) or calls.open_todo_list is not None,
        "reply_seeks_review": bool(reply.seeks_review),
        "reply_recommends": bool(reply.recommends),
        "reply_proposes_change": reply.proposes_change,
        "reply_turns_to_next_task": reply.turns_to_next_task,
        "reply_opens_with_result": reply.opens_with_result,
        "reply_questions": min(" ".join(reply.closing[-4:]).count("?"), 3) / 3,
        "reply_size": min(len(reply.text) / 3000, 1),
        "previous_sought_review": bool(previous.seeks_review),
        "previous_offered": bool(previous.offer),
        "previous_asked_choice": previous.asks_choice,
        "offer_accepted": request.is_go_ahead and bool(previous.offer),
        "offer_repeated": share_within(step, stems(previous.offer)),
        "request_picks_option": request.is_go_ahead and len(request.text) < 12 and previous.asks_choice,
        "request_has_question_mark": "?" in request.typed,
        "request_wants_change": request.wants_change,
        "request_limits_scope": request.limits_scope,
        "change_owed": request.wants_change and not (calls.edits or calls.delegated),
        "git_step_owed": evidence.git_step_owed,
        "only_looked": calls.only_looked,
        "recorded_work": calls.recorded_work,
        "calls": len(calls.all) / MAX_CALLS,
        "brainstorming": "brainstorm"
        in " ".join([calls.inputs, *stop.earlier_requests, request.typed]).lower(),
        "failure_unmentioned": calls.last_failure is not None and not reply.mentions_trouble,
        "step_done_in_calls": share_within(step, calls.work_stems),
        "step_ordered": share_within(step, request.ordered_stems),
    }
    return {name: float(value) for name, value in facts.items()}
