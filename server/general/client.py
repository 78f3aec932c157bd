"""The general judge for a command: the running server's, or else one that is loaded here."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from realstop.errors import RealStopError
from realstop.server_link import ServerLink, refusal
from realstop.server_record import NotRunning
from realstop.text import one_line
from realstop_server.general.catalogue import chosen_model
from realstop_server.general.questions import Inquiry

if TYPE_CHECKING:
    from realstop_server.general.loading import JudgeKeeper

DEADLINE_SECONDS = 600.0
OVERLOADED = 529
BUSY_TRIES = 60


class GeneralClient:
    """Use it from one thread: it may hold the model."""

    def __init__(self, tell: Callable[[str], None]) -> None:
        self._tell = tell
        self._keeper: JudgeKeeper | None = None

    def ask(self, inquiry: Inquiry) -> dict[str, Any]:
        """The answer in System One's form."""
        try:
            answer = _ask_server(inquiry)
        except NotRunning:
            return self._ask_here(inquiry)
        self._keeper = None  # a server has started since, so this copy of the model can go
        return answer

    def _ask_here(self, inquiry: Inquiry) -> dict[str, Any]:
        if self._keeper is None:
            self._tell(f"Loading {chosen_model().name}. With `realstop serve --keep` it stays loaded.")
            from realstop_server.general.loading import JudgeKeeper

            self._keeper = JudgeKeeper()
        return self._keeper.judge().ask(inquiry).to_wire()


def _ask_server(inquiry: Inquiry) -> dict[str, Any]:
    body = {"model": "jev-latest", **inquiry.model_dump()}
    for _ in range(BUSY_TRIES):
        with ServerLink(DEADLINE_SECONDS) as link:
            status, answer = link.request("POST", "/v1/systemone", body)
        if status != OVERLOADED:
            break
        time.sleep(1)
    match status, answer:
        case 200, {"answers": dict()}:
            return dict(answer)
        case _, {"detail": {"message": str(message)}}:
            raise RealStopError(one_line(message, 600))
    raise RealStopError(refusal(status, answer))
