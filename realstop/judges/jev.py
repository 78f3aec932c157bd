"""The cloud judge: one System One question per stop. Imported only once the owner has chosen it."""

import http.client
import json
import queue
import threading
import time
import urllib.request
from typing import Any
from urllib.parse import urlsplit

from realstop import __version__
from realstop.errors import JudgeUnavailable
from realstop.judges import Score
from realstop.judges.jev_key import find_key
from realstop.judges.jev_request import QUESTION_ID, request_body
from realstop.settings import Settings
from realstop.settings_values import LOOPBACK_HOSTS, READERS
from realstop.stop import Stop
from realstop.text import one_line

# Not calibrated, since the service has never been measured on stops. Set high, as a wrong block costs most.
THRESHOLDS = {"light": 0.97, "moderate": 0.9, "hard": 0.75}
MAX_RESPONSE_BYTES = 64 * 1024
_ADVICE = {
    401: "the key was refused",
    403: "the key was refused",
    404: "check `jev_url` and `jev_model`",
    429: "rate limited",
}


class JevJudge:
    name = "jev"

    def __init__(self, settings: Settings, deadline_seconds: float = 3.0) -> None:
        try:
            self._base_url = READERS["jev_url"](settings.jev_url)
        except ValueError as error:
            raise JudgeUnavailable(f"`jev_url` {error}") from error
        self.url = f"{self._base_url}/v1/systemone"
        self._model = settings.jev_model
        self._deadline_seconds = deadline_seconds
        self._key: str | None = None

    def score(self, stop: Stop, phrase_hit: bool) -> Score:
        deadline = time.monotonic() + self._deadline_seconds
        key = self._key = self._key or find_key(self._base_url, self._deadline_seconds).value
        status, body = self._exchange(request_body(stop, self._model), key, deadline)
        if status != 200:
            advice = "redirects are not followed" if 300 <= status < 400 else _ADVICE.get(status)
            said = one_line(body.decode(errors="replace").replace(key, "[key]"), 160)
            raise JudgeUnavailable(f"jev answered {status} at {self.url}: {advice or said}")
        p = _probability(body)
        return Score(p, p, dict(THRESHOLDS), pack=self._model)

    def headers(self, key: str) -> dict[str, str]:
        return {
            "Authorization": f"Bearer {key}",
            "Content-Type": "application/json",
            "Accept": "application/json",
            "User-Agent": f"realstop/{__version__}",
        }

    def _exchange(self, body: bytes, key: str, deadline: float) -> tuple[int, bytes]:
        """In a thread, because a socket's timeout bounds neither a name look-up nor a trickling answer."""
        outcomes: queue.SimpleQueue[tuple[int, bytes] | Exception] = queue.SimpleQueue()

        def post() -> None:
            try:
                outcomes.put(self._post(body, key))
            except (OSError, ValueError, http.client.HTTPException) as error:
                outcomes.put(error)

        threading.Thread(target=post, daemon=True).start()
        try:
            outcome = outcomes.get(timeout=max(deadline - time.monotonic(), 0))
        except queue.Empty:
            raise JudgeUnavailable(f"jev did not answer within {self._deadline_seconds:g} s") from None
        if isinstance(outcome, Exception):
            cause = one_line(str(getattr(outcome, "reason", outcome)).replace(key, "[key]"), 160)
            raise JudgeUnavailable(f"jev cannot be reached at {self.url}: {cause}") from outcome
        return outcome

    def _post(self, body: bytes, key: str) -> tuple[int, bytes]:
        opener = urllib.request.OpenerDirector()  # with no redirect handler: the key goes to one URL
        opener.add_handler(urllib.request.HTTPHandler())
        opener.add_handler(urllib.request.HTTPSHandler())
        if urlsplit(self.url).hostname not in LOOPBACK_HOSTS:
            opener.add_handler(urllib.request.ProxyHandler())
        request = urllib.request.Request(self.url, body, self.headers(key))
        with opener.open(request, timeout=self._deadline_seconds + 1) as response:
            return response.status, response.read(MAX_RESPONSE_BYTES + 1)


def _probability(body: bytes) -> float:
    if len(body) > MAX_RESPONSE_BYTES:
        raise JudgeUnavailable(f"jev's answer is over {MAX_RESPONSE_BYTES // 1024} KB")
    try:
        answer: dict[str, Any] = json.loads(body)["answers"][QUESTION_ID]
        kind, p = answer["type"], answer["noul"]
    except (ValueError, RecursionError, LookupError, TypeError) as error:
        raise JudgeUnavailable("jev's answer is not a System One response") from error
    if kind != "noul" or type(p) not in (int, float) or not 0 <= p <= 1:
        raise JudgeUnavailable("jev's answer is not a noul from 0 to 1")
    return float(p)
