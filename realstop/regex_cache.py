"""Compiled patterns and the parsed settings, kept in the home between runs of the hook.

`re` compiles in Python, which takes a fifth of a cold hook's time, and has no public way to keep the
result. So this uses its private steps, and falls back to `re.compile` where they are not as expected.
"""

import marshal
import os
import re
import sys
from binascii import crc32
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from realstop import __version__
from realstop.home import home_path

CACHE = "patterns.cache"
_PARSED = ("", -1)  # no pattern has these flags

_internals: Any = re
_kept: dict[tuple[str, int], bytes] | None = None  # None outside the hook
_grown = False


def compile_constant(source: str, flags: int = 0) -> re.Pattern[str]:
    """`re.compile`, for a pattern that holds none of the turn's text."""
    global _grown
    if _kept is not None:
        with suppress(AttributeError, TypeError, ValueError, RuntimeError):
            key = source, int(flags)
            if key not in _kept:
                _kept[key], _grown = marshal.dumps(_program(*key)), True
            pattern: re.Pattern[str] = _internals._compiler._sre.compile(source, *marshal.loads(_kept[key]))
            return pattern
    return re.compile(source, flags)


def parse_once(text: str, parse: Callable[[str], dict[str, Any]]) -> dict[str, Any]:
    """`parse(text)`, which must depend on the text alone. Only the latest text is kept."""
    global _grown
    if _kept is None:
        return parse(text)
    known, values = marshal.loads(_kept[_PARSED]) if _PARSED in _kept else (None, {})
    if known != text:
        values = parse(text)
        with suppress(ValueError):  # marshal takes no dates
            _kept[_PARSED], _grown = marshal.dumps((text, values)), True
    return dict(values)


def _program(source: str, flags: int) -> tuple[Any, ...]:
    parsed = _internals._parser.parse(source, flags)
    code = [int(word) for word in _internals._compiler._code(parsed, flags)]
    state = parsed.state
    names = {number: name for name, number in state.groupdict.items()}
    return (
        flags | state.flags,
        code,
        state.groups - 1,
        state.groupdict,
        tuple(map(names.get, range(state.groups))),
    )


def _seal(body: bytes) -> bytes:
    """A cache that is damaged, or was made by another Python or RealStop, is ignored."""
    return f"{__version__} {sys.version!r} {crc32(body)}\n".encode()


def load() -> None:
    global _kept, _grown
    _kept, _grown = {}, False
    with suppress(OSError), open(home_path(CACHE), "rb") as file:
        seal, body = file.readline(), file.read()
        if seal == _seal(body):
            _kept = marshal.loads(body)


def save() -> None:
    """A cache that cannot be written costs only time."""
    if not _grown:
        return
    draft, body = home_path(f"{CACHE}.{os.getpid()}"), marshal.dumps(_kept)
    with suppress(OSError):
        try:
            with open(draft, "wb") as file:
                file.write(_seal(body) + body)
            os.replace(draft, home_path(CACHE))
        except OSError:
            os.unlink(draft)
