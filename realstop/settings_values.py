"""What each setting may hold. A reader takes a TOML value, or raises ValueError saying what it must be."""

import datetime
import re
from collections.abc import Callable
from typing import Any

from realstop.judges import STRENGTHS
from realstop.settings import FOR_EVER, FORMAT_VERSION, JUDGES, MAX_RETENTION_DAYS, MODES

LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "::1")
CHOICES = {"judge": JUDGES, "strength": STRENGTHS, "mode": MODES}

Reader = Callable[[Any], Any]


def _choice(choices: tuple[str, ...]) -> Reader:
    def read(value: Any) -> Any:
        if value not in choices:
            raise ValueError(f"must be {', '.join(choices[:-1])} or {choices[-1]}")
        return value

    return read


def _whole_number(lowest: int, highest: int) -> Reader:
    def read(value: Any) -> Any:
        if type(value) is not int or not lowest <= value <= highest:
            raise ValueError(f"must be a whole number from {lowest} to {highest}, without quotes")
        return value

    return read


def _switch(value: Any) -> bool:
    if not isinstance(value, bool):
        raise ValueError("must be true or false, without quotes")
    return value


def _name(value: Any) -> str:
    if not isinstance(value, str) or not value.strip() or not value.isprintable():
        raise ValueError("must be a name in quotes")
    return value


def _format_version(value: Any) -> int:
    if type(value) is int and value > FORMAT_VERSION:
        raise ValueError("is that of a newer RealStop, so upgrade to read this file")
    if type(value) is not int or value != FORMAT_VERSION:
        raise ValueError(f"must be {FORMAT_VERSION}")
    return value


def _pause(value: Any) -> float:
    if isinstance(value, bool):
        return FOR_EVER if value else 0.0
    if type(value) is datetime.date:
        value = datetime.datetime.combine(value, datetime.time())
    if not isinstance(value, datetime.datetime) or not 1970 < value.year < 9000:
        raise ValueError(
            "must be true, false or the time when it ends (2030-01-31T18:00:00Z), without quotes"
        )
    return value.timestamp()


def _service_url(value: Any) -> str:
    # No user, query or fragment: those are where a key would be pasted.
    parts = isinstance(value, str) and re.fullmatch(
        r"(https?)://(\[[0-9a-f:]+\]|[\w.-]+)(?::(\d{1,5}))?(?:/[\w.~%/-]*)?", value, re.ASCII | re.IGNORECASE
    )
    if not parts or int(parts[3] or 0) > 65535:
        raise ValueError("must be a URL of the form https://HOST[:PORT][/PATH]")
    if parts[1].lower() == "http" and parts[2].strip("[]").lower() not in LOOPBACK_HOSTS:
        raise ValueError("must start with https://, unless its host is 127.0.0.1, localhost or [::1]")
    return parts[0].rstrip("/")


READERS: dict[str, Reader] = {
    "format_version": _format_version,
    **{key: _choice(choices) for key, choices in CHOICES.items()},
    "pack": _name,
    "general_model": _name,
    "port": _whole_number(0, 65535),
    "pause": _pause,
    "block_optional_offers": _switch,
    "store_text": _switch,
    "text_retention_days": _whole_number(1, MAX_RETENTION_DAYS),
    "jev_url": _service_url,
    "jev_model": _name,
}
