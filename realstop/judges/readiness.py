"""Whether the chosen judge can answer, as far as can be told without sending it a turn."""

from realstop import __version__
from realstop.errors import JudgeUnavailable
from realstop.judges.jev_key import find_key
from realstop.server_link import ServerInfo
from realstop.server_record import NotRunning, version_clash
from realstop.settings import Settings


def judge_obstacle(settings: Settings, server: ServerInfo | None) -> str | None:
    """Why the rules would answer in its place, with the fix."""
    if settings.judge == "jev":
        try:
            find_key(settings.jev_url)
        except JudgeUnavailable as error:
            return str(error)
    if settings.judge != "local":
        return None
    if server:
        return None if server.version == __version__ else version_clash(__version__, server.version)

    from realstop_server.installed import is_installed, why_missing

    return str(NotRunning()) if is_installed(settings.pack) else why_missing(settings.pack)
