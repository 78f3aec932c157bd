"""What the hook tells the owner, each thing once a session."""

from binascii import crc32

from realstop.sessions import Session
from realstop.settings import Settings
from realstop.text import one_line

WRONG_BLOCKS_TO_GO_SOFT = 2
MAX_NOTICE = 600
MODE_WORDS = {
    "soft": "in soft mode: it tells you of a hand-back, and lets the agent stop",
    "shadow": "in shadow mode: it only records its verdicts",
}


def mode_in(session: Session, settings: Settings) -> str:
    gone_soft = settings.mode == "block" and session.wrong_blocks >= WRONG_BLOCKS_TO_GO_SOFT
    return "soft" if gone_soft else settings.mode


def settings_notices(settings: Settings) -> dict[str, str]:
    """By a name without spaces, under which the session remembers that it was told."""
    notices = {}
    for problem in settings.problems[:3]:
        sequel = " The rules judge meanwhile." if settings.judge == "rules" else ""
        notices[f"problem-{crc32(ascii(problem).encode())}"] = f"RealStop: {problem}{sequel}"
    if settings.paused:
        way_back = "" if settings.softened_by else " `realstop resume` ends the pause."
        notices["paused"] = f"RealStop is paused.{way_back}"
    elif settings.mode in MODE_WORDS:
        notices[settings.mode] = f"RealStop is {MODE_WORDS[settings.mode]}."
    if settings.softened_by:
        notices["softened"] = f"RealStop is paused or softened here by {settings.softened_by}."
    return notices


def untold(session: Session, notices: dict[str, str]) -> tuple[Session, list[str]]:
    """The notices that are new to this session, and the session once it has been told them."""
    told = session.told.split()
    new = [name for name in notices if name not in told]
    return session._replace(told=" ".join(told + new)), [one_line(notices[name], MAX_NOTICE) for name in new]
