"""The form in which a turn is kept: bounded, redacted, and known by its digest."""

import json
import sys
from typing import Any

from realstop.evidence.phrases import plain
from realstop.redact import redact_excerpt
from realstop.stop import Stop
from realstop.text import CUT

try:  # Python's own, where it is built in: hashlib loads OpenSSL, which would cost every hook 4 ms
    sha256 = __import__("_sha2" if sys.version_info >= (3, 12) else "_sha256").sha256
except ImportError:
    from hashlib import sha256


def redact_stop(stop: Stop) -> Stop:
    """A bounded stop without its secrets."""

    def each(texts: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(map(redact_excerpt, texts))

    return stop._replace(
        request=redact_excerpt(stop.request),
        reply=redact_excerpt(stop.reply),
        earlier_requests=each(stop.earlier_requests),
        previous_reply=redact_excerpt(stop.previous_reply),
        standing_approval=redact_excerpt(stop.standing_approval or ""),
        calls=tuple(
            call._replace(
                tool=redact_excerpt(call.tool),
                input=redact_excerpt(call.input),
                output_excerpt=redact_excerpt(call.output_excerpt),
            )
            for call in stop.calls
        ),
        background_jobs=each(stop.background_jobs),
        open_todos=each(stop.open_todos),
        project_rules=each(stop.project_rules),
    ).bounded()  # a placeholder can be longer than what it hides


def redact_quote(quote: str, kept: Stop) -> str:
    """Leave only words that the redacted turn still holds: out of its context, a secret may not show."""
    notes = (*kept.earlier_requests, *kept.open_todos, *kept.project_rules, kept.standing_approval or "")
    remaining = plain("\n".join([kept.request, kept.reply, *notes, *(call.input for call in kept.calls)]))
    return " ".join(word if plain(word) in remaining else CUT.strip() for word in quote.split())


def canonical(value: Any) -> bytes:
    return json.dumps(value, sort_keys=True, separators=(",", ":"), allow_nan=False).encode()


def digest(value: Any) -> str:
    return f"sha256:{sha256(canonical(value)).hexdigest()}"
