"""Cutting text, and making it safe to show."""

CUT = " […] "

_CONTROLS = [*range(0x20), *range(0x7F, 0xA0), *range(0x202A, 0x202F), *range(0x2066, 0x206A)]
_VISIBLE = {code: "\ufffd" for code in _CONTROLS if chr(code) not in "\n\t"} | {ord("\r"): ""}


def cut(text: str, head: int, tail: int) -> str:
    """Keep the first `head` and last `tail` characters. Cutting twice changes nothing."""
    if len(text) <= head + tail + len(CUT):
        return text
    return text[:head] + CUT + text[len(text) - tail :]


def well_formed(text: str) -> str:
    """Replace lone surrogates, which JSON allows and UTF-8 does not."""
    return text.encode("utf-8", "replace").decode()


def printable(text: str) -> str:
    """Replace what a terminal would act on: escapes, other controls and bidi overrides."""
    return well_formed(text).translate(_VISIBLE)


def one_line(text: str, limit: int) -> str:
    """A printable single line of at most `limit` characters."""
    line = " ".join(printable(text[: limit * 20]).split())
    return line if len(line) <= limit else line[: limit - 1].rstrip() + "…"
