"""The `local` judge: this user's running server. Thresholds come with each score, from the same pack."""

from typing import Any

from realstop import __version__
from realstop.errors import JudgeUnavailable
from realstop.judges import STRENGTHS, Score
from realstop.server_link import ServerInfo, ServerLink, refusal
from realstop.server_record import version_clash
from realstop.stop import Stop

__all__ = ["LocalJudge", "ServerBusy", "ServerInfo", "find_server"]


class ServerBusy(JudgeUnavailable):
    """The server's queue is full."""


def find_server(deadline_seconds: float = 2.0) -> ServerInfo | None:
    """This user's server, of whatever version, if it answers."""
    try:
        with ServerLink(deadline_seconds) as link:
            return link.info
    except JudgeUnavailable:
        return None


class LocalJudge:
    name = "local"

    def __init__(self, deadline_seconds: float = 2.0) -> None:
        self._deadline_seconds = deadline_seconds  # for each stop, in all

    def score(self, stop: Stop, phrase_hit: bool) -> Score | None:
        with ServerLink(self._deadline_seconds) as link:
            if link.info.version != __version__:
                raise JudgeUnavailable(version_clash(__version__, link.info.version))
            body = {"version": __version__, "row": stop.to_row(), "phrase_hit": phrase_hit}
            status, answer = link.request("POST", "/judge", body)
        if status != 200:
            raise (ServerBusy if status == 503 else JudgeUnavailable)(refusal(status, answer))
        match answer:
            case {"score": None}:
                return None
            case {
                "score": {
                    "p": p,
                    "raw": raw,
                    "thresholds": dict(thresholds),
                    "pack": str(pack),
                    "category": str() | None as category,
                }
            } if all(map(_is_probability, (p, raw, *map(thresholds.get, STRENGTHS)))):
                return Score(p, raw, thresholds, pack, category)
        raise link.nonsense()


def _is_probability(value: Any) -> bool:
    return type(value) in (int, float) and 0 <= value <= 1
