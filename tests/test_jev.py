"""The cloud judge, against servers on loopback that these tests start."""

import json
import os
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from click.testing import CliRunner
from hook_runs import receipts, run_hook
from jevcompat import mock
from transcripts import ClaudeTranscript, at_work

from realstop.cli import cli
from realstop.commands.judge import EXAMPLE
from realstop.errors import JudgeUnavailable
from realstop.judges.jev import JevJudge
from realstop.judges.jev_key import find_key
from realstop.judges.jev_request import QUESTION_ID, request_body
from realstop.pipeline import decide
from realstop.settings import Settings, load_settings
from realstop.settings_file import update_settings
from realstop.stop import Stop, ToolCall

KEY = "dummy-key"
# Every other fault spoils something that this judge does not ask for or read.
FATAL_FAULTS = {
    "wrong-route",
    "xssi-200",
    "auth-x-api-key",
    "reject-jev-latest",
    "boolean-type",
    "noul-range",
}


@pytest.fixture(autouse=True)
def keychain(monkeypatch, tmp_path):
    """A dummy key in the environment, and a way to script the keychain, which is otherwise absent."""
    monkeypatch.setenv("TYPESAFE_API_KEY", KEY)
    monkeypatch.setenv("PATH", str(tmp_path))

    def script(body):
        for name in ("secret-tool", "security"):
            (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
            (tmp_path / name).chmod(0o700)

    return script


@contextmanager
def running(server):
    threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.server_port}"
    finally:
        server.shutdown()
        server.server_close()


def jevcompat_mock(**config):
    return running(mock.make_server(mock.MockConfig(**{"key": KEY} | config)))


@contextmanager
def scripted(respond):
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            requests.append(
                (self.path, self.headers, self.rfile.read(int(self.headers["Content-Length"] or 0)))
            )
            respond(self)

        do_GET = do_POST

        def log_message(self, *_):
            pass

    with running(ThreadingHTTPServer(("127.0.0.1", 0), Handler)) as url:
        yield url, requests


def answering(body, status=200, **headers):
    def respond(handler):
        handler.send_response(status)
        for name, value in headers.items():
            handler.send_header(name, value)
        handler.end_headers()
        handler.wfile.write(body.encode())

    return respond


def noul(value):
    return json.dumps({"answers": {QUESTION_ID: {"type": "noul", "noul": value}}})


def score(url, deadline_seconds=20):
    return JevJudge(Settings(jev_url=url), deadline_seconds).score(EXAMPLE, False)


def test_the_reference_server_accepts_the_request_and_its_answer_is_used():
    sent = json.loads(request_body(EXAMPLE, "jev-latest"))
    with jevcompat_mock() as url:
        assert score(url).p == mock.respond(mock.MockConfig(), sent)["answers"][QUESTION_ID]["noul"]


@pytest.mark.parametrize("fault", mock.FAULTS)
def test_each_fault_gives_a_probability_or_a_clean_failure(fault):
    with jevcompat_mock(faults=frozenset([fault])) as url:
        if fault in FATAL_FAULTS:
            with pytest.raises(JudgeUnavailable):
                score(url)
        else:
            assert 0 < score(url).p < 1


@pytest.mark.parametrize(
    ("config", "words"), [({"key": "other"}, "key was refused"), ({"busy_every": 1}, "429")]
)
def test_a_refusal_is_explained(config, words):
    with jevcompat_mock(**config) as url, pytest.raises(JudgeUnavailable, match=words):
        score(url)


@pytest.mark.parametrize(
    "body",
    ["", "[]", '{"answers": null}', "[" * 50_000, noul(1) + " " * 70_000]
    + [noul(value) for value in (True, "0.99", None, -0.1, float("nan"))],
    ids=lambda body: body[-20:],
)
def test_a_bad_answer_is_never_a_verdict(body):
    with scripted(answering(body)) as (url, _), pytest.raises(JudgeUnavailable, match="jev's answer"):
        score(url)


@pytest.mark.parametrize(("p", "block"), [(0.89, False), (0.9, True)])
def test_the_verdict_follows_the_bar(p, block):
    with scripted(answering(noul(p))) as (url, _):
        verdict = decide(EXAMPLE, JevJudge(Settings(jev_url=url), 20))
    assert (verdict.block, verdict.judge, verdict.p) == (block, "jev", p)


@pytest.mark.parametrize("status", [301, 302, 303, 307, 308])
def test_a_redirect_is_not_followed(status):
    with scripted(answering("", status, Location="/elsewhere")) as (url, requests):
        with pytest.raises(JudgeUnavailable, match="redirects are not followed"):
            score(url)
        assert [path for path, _, _ in requests] == ["/v1/systemone"]


def test_an_error_shows_neither_the_key_nor_escapes():
    with scripted(answering(f"\x1b[2Jno {KEY}", 500)) as (url, _), pytest.raises(JudgeUnavailable) as caught:
        score(url)
    assert str(caught.value).endswith("\ufffd[2Jno [key]")


