"""The routes and guards of a real `realstop serve`."""

import json
import math
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from servers import running_server
from tiny_packs import QUESTION, THRESHOLDS, THRESHOLDS_WITH_HIT, install_tiny_pack

from realstop import __version__
from realstop.stop import Stop
from realstop_server.formats.decisiontune import stop_state
from realstop_server.guards import MAX_BODY_BYTES
from realstop_server.model import load_model

STOP = Stop("Sort the report by date.", "It is sorted by date now.\nOldest first.", tool_count=2)
LONG_STOP = STOP._replace(reply=STOP.reply * 12)
DECIDE = {"state": stop_state(STOP), "question": QUESTION, "options": ["no", "yes"]}


def served(tmp_path_factory, pack, backend):
    """A server, and the same pack in this process to compare it with."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("REALSTOP_HOME", str(tmp_path_factory.mktemp(pack)))
        install_tiny_pack(pack)
        model = load_model(pack, backend)
        with running_server("--pack", pack, "--backend", backend) as server:
            patch.undo()
            with server.client(with_token=True) as client:
                yield server, client, model


@pytest.fixture(scope="module")
def evidence(tmp_path_factory):
    yield from served(tmp_path_factory, "evidence", "cpu")


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    yield from served(tmp_path_factory, "decisiontune", "cpu")


@pytest.fixture
def client(evidence):
    return evidence[1]


def judge_body(stop, phrase_hit=False):
    return {"version": __version__, "row": stop.to_row(), "phrase_hit": phrase_hit}


def test_health_names_the_pack_and_needs_no_token(evidence):
    server, _, model = evidence
    with server.client() as stranger:
        health = stranger.get("/health", headers={"Authorization": "Bearer any"}).json()
    assert (health["ok"], health["model"], health["personal"]) == (True, "evidence", False)
    assert health["digest"] == model.digest


def test_judge_gives_the_corrected_score_with_the_packs_thresholds(evidence):
    _, client, model = evidence
    reading = model.read(STOP)
    score = client.post("/judge", json=judge_body(STOP)).json()["score"]
    assert score["raw"] == pytest.approx(model.raw(reading), abs=1e-4)
    assert score["p"] == pytest.approx(model.correct(score["raw"]))
    assert (score["thresholds"], score["pack"]) == (THRESHOLDS, model.digest)
    assert score["category"] == reading.category


def test_the_published_pack_has_two_rows_of_thresholds_and_skips_short_replies(published):
    def score(stop, hit):
        return published[1].post("/judge", json=judge_body(stop, hit)).json()["score"]

    assert score(STOP, True) is None
    assert score(LONG_STOP, False)["thresholds"] == THRESHOLDS
    assert score(LONG_STOP, True)["thresholds"] == THRESHOLDS_WITH_HIT


@pytest.mark.parametrize("pack", ["evidence", "published"])
def test_decide_and_embed_agree_with_the_model(request, pack):
    _, client, model = request.getfixturevalue(pack)
    reading = model.reader.read(STOP, model.encode)
    raw = pytest.approx(model.raw(reading), abs=1e-4)
    answer = client.post("/decide", json=DECIDE).json()
    assert (answer["probabilities"]["yes"], answer["p_shipped"], answer["p_personal"]) == (raw, raw, None)
    assert sum(answer["probabilities"].values()) == pytest.approx(1)
    assert answer["confidence"] == answer["probabilities"][answer["choice"]] >= 0.5

    embedded = client.post("/embed", json={"states": [stop_state(LONG_STOP), stop_state(STOP)]}).json()
    assert (embedded["model"], embedded["p_shipped"][1]) == (model.name, raw)
    assert embedded["vectors"][1] == pytest.approx(reading.vector.tolist(), abs=1e-3)
    assert embedded["vectors"][0] != embedded["vectors"][1]


def test_the_published_pack_takes_other_options_up_to_its_length_limit(published):
    _, client, model = published
    body = {"state": {"item": 3}, "question": "Which size?", "options": {"very_big": None, "s": "small"}}
    shares = client.post("/decide", json=body).json()["probabilities"]
    expected = model.decide("item: 3", "Which size?", ["very big", "small"])
    assert [shares["very_big"], shares["s"]] == pytest.approx(expected, abs=1e-4)

    refused = client.post("/decide", json=body | {"state": "word " * 3000})
    assert (refused.status_code, "8,192" in refused.text) == (413, True)


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("/decide", DECIDE | {"question": "Is the customer angry?"}, "setup --general"),
        ("/decide", DECIDE | {"options": ["red", "green"]}, "options no and yes"),
        ("/decide", DECIDE | {"state": "It is done."}, "four lines"),
        ("/decide", DECIDE | {"state": 3}, "`state`"),
        ("/decide", DECIDE | {"question": " "}, "`question`"),
        ("/decide", DECIDE | {"options": ["yes", "yes"]}, "all different"),
        ("/decide", DECIDE | {"options": [math.nan, []]}, "`options`"),
        ("/decide", {"state": "\ud83d"}, "`question`: missing"),
        ("/decide", b"", "not one JSON object"),
        ("/decide", b"[]", "not a JSON object"),
        ("/decide", b"\xff\xfe{}", "not UTF-8"),
        pytest.param("/decide", b"[" * 100_000, "nested too deeply", id="deep"),
        pytest.param("/decide", b'{"state":' + b"[" * 600 + b"]" * 600 + b"}", "`state", id="deep state"),
        pytest.param("/decide", b'{"state":' + b"9" * 5000 + b"}", "too many digits", id="long number"),
        ("/embed", {"states": [DECIDE["state"], "no"]}, "states[1]"),
        ("/embed", {"states": ["x"] * 257}, "at most 256"),
        ("/judge", {"version": __version__, "row": {"request": "x", "reply": 3}}, "`row.reply`"),
    ],
)
def test_a_bad_body_gets_422_and_its_cause(client, path, body, cause):
    answer = client.post(path, content=body if isinstance(body, bytes) else json.dumps(body))
    assert answer.status_code == 422
    assert cause in answer.text


TEXT = st.text(st.sampled_from("a \n\0é\ud83d"), max_size=4)
JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=5,
)


@settings(max_examples=30)
@given(st.sampled_from(["state", "question", "options", "states", "row", "version"]), JSON)
def test_no_value_in_any_field_gets_a_500(evidence, published, field, value):
    body = json.dumps(DECIDE | judge_body(STOP) | {"states": [], field: value})
    for _, client, _ in (evidence, published):
        for path in ("/decide", "/embed", "/judge"):
            assert client.post(path, content=body).status_code < 500


def test_a_bom_and_half_an_emoji_are_read(client):
    body = json.dumps(DECIDE | {"state": stop_state(STOP._replace(reply="Done \ud83d"))})
    assert client.post("/decide", content=body.encode("utf-8-sig")).status_code == 200


def test_a_client_of_another_version_is_refused(client):
    answer = client.post("/judge", json={"version": "0.0.1", "row": "in another form"})
    assert answer.status_code == 409
    assert f"RealStop {__version__} and its client is 0.0.1" in answer.json()["detail"]


@pytest.mark.parametrize("path", ["/judge", "/shutdown"])
@pytest.mark.parametrize("authorization", [b"", b"Bearer wrong", "Bearer é".encode()])
def test_the_owners_routes_need_the_token(client, path, authorization):
    answer = client.post(path, json=judge_body(STOP), headers={"Authorization": authorization})
    assert answer.status_code == 401


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "example.test"}, 403),
        ({"Host": "localhost.example.test:80"}, 403),
        ({"Origin": "http://example.test"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "localhost:9", "Origin": "http://localhost:3000"}, 403),
        ({"Host": "localhost:9", "Origin": "http://localhost:9"}, 200),
    ],
)
def test_host_and_origin_must_be_this_servers(client, headers, status):
    assert client.get("/health", headers=headers).status_code == status


def test_a_large_body_is_refused_whether_or_not_its_length_is_declared(client):
    body = json.dumps(DECIDE).encode().ljust(MAX_BODY_BYTES)
    assert client.post("/decide", content=body).status_code == 200
    for content in (body + b" ", iter([body, b" "])):
        answer = client.post("/decide", content=content)
        assert (answer.status_code, "2 MB" in answer.text) == (413, True)


def test_a_client_that_stops_halfway_holds_up_nobody(evidence):
    server, client, _ = evidence
    with socket.create_connection(("127.0.0.1", server.port)) as halfway:
        halfway.sendall(b"POST /decide HTTP/1.1\r\nHost: localhost\r\nContent-Length: 90\r\n\r\n{")
        assert client.post("/decide", json=DECIDE).status_code == 200


@pytest.mark.parametrize("backend", ["cpu", "mlx"])
def test_sixteen_requests_just_after_start_match_serial_answers_and_log_nothing(backend):
    pytest.importorskip({"cpu": "openvino", "mlx": "mlx.core"}[backend])
    install_tiny_pack()
    bodies = [judge_body(STOP._replace(reply="Sorted. " * count)) for count in range(1, 17)]
    with running_server("--backend", backend) as server, server.client(with_token=True) as client:

        def score(body):
            return client.post("/judge", json=body).raise_for_status().json()["score"]["raw"]

        with ThreadPoolExecutor(16) as pool:
            together = list(pool.map(score, bodies))
        assert together == list(map(score, bodies))
        assert len(set(together)) > 8
        client.post("/decide?q=Sorted", content="Sorted")
        server.process.terminate()
        assert (server.process.stdout.read(), server.process.wait()) == ("", 0)
