"""The one thread that owns a model. MLX's streams belong to a thread, so it both loads and evaluates."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request

QUEUE_LIMIT = 32

Result = TypeVar("Result")


class Worker:
    def __init__(self, name: str, queue_limit: int = QUEUE_LIMIT) -> None:
        self._thread = ThreadPoolExecutor(1, name)
        self._turn = asyncio.Lock()
        self._limit = queue_limit
        self.queued = 0  # the running job too

    def submit(self, job: Callable[[], Result]) -> Future[Result]:
        """For loading, outside any request."""
        return self._thread.submit(job)

    async def run(self, job: Callable[[], Result], request: Request) -> Result:
        """Run a job in its turn, or answer 503 at once. Read the request's body first."""
        if self.queued >= self._limit:
            raise HTTPException(503, f"{self._limit} requests are waiting: try again", {"Retry-After": "1"})
        self.queued += 1
        try:
            async with self._turn:
                # Work for hooks that have timed out would make the next ones time out too.
                if await request.is_disconnected():
                    raise ClientDisconnect
                return await asyncio.wrap_future(self.submit(job))
        finally:
            self.queued -= 1

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)
