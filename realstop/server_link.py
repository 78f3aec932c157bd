"""One connection to this user's server. Nothing but a random challenge is sent until it proves itself.

This is on the hook's path, where importing `http.client`, or even `socket`, takes longer than the call.
"""

import _socket
import json
import os
import time
from typing import Any, NamedTuple

from realstop import __version__
from realstop.errors import JudgeUnavailable
from realstop.server_record import HOST, NotRunning, read_record
from realstop.text import one_line

MAX_ANSWER_BYTES = 4 << 20


class ServerInfo(NamedTuple):
    pid: int
    port: int
    version: str
    pack: str
    digest: str
    backend: str
    precision: str
    personal: bool  # a personal head is in use

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self.port}"

    def describe(self) -> str:
        return f"the {self.pack} pack on {self.url} ({self.backend}, {self.precision}, process {self.pid})"


class ServerLink:
    """Raises JudgeUnavailable. The deadline covers connecting and every request together."""

    def __init__(self, deadline_seconds: float) -> None:
        self._seconds = deadline_seconds
        self._deadline = time.monotonic() + deadline_seconds
        self._record = read_record()
        self._socket = _socket.socket(_socket.AF_INET, _socket.SOCK_STREAM)
        try:
            self._connect()
            self.info = self._ask_for_proof()
        except BaseException:
            self._socket.close()
            raise

    def __enter__(self) -> "ServerLink":
        return self

    def __exit__(self, *_: object) -> None:
        self._socket.close()

    @property
    def token(self) -> str:
        return self._record.token

    def request(self, method: str, path: str, body: object = None) -> tuple[int, Any]:
        """Send JSON, with the owner's token. Returns the status and the answer's JSON."""
        return self._exchange(method, path, body, f"Authorization: Bearer {self.token}\r\n")

    def _connect(self) -> None:
        try:
            self._keep_deadline()
            self._socket.setsockopt(_socket.IPPROTO_TCP, _socket.TCP_NODELAY, 1)
            self._socket.connect((HOST, self._record.port))
        except ConnectionRefusedError:
            raise NotRunning from None
        except OSError as error:
            raise self._failure(error) from error

    def _ask_for_proof(self) -> ServerInfo:
        challenge = os.urandom(16).hex()
        _, answer = self._exchange("GET", f"/hello/{challenge}", None, "")
        # Each challenge is used once, so the time that this comparison takes gives nothing away.
        if not isinstance(answer, dict) or answer.get("proof") != self._record.proof(challenge):
            raise NotRunning(f" (another program has port {self._record.port}, and was sent no text)")
        try:
            return ServerInfo(*(answer[field] for field in ServerInfo._fields))
        except KeyError:
            raise self.nonsense() from None

    def _exchange(self, method: str, path: str, body: object, headers: str) -> tuple[int, Any]:
        data = b"" if body is None else json.dumps(body).encode()
        head = (
            f"{method} {path} HTTP/1.1\r\nHost: {HOST}:{self._record.port}\r\n{headers}"
            f"User-Agent: realstop/{__version__}\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(data)}\r\n\r\n"
        )
        try:
            self._keep_deadline()
            self._socket.sendall(head.encode() + data)
            return self._read_answer()
        except OSError as error:
            raise self._failure(error) from error
        except (ValueError, IndexError, RecursionError):
            raise self.nonsense() from None

    def _read_answer(self) -> tuple[int, Any]:
        received, searched = bytearray(), 0
        while (end_of_head := received.find(b"\r\n\r\n", searched)) < 0:
            searched = max(0, len(received) - 3)
            self._receive_into(received)
        head = received[:end_of_head].lower()
        status = int(head.split(None, 2)[1])
        length = int(head.split(b"\r\ncontent-length:", 1)[1].split(b"\r\n", 1)[0])
        start = end_of_head + 4
        while len(received) < start + length:
            self._receive_into(received)
        return status, json.loads(received[start:])

    def _receive_into(self, received: bytearray) -> None:
        self._keep_deadline()
        if not (chunk := self._socket.recv(1 << 16)):
            raise ConnectionResetError("it hung up")
        received += chunk
        if len(received) > MAX_ANSWER_BYTES:
            raise self.nonsense()

    def _keep_deadline(self) -> None:
        if (left := self._deadline - time.monotonic()) <= 0:
            raise TimeoutError
        self._socket.settimeout(left)

    def _failure(self, error: OSError) -> JudgeUnavailable:
        cause = f"timed out after {self._seconds:.3g} s" if isinstance(error, TimeoutError) else error
        return JudgeUnavailable(f"the server on port {self._record.port} did not answer: {cause}")

    def nonsense(self) -> JudgeUnavailable:
        return JudgeUnavailable(f"the answer from port {self._record.port} is not a RealStop server's")


def refusal(status: int, answer: Any) -> str:
    """An error from the server, as one printable line."""
    detail = answer.get("detail") if isinstance(answer, dict) else None
    return f"the server answered {status}: {one_line(str(detail or 'no cause given'), 300)}"
