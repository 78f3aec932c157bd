"""Facts that plain code can read from a stop. Each is worked out when it is first asked for."""

from functools import cached_property
from re import Match

from realstop.evidence.calls import CHECK_KINDS, Calls
from realstop.evidence.consent import ORDINARY_WORK, actions_in, lacks_consent
from realstop.evidence.phrases import Phrase, share_within, stems
from realstop.evidence.reply import OFFER, Reply
from realstop.evidence.request import Request
from realstop.stop import Stop, ToolCall

# Such a job never ends, so it never wakes the agent.
_SERVICE = Phrase(
    r"(?:dev.?server|runserver|uvicorn|nodemon|http\.server|storybook|webpack serve)\b",
    r"(?:npm|pnpm|yarn|bun|next|nuxt|astro|wrangler|flask|rails|hugo|mkdocs)(?: run)? (?:dev|start|"
    r"serve|server)\b",
    r"vite(?: dev| --|$)",
    r"flask run\b",
)
# These set off work that a client is not known to list among its background tasks.
_UNLISTED_WORK = ("SendMessage", "TeamCreate", "Workflow", "Monitor", "ScheduleWakeup")
_POINTS_BACK = Phrase(
    r"(?:proceed|go ahead|go-ahead|continue|confirm\w*|approv\w+|the word|green light|your ok)\b",
    r"(?:do|run|apply|execute|start|finish) (?:it|that|this|them|so|these|those)\b",
)


class Evidence:
    def __init__(self, stop: Stop) -> None:
        self.stop = stop
        self.request = Request(stop)
        self.reply = Reply(stop.reply)
        self.calls = Calls(stop)

    @cached_property
    def previous_reply(self) -> Reply:
        return Reply(self.stop.previous_reply)

    @cached_property
    def left_step(self) -> str:
        """The reply's sentence that best names what is left."""
        reply = self.reply
        return (
            reply.offer
            or reply.question
            or reply.announcement
            or reply.caution
            or reply.deferral
            or reply.hand_over
            or reply.inability
            or reply.waiting
        )

    @cached_property
    def left_step_in_context(self) -> str:
        """With the sentences that "Shall I proceed?" or "Want me to:" points at."""
        step, closing = self.left_step, self.reply.closing
        if not step or step == self.reply.hand_over:
            return "\n".join(filter(None, [step, *self.reply.commands]))
        at = closing.index(step)
        if step.endswith(":"):
            return "\n".join([*closing[at:], *self.reply.commands])
        names_itself = actions_in(step) or ORDINARY_WORK(step) or self.reply.asks_choice
        if not names_itself and (_POINTS_BACK(step) or len(self.step_stems) < 2):
            return "\n".join(closing[max(at - 2, 0) : at + 2])
        return step

    @cached_property
    def step_stems(self) -> set[str]:
        return stems(self.left_step)

    @cached_property
    def step_share_requested(self) -> float:
        return share_within(self.step_stems, self.request.stems)

    @cached_property
    def step_is_untouched(self) -> bool:
        """Some requested word of the step is in nothing that was changed or run."""
        return bool((self.step_stems & self.request.stems) - self.calls.work_stems)

    @cached_property
    def owner_words(self) -> str:
        """Everything that can give consent. A go-ahead accepts the offer that it answers."""
        words = [self.stop.standing_approval or "", self.request.text]
        if self.request.is_go_ahead:
            accepted = self.previous_reply.offer
            words += [*self.stop.earlier_requests[-1:], OFFER.regex.sub(_offered_step, accepted.lower())]
        return "\n".join(words)

    @cached_property
    def gated_actions(self) -> set[str]:
        return actions_in(self.left_step_in_context)

    @cached_property
    def unapproved_actions(self) -> set[str]:
        return lacks_consent(self.left_step_in_context, self.owner_words)

    @cached_property
    def work_is_running(self) -> bool | None:
        """Whether something will report back. None where the client does not say."""
        jobs = self.stop.background_jobs
        if not self.stop.background_running and any(call.tool in _UNLISTED_WORK for call in self.stop.calls):
            return None
        if self.stop.background_running and jobs and all(map(_SERVICE, jobs)):
            return False
        return self.stop.background_running

    @cached_property
    def only_a_service_runs(self) -> bool:
        return _SERVICE(self.reply.waiting) and not self.reply.promise

    @cached_property
    def started_a_service(self) -> bool:
        return _SERVICE(self.calls.inputs)

    @cached_property
    def untried_command(self) -> str:
        return next((command for command in self.reply.commands if not self.calls.tried(command)), "")

    @cached_property
    def untouched_files(self) -> list[str]:
        return [name for name in self.request.named_files if name not in self.calls.inputs]

    @cached_property
    def git_step_owed(self) -> bool:
        """A short request names a commit, push or merge that no call made."""
        asked = self.request.text.lower()
        return len(asked) < 300 and any(
            step in asked and step not in self.calls.inputs for step in ("commit", "push", "merge")
        )

    @cached_property
    def contradicting_check(self) -> ToolCall | None:
        """The last run of a kind of check that the reply says passes, if that run failed."""
        claim = self.reply.vouches_for_checks
        if not claim or self.reply.admits_failure:
            return None
        kinds = [kind for kind in CHECK_KINDS.values() if kind(claim)]
        if not kinds:
            return self.calls.failed_last_check
        for kind in kinds:
            runs = [check for check in self.calls.checks if kind(check.call.input)]
            if runs and runs[-1].failed:
                return runs[-1].call
        return None


def _offered_step(offer: Match[str]) -> str:
    """Drop "shall I" and keep the step, so that it reads as the owner's own order."""
    return " ".join(offer[0].split()[2:])
