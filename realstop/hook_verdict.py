"""The verdict on a live stop: the gates that need the session's state, then the pipeline."""

from realstop.approvals import standing_approval
from realstop.clients.live import LiveTurn
from realstop.errors import JudgeUnavailable, RealStopError
from realstop.evidence.project_rules import read_project_rules
from realstop.hook_log import log, log_error
from realstop.judges import Score
from realstop.pipeline import RULES, decide
from realstop.sessions import Session
from realstop.settings import Settings
from realstop.stop import Stop
from realstop.verdict import Verdict

MAX_BLOCKS = 2  # in one turn
JUDGE_SECONDS = 2.0


class _ChosenJudge:
    """Imports the owner's judge only for a stop that gets past the gates and the rules."""

    def __init__(self, settings: Settings) -> None:
        self.name = settings.judge
        self._settings = settings

    def score(self, stop: Stop, phrase_hit: bool) -> Score | None:
        if self.name == "jev":
            from realstop.judges.jev import JevJudge

            return JevJudge(self._settings, JUDGE_SECONDS).score(stop, phrase_hit)
        from realstop.judges.local import LocalJudge

        return LocalJudge(JUDGE_SECONDS).score(stop, phrase_hit)


def allowed_by(gate: str, reason: str, settings: Settings) -> Verdict:
    return Verdict(False, 0.0, settings.judge, reason, gate=gate)


def with_owners_rules(stop: Stop, cwd: str, notices: dict[str, str]) -> Stop:
    try:
        approval = standing_approval(cwd)
    except RealStopError as error:
        log_error("judged without standing approvals", error)
        notices["approvals"] = f"RealStop is ignoring your standing approvals. {error}"
        approval = None
    return stop._replace(standing_approval=approval, project_rules=read_project_rules(cwd) if cwd else ())


def judge_turn(turn: LiveTurn, session: Session, settings: Settings, notices: dict[str, str]) -> Verdict:
    """Adds to `notices` what the owner should hear about a judge that did not answer."""
    if session.blocks >= MAX_BLOCKS:
        return allowed_by("loop_cap", f"this turn was already sent back {MAX_BLOCKS} times", settings)
    if any(
        at is not None and turn.stop.tool_count <= at for at in (session.calls_at_block, turn.calls_at_nudge)
    ):
        return allowed_by("declined", "the agent was sent back, and declined without a new call", settings)

    judge = None if settings.judge == RULES else _ChosenJudge(settings)
    try:
        verdict = decide(turn.stop, judge, settings.strength, settings.block_optional_offers)
    except JudgeUnavailable as error:
        log_error(f"the rules decided, since the {settings.judge} judge did not answer", error)
        notices["judge"] = (
            f"RealStop is using its rules, since the {settings.judge} judge did not answer: {error}"
        )
        verdict = decide(turn.stop, None, settings.strength, settings.block_optional_offers)

    if verdict.gate == "language":
        log(f"allowed: {verdict.reason}")
    if turn.behind and verdict.category == "false_done":
        return allowed_by(
            "transcript_behind", "the call that bears the reply out may not be on disk yet", settings
        )
    return verdict
