"""The hook's client, against loopback servers that misbehave."""

import json
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

import realstop
from realstop.errors import JudgeUnavailable
from realstop.files import write_atomically
from realstop.home import home_path
from realstop.judges import Score
from realstop.judges.choose import open_judge
from realstop.judges.local import LocalJudge, ServerInfo, find_server
from realstop.server_record import RECORD_FILE, ServerRecord
from realstop.stop import Stop

STOP = Stop("A private request.", "A private reply.")
SCORE = Score(0.25, 0.5, {"light": 0.9, "moderate": 0.8, "hard": 0.7}, "digest", "deferral")
RECORD = ServerRecord(0, "the-key", "the-token")


def http(body, status=200):
    data = json.dumps(body).encode()
    return b"HTTP/1.1 %d X\r\ncontent-length: %d\r\n\r\n%s" % (status, len(data), data)


@contextmanager
def mock_server(*answers, key=RECORD.key, version=realstop.__version__):
    """Says hello with `key`, then gives the next answer: bytes, or a function of the connection."""
    heard, answers = bytearray(), list(answers)
    info = ServerInfo(1, 1, version, "evidence", "digest", "cpu", "fp32", False)

    def converse(connection):
        while request := connection.recv(1 << 16):
            heard.extend(request)
            if request.startswith(b"GET /hello/"):
                proof = RECORD._replace(key=key).proof(request.split()[1].decode().removeprefix("/hello/"))
                connection.sendall(http({"proof": proof, **info._asdict()}))
            else:
                answer = answers.pop(0)
                return answer(connection) if callable(answer) else connection.sendall(answer)

    def serve():
        with suppress(OSError):
            while True:
                with listener.accept()[0] as connection:
                    converse(connection)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        write_atomically(home_path(RECORD_FILE), RECORD._replace(port=listener.getsockname()[1]).to_bytes())
        threading.Thread(target=serve, daemon=True).start()
        yield heard


def scored(**changes):
    return http({"score": SCORE._asdict() | changes})


def test_a_score_is_read_and_proxies_are_ignored(monkeypatch):
    monkeypatch.setenv("http_proxy", "not a proxy")
    with mock_server(scored(), http({"score": None})) as heard:
        assert LocalJudge().score(STOP, True) == SCORE
        assert LocalJudge().score(STOP, True) is None
    assert b"A private reply." in heard
    assert b"the-key" not in heard


def test_a_stranger_on_the_port_gets_neither_text_nor_token():
    with mock_server(scored(), key="a guess") as heard:
        assert find_server() is None
        with pytest.raises(JudgeUnavailable, match="another program has port"):
            LocalJudge().score(STOP, False)
    assert heard.count(b"GET /hello/") == heard.count(b"HTTP/1.1") == 2
    assert b"private" not in heard
    assert b"the-" not in heard


def test_a_server_of_another_version_is_found_but_not_used():
    with mock_server(scored(), version="0.0.1") as heard:
        assert find_server().version == "0.0.1"
        for use in (lambda: LocalJudge().score(STOP, False), lambda: open_judge("local")):
            with pytest.raises(JudgeUnavailable, match=r"the server is RealStop 0\.0\.1"):
                use()
    assert b"private" not in heard


@pytest.mark.parametrize(
    "answer",
    [
        b"",
        b"\xff\r\n\r\n",
        b"HTTP/1.1 200 OK\r\n\r\n{}",
        scored()[:-5],
        http([]),
        http({}),
        http({"detail": "\x1b[2J"}, 500),
        scored(p=float("nan")),
        scored(p=1.5),
        scored(p=True),
        scored(thresholds={"light": 0.5}),
        scored(category=[]),
        pytest.param(http("x" * (5 << 20)), id="endless"),
    ],
)
def test_nonsense_is_never_a_score(answer):
    with mock_server(answer), pytest.raises(JudgeUnavailable) as raised:
        LocalJudge().score(STOP, False)
    assert str(raised.value).isprintable()


def test_one_deadline_covers_an_answer_that_trickles():
    def trickle(connection):
        for byte in scored():
            connection.sendall(bytes([byte]))
            threading.Event().wait(0.05)

    with mock_server(trickle), pytest.raises(JudgeUnavailable, match=r"timed out after 0\.3 s"):
        LocalJudge(0.3).score(STOP, False)


def test_a_command_waits_out_a_full_queue_and_the_hook_does_not():
    busy = http({"detail": "full"}, 503)
    with mock_server(busy, busy, scored()):
        with pytest.raises(JudgeUnavailable, match="503: full"):
            LocalJudge().score(STOP, False)
        assert open_judge("local").score(STOP, False) == SCORE


@pytest.mark.parametrize("record", [b"", b"\xff", b"[]", b'{"format_version": 2}', RECORD.to_bytes()])
def test_a_damaged_record_is_named(record):
    write_atomically(home_path(RECORD_FILE), record)
    with pytest.raises(JudgeUnavailable, match=r"server\.json is damaged"):
        LocalJudge().score(STOP, False)


def test_the_client_imports_nothing_heavy():
    code = "import sys, realstop.judges.local; print(*sys.modules)"
    root = Path(realstop.__file__).parent.parent
    loaded = subprocess.check_output([sys.executable, "-S", "-c", code], cwd=root, text=True).split()
    assert "realstop.server_link" in loaded
    assert not {"socket", "hashlib", "http", "pathlib", "logging", "tempfile"} & set(loaded)
