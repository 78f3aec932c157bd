"""Who may read the dashboard's data.

A link passes through a command line and the browser's history, so it never holds the owner's token. It holds
a ticket, which the page trades, once, for a key that opens nothing but the dashboard.
"""

import secrets
import time

from fastapi import HTTPException, Request

from realstop_server.context import bearer, bears

TICKET_SECONDS = 600


class Access:
    def __init__(self, owner_token: str) -> None:
        self._owner_token = owner_token
        self._page_key = secrets.token_hex(32)
        self._tickets: dict[str, float] = {}  # -> when it lapses

    def new_ticket(self) -> str:
        now, ticket = time.time(), secrets.token_hex(16)
        self._tickets = {each: lapses for each, lapses in self._tickets.items() if lapses > now}
        self._tickets[ticket] = now + TICKET_SECONDS
        return ticket

    def trade_ticket(self, request: Request) -> str:
        if self._tickets.pop(bearer(request), 0) < time.time():
            raise _refusal()
        return self._page_key

    async def require_owner(self, request: Request) -> None:
        _require(request, self._owner_token)

    async def require_page_or_owner(self, request: Request) -> None:
        _require(request, self._page_key, self._owner_token)


def _require(request: Request, *accepted: str) -> None:
    if not bears(request, *accepted):
        raise _refusal()


def _refusal() -> HTTPException:
    return HTTPException(401, "this needs a new link: run `realstop ui`", {"WWW-Authenticate": "Bearer"})
