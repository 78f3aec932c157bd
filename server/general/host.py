"""The general judge inside the server: its own thread and queue, which give way to the stops'."""

import asyncio
import threading
import time
from concurrent.futures import Future
from contextlib import suppress

from starlette.requests import ClientDisconnect, Request

from realstop.errors import RealStopError
from realstop_server.general.loading import JudgeKeeper
from realstop_server.general.questions import Inquiry, Reply
from realstop_server.worker import Worker

QUEUE_LIMIT = 16
LONGEST_PAUSE = 2.0  # so that a stream of stops, as from `realstop eval`, slows questions but starves none
PAUSE_STEP = 0.01


class GeneralHost:
    def __init__(self, stops: Worker, backend: str | None) -> None:
        self._stops = stops
        self._worker = Worker("general", QUEUE_LIMIT)
        self._keeper = JudgeKeeper(backend)
        self._closed = threading.Event()
        self._following: Future[None] | None = None

    def follow_choice(self) -> Future[None]:
        """Start to load the chosen model, or to free one. The next question reports whatever goes wrong."""
        if self._following is None or self._following.done():
            self._following = self._worker.submit(self._load)
        return self._following

    async def ask(self, inquiry: Inquiry, request: Request) -> Reply:
        """Read the request's body first."""
        gone = threading.Event()

        def checkpoint() -> None:
            self._give_way()
            if gone.is_set():
                raise ClientDisconnect

        def job() -> Reply:
            # Loading outlasts a client's patience, and goes on for the next one.
            return self._keeper.judge(self._give_way).ask(inquiry, checkpoint)

        async def watch() -> None:
            await request.receive()  # after the body, the only message is that the client has gone
            gone.set()

        watcher = asyncio.create_task(watch())
        try:
            return await self._worker.run(job, request)
        finally:
            watcher.cancel()

    def close(self) -> None:
        self._closed.set()
        self._worker.close()

    def _load(self) -> None:
        with suppress(RealStopError):
            self._keeper.judge(self._give_way)

    def _give_way(self) -> None:
        """Leave the cores to any stop that is being judged."""
        deadline = time.monotonic() + LONGEST_PAUSE
        while self._stops.queued and time.monotonic() < deadline:
            time.sleep(PAUSE_STEP)
        if self._closed.is_set():
            raise ClientDisconnect
