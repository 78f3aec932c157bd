"""The routes for other tools: the real server with real clients, then bad input and the queue in process."""

import asyncio
import json
import os
import subprocess
import sys
import threading

import httpx
import pytest
from servers import running_server
from starlette.requests import ClientDisconnect, Request
from starlette.testclient import TestClient
from tiny_general import NAME, install_tiny_general
from tiny_packs import install_tiny_pack
from typesafe_sdk import Choice, Noul, Score, TypeSafeClient

from realstop import __version__
from realstop_server.app import guarded_app
from realstop_server.general import host as host_module
from realstop_server.general.host import GeneralHost
from realstop_server.general.loading import JudgeKeeper
from realstop_server.general.questions import Reply
from realstop_server.general.routes import general_router
from realstop_server.general.wire import REQUEST_ID, zstd
from realstop_server.worker import Worker

NOUL = {"type": "noul", "instructions": "Is it urgent?"}
BODY = {"model": "jev-latest", "state": "The roof leaks.", "questions": {"q": NOUL}}
NO_PROXY = {"NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}
JUDGEVET_SCRIPT = """
import sys
from judgevet import Choice, HTTPSystemOneAdapter, Noul, Score
from judgevet.domain.errors import JevMaxTokensExceededError

with HTTPSystemOneAdapter(api_key="dummy", base_url=sys.argv[1]) as client:
    questions = {
        "urgent": Noul(instructions="Is it urgent?"),
        "trade": Choice(instructions="Who?", criteria={"roofer": "Roofs", "baker": "Bread"}),
        "harm": Score(instructions="How bad?", criteria=["low", "high"]),
    }
    reply = client.system_one(state="The roof leaks.", questions=questions)
    print(reply.model, *reply.nouls, *reply.choices, *reply.scores)
    try:
        client.system_one(state="x" * 9000, questions=questions)
    except JevMaxTokensExceededError:
        print("too long")
"""


def app_of(host):
    app = guarded_app()
    app.include_router(general_router(host))
    return app


@pytest.fixture
def host():
    host = GeneralHost(Worker("stops"), "cpu")
    yield host
    host.close()


@pytest.fixture
def client(host):
    return TestClient(app_of(host), "http://localhost")


def test_the_real_server_refuses_until_setup_and_then_satisfies_jevcompat_and_the_sdk(monkeypatch):
    for name, value in NO_PROXY.items():
        monkeypatch.setenv(name, value)
    install_tiny_pack()
    with running_server() as server, server.client(with_token=True) as http:
        refusal = http.post("/v1/systemone", json=BODY)
        assert refusal.status_code == 400
        assert "run `realstop setup --general`" in refusal.json()["detail"]["message"]
        assert http.get("/v1/models").json() == {"models": []}

        install_tiny_general()
        command = [sys.executable, "-m", "jevcompat.cli", "test", server.url]
        finished = subprocess.run(command, capture_output=True, text=True)
        assert finished.returncode == 0, finished.stdout
        assert "MUST 32/32, SHOULD 12/12" in finished.stdout, finished.stdout

        questions = {
            "urgent": Noul(instructions="Is it urgent?"),
            "trade": Choice(instructions="Who?", criteria={"roofer": "Roofs", "baker": None}),
            "harm": Score(instructions="How bad?", criteria=["low", "high"]),
        }
        with TypeSafeClient(base_url=server.url, api_key="dummy", timeout=60) as sdk:
            reply = sdk.system_one(state="The roof leaks. " * 80, questions=questions)
        assert reply.raw_http_response.request.headers["content-encoding"] == "zstd"
        assert (reply.model, reply.request_id[:4]) == (NAME, "req_")
        assert reply.choices["trade"].choice in ("roofer", "baker")
        stop = {"version": __version__, "row": {"request": "Count the rows.", "reply": "Shall I?"}}
        assert 0 <= http.post("/judge", json=stop).json()["score"]["p"] <= 1


@pytest.mark.clients
def test_judgevet_gets_answers_and_knows_the_refusal_of_long_input():
    python = os.environ.get("JUDGEVET_PYTHON")
    assert python, "set JUDGEVET_PYTHON to a Python 3.12 that has judgevet; .ci/run shows how"
    install_tiny_pack()
    install_tiny_general()
    with running_server() as server:
        command = [python, "-c", JUDGEVET_SCRIPT, server.url]
        finished = subprocess.run(command, capture_output=True, text=True, env=os.environ | NO_PROXY)
    assert finished.stdout == f"{NAME} urgent trade harm\ntoo long\n", finished.stderr


def test_with_no_general_judge_no_runtime_of_one_is_imported():
    script = (
        "import sys; from realstop_server.general.routes import GeneralHost;"
        "GeneralHost(None, None).follow_choice().result();"
        "print([name for name in sys.modules if name.startswith(('mlx', 'mcp', 'transformers', 'openvino'))])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


def asking(question):
    return json.dumps(BODY | {"questions": {"q": question}})


@pytest.mark.parametrize(
    ("body", "place"),
    [
        ("[]", []),
        ('{"state": ' + "[" * 100_000, []),
        (json.dumps(BODY).replace('"The roof leaks."', "[" * 400 + "]" * 400), ["state"]),
        (json.dumps(BODY | {"state": 7}), ["state"]),
        (json.dumps(BODY | {"assets": {"photo": "a.png"}}), ["assets"]),
        (json.dumps(BODY | {"questions": {"": NOUL}}), ["questions"]),
        (json.dumps(BODY | {"questions": {str(at): NOUL for at in range(65)}}), ["questions"]),
        (asking({"type": "box"}), ["questions", "q"]),
        (asking({"type": "\ud83d"}), ["questions", "q"]),
        (asking({"type": "noul", "instructions": " "}), ["questions", "q"]),
        (asking({"type": "score", "criteria": [[float("nan")], "high"]}), ["questions", "q"]),
    ],
    ids=range(11),
)
def test_an_invalid_request_gets_422_with_its_place(client, body, place):
    answer = client.post("/v1/systemone", content=body)
    assert (answer.status_code, REQUEST_ID in answer.headers) == (422, True)
    assert answer.json()["detail"][0]["loc"][: len(place) + 1] == ["body", *place]


def test_packed_bodies_are_read_within_the_cap(client):
    install_tiny_general()
    plain = json.dumps(BODY).encode()

    def post(content, encoding="zstd"):
        return client.post("/v1/systemone", content=content, headers={"Content-Encoding": encoding})

    expected = post(b"\xef\xbb\xbf" + plain, "identity").json()
    assert expected["model"] == NAME
    assert post(zstd.compress(plain[:20]) + zstd.compress(plain[20:])).json() == expected
    refusals = [post(plain), post(zstd.compress(plain)[:-3]), post(plain, "gzip")]
    refusals.append(post(zstd.compress(plain + b" " * (3 << 20))))
    assert [answer.status_code for answer in refusals] == [400, 400, 415, 413]
    assert {answer.json()["detail"]["error_type"] for answer in refusals} == {"api_usage_error"}
    long = client.post("/v1/systemone", json=BODY | {"state": "x" * 9000})
    assert (long.status_code, long.json()["detail"]["error_type"]) == (413, "max_tokens_exceeded")


@pytest.mark.parametrize("model", [NAME, "decisiontune-1.0"])
def test_half_an_emoji_comes_back_unchanged(client, model):
    install_tiny_general(model)
    half = "cut \ud83d"
    question = {"type": "choice", "instructions": half, "criteria": {half: half, "b": None}}
    body = json.dumps(BODY | {"state": {half: half}, "questions": {half: question}})
    answers = client.post("/v1/systemone", content=body).json()["answers"]
    assert list(answers[half]["probabilities"]) == [half, "b"]


def test_treeship_gets_the_same_answers_in_its_own_form(client):
    install_tiny_general()
    state = {"tool": "Bash", "input": {"command": "make clean"}}
    act, harm = {"type": "choice", "instructions": "Pick"}, {"type": "score", "instructions": "How bad?"}
    theirs = {"q": NOUL, "act": act | {"options": ["allow", "deny"]}, "harm": harm | {"options": ["a", "b"]}}
    ours = {
        "q": NOUL,
        "act": act | {"criteria": {"allow": None, "deny": None}},
        "harm": harm | {"criteria": ["a", "b"]},
    }
    reply = client.post("/v1/treeship", json={"state": state, "questions": theirs}).json()
    same = client.post("/v1/systemone", json=BODY | {"state": state, "questions": ours}).json()["answers"]
    assert reply["judge"] == {"model": NAME, "provider": "local", "kind": "llm", "replayable": False}
    assert isinstance(reply["latency_ms"], int)
    assert reply["answers"] == {
        "q": {"noul": same["q"]["noul"]},
        "act": {field: same["act"][field] for field in ("choice", "probabilities", "confidence")},
        "harm": {field: same["harm"][field] for field in ("score", "probabilities", "confidence")},
    }
    twice = {"state": state, "questions": {"act": act | {"options": ["allow", "allow"]}}}
    assert client.post("/v1/treeship", json=twice).status_code == 422


class SlowJudge:
    """Passes checkpoints until it is released or abandoned."""

    def __init__(self, monkeypatch):
        self.started, self.release, self.passed = threading.Event(), threading.Event(), 0
        monkeypatch.setattr(JudgeKeeper, "judge", lambda *_: self)

    def ask(self, inquiry, checkpoint):
        self.started.set()
        while not self.release.wait(0.002):
            checkpoint()
            self.passed += 1
        return Reply("slow", "llm", {}, 0)


def request_that_ends(gone):
    async def receive():
        await gone.wait()
        return {"type": "http.disconnect"}

    return Request({"type": "http"}, receive)


def test_a_stop_goes_ahead_of_a_full_queue_and_the_running_question_pauses_for_it(monkeypatch):
    monkeypatch.setattr(host_module, "QUEUE_LIMIT", 2)
    judge, stops = SlowJudge(monkeypatch), Worker("stops")
    host = GeneralHost(stops, "cpu")

    def stop():
        before = judge.passed
        judge.release.wait(0.1)
        return judge.passed - before

    async def crowd():
        transport = httpx.ASGITransport(app_of(host))
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as client:
            asked = [asyncio.create_task(client.post("/v1/systemone", json=BODY)) for _ in range(3)]
            (first,), _ = await asyncio.wait(asked, return_when=asyncio.FIRST_COMPLETED)
            await asyncio.to_thread(judge.started.wait)
            passed = await stops.run(stop, request_that_ends(asyncio.Event()))
            judge.release.set()
            return first.result(), passed, await asyncio.gather(*asked)

    refusal, passed_during_the_stop, answers = asyncio.run(crowd())
    assert passed_during_the_stop <= 1
    assert (refusal.headers["Retry-After"], refusal.json()["detail"]["error_type"]) == (
        "1",
        "overloaded_error",
    )
    assert sorted(answer.status_code for answer in answers) == [200, 200, 529]


@pytest.mark.parametrize("ending", ["the client goes", "the server closes"])
def test_a_question_that_nobody_waits_for_is_abandoned(host, monkeypatch, ending):
    judge = SlowJudge(monkeypatch)

    async def ask_and_leave():
        gone = asyncio.Event()
        asked = asyncio.create_task(host.ask(None, request_that_ends(gone)))
        await asyncio.to_thread(judge.started.wait)
        (gone.set if ending == "the client goes" else host.close)()
        await asyncio.wait_for(asked, 30)

    with pytest.raises(ClientDisconnect):
        asyncio.run(ask_and_leave())
