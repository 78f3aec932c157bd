"""The queue in front of the model, and what becomes of a fault behind it."""

import asyncio
import threading
from types import SimpleNamespace

import httpx
import pytest
from starlette.requests import ClientDisconnect, Request

from realstop import __version__
from realstop.server_record import ServerRecord
from realstop_server.app import create_app
from realstop_server.context import Context
from realstop_server.worker import Worker

BODY = {"version": __version__, "row": {"request": "Count the rows.", "reply": "A private reply."}}


def client_of(worker, score):
    context = Context(SimpleNamespace(score=score), worker, ServerRecord(1, "key", "token"), print)
    return httpx.AsyncClient(
        transport=httpx.ASGITransport(create_app(context)),
        base_url="http://localhost",
        headers={"Authorization": "Bearer token"},
    )


def test_a_full_queue_answers_503_while_the_model_is_busy_and_then_recovers():
    worker, release, threads = Worker("test", queue_limit=3), threading.Event(), set()

    def score(stop, phrase_hit):
        threads.add(threading.get_ident())
        assert release.wait(20)

    async def crowd():
        async with client_of(worker, score) as client:
            requests = [asyncio.create_task(client.post("/judge", json=BODY)) for _ in range(4)]
            (first,), _ = await asyncio.wait(requests, return_when=asyncio.FIRST_COMPLETED)
            release.set()
            return first.result(), [*await asyncio.gather(*requests), await client.post("/judge", json=BODY)]

    first, answers = asyncio.run(crowd())
    assert (first.status_code, first.headers["Retry-After"]) == (503, "1")
    assert sorted(answer.status_code for answer in answers) == [200, 200, 200, 200, 503]
    assert threads == {worker.submit(threading.get_ident).result()}


def test_the_job_of_a_client_that_has_left_is_dropped():
    worker, ran = Worker("test"), []

    async def left():
        return {"type": "http.disconnect"}

    with pytest.raises(ClientDisconnect):
        asyncio.run(worker.run(lambda: ran.append(1), Request({"type": "http"}, left)))
    assert (ran, worker.queued) == ([], 0)


def test_a_fault_is_logged_without_the_turns_text(caplog):
    def score(stop, phrase_hit):
        raise KeyError(stop.reply)

    async def ask():
        async with client_of(Worker("test"), score) as client:
            return await client.post("/judge", json=BODY)

    answer = asyncio.run(ask())
    assert answer.status_code == 500
    assert "KeyError at" in caplog.text
    assert "private" not in caplog.text + answer.text