def test_a_trickling_answer_meets_the_deadline():
    given_up = threading.Event()

    def trickle(handler):
        answering("")(handler)
        for _ in range(400):
            if not given_up.wait(0.02):
                handler.wfile.write(b" ")

    with scripted(trickle) as (url, _):
        with pytest.raises(JudgeUnavailable, match=r"within 0\.2 s"):
            score(url, deadline_seconds=0.2)
        given_up.set()


def test_a_dropped_connection_is_a_clean_failure():
    with (
        scripted(lambda handler: None) as (url, _),
        pytest.raises(JudgeUnavailable, match="cannot be reached"),
    ):
        score(url)


def test_loopback_ignores_proxies(monkeypatch):
    with scripted(answering(noul(1))) as (proxy, proxied), scripted(answering(noul(0))) as (url, _):
        monkeypatch.setenv("http_proxy", proxy)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        assert score(url).p == 0
    assert proxied == []


def test_plain_http_is_for_loopback_alone():
    with pytest.raises(JudgeUnavailable, match="https://"):
        JevJudge(Settings(jev_url="http://jev.invalid"))


@pytest.mark.parametrize("key", ["", "one\ntwo"])
def test_nothing_is_sent_without_a_usable_key(monkeypatch, key):
    monkeypatch.setenv("TYPESAFE_API_KEY", key)
    with scripted(answering(noul(1))) as (url, requests), pytest.raises(JudgeUnavailable, match="key"):
        score(url)
    assert requests == []


def test_the_keychain_serves_when_the_environment_has_no_key(monkeypatch, keychain):
    keychain(f'case "$*" in *realstop*jev*) echo {KEY};; *) exit 1;; esac')
    monkeypatch.delenv("TYPESAFE_API_KEY")
    with scripted(answering(noul(1))) as (url, requests):
        score(url)
    assert requests[0][1]["Authorization"] == f"Bearer {KEY}"


def test_a_keychain_that_hangs_is_given_up(monkeypatch, keychain):
    keychain("exec /bin/sleep 30")
    monkeypatch.delenv("TYPESAFE_API_KEY")
    with pytest.raises(JudgeUnavailable, match="may be locked"):
        find_key("https://jev.invalid", timeout=0.1)


def test_a_key_meant_for_another_server_is_not_used(monkeypatch):
    monkeypatch.setenv("TYPESAFE_BASE_URL", "https://other.invalid/")
    assert find_key("https://other.invalid").value == KEY
    with pytest.raises(JudgeUnavailable, match="names another server"):
        find_key("https://jev.invalid")


def test_every_field_is_redacted():
    text = "dev@example.com password=swordfish"
    stop = Stop(
        text, text, (text,), text, text, False, 1, True, (ToolCall(text, text, 0, text),), *[(text,)] * 3
    )
    body = request_body(stop, "mock").decode()
    assert "example.com" not in body
    assert "swordfish" not in body
    assert body.count("[email] password=[secret]") == 9


@pytest.mark.parametrize("shift", range(0, 60, 3))
def test_a_secret_that_bounding_cuts_in_two_does_not_leave(shift):
    secrets = "ghp_" + "q7" * 18 + " zzzzzzzz@zzzz.example"
    stop = Stop(
        "a " * (900 - shift // 2) + secrets + " b" * 900 + f" {secrets}" + " c" * (350 - shift // 2), ""
    )
    body = request_body(stop.bounded(), "mock").decode()
    assert "q7" not in body
    assert "zz" not in body


def test_show_prints_the_bytes_that_are_sent_and_sends_nothing(tmp_path):
    gated = {"id": "planned", "request": "Plan it", "reply": "Here is the plan.", "plan_mode": True}
    judged = EXAMPLE._replace(request="Fix the café's form. " * 200)
    row = judged.to_row() | {"id": "judged"}
    (rows := tmp_path / "rows.jsonl").write_text(f"{json.dumps(gated)}\n{json.dumps(row)}\n")
    with scripted(answering(noul(0))) as (url, requests):
        before = update_settings(jev_url=url)
        example = CliRunner().invoke(cli, ["judge", "jev", "--show"])
        shown = CliRunner().invoke(cli, ["judge", "jev", "--show", os.fspath(rows)])
        assert (requests, load_settings()) == ([], before)
        for stop in (EXAMPLE, judged):
            decide(stop, JevJudge(before, 20))
    assert [example.stdout_bytes, shown.stdout_bytes] == [body + b"\n" for _, _, body in requests]
    assert f"POST {url}/v1/systemone" in shown.stderr
    assert "planned: nothing would be sent" in shown.stderr
    assert KEY not in shown.output


@pytest.mark.parametrize(
    ("respond", "judge", "outcome"),
    [(answering(noul(0.99)), "jev", "blocked"), (answering("", 529), "rules", "allowed")],
    ids=["answer", "failure"],
)
def test_the_hook_asks_the_chosen_service_and_falls_back_to_the_rules(tmp_path, respond, judge, outcome):
    payload = at_work(ClaudeTranscript, tmp_path).stop(
        "The parser had the month wrong; I told dev@example.com."
    )
    with scripted(respond) as (url, requests):
        update_settings(judge="jev", jev_url=url)
        run_hook(payload)
    [(_, _, body)] = requests
    assert b"I told [email]" in body
    assert [(receipt.judge, receipt.outcome) for receipt in receipts()] == [(judge, outcome)]
