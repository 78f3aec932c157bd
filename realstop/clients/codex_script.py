"""The tool calls in a Codex `exec` script, read from its JavaScript without running it."""

import re

from realstop.clients.records import as_text, parse_record

# The closing quote is optional, or each escaped quote of an unclosed string would start another scan.
STRING = r""""(?:[^"\\]|\\.)*+"?|'(?:[^'\\]|\\.)*+'?|`(?:[^`\\]|\\.)*+`?"""
# Strings are matched so that they are stepped over: a command may well mention `tools.x(`.
TOKEN = re.compile(rf"\btools\.(\w+)\(|{STRING}", re.DOTALL)
MAX_SCRIPT = 200_000
ARGUMENT = r"""\b%s["']?\s*:\s*(""" + STRING + r"|\d+)"


def invocations(script: str) -> list[tuple[str, str]]:
    """Each tool's name, with the source from its opening bracket up to the next tool."""
    script = script[:MAX_SCRIPT]
    found = [match for match in TOKEN.finditer(script) if match[1]]
    ends = [match.start() for match in found[1:]] + [len(script)]
    return [(match[1], script[match.end() : end]) for match, end in zip(found, ends, strict=False)]


def arguments(source: str, name: str) -> list[str]:
    """Every literal value that `source`, JavaScript or JSON, gives to the key `name`."""
    return [_value(literal) for literal in re.findall(ARGUMENT % name, source[:MAX_SCRIPT], re.DOTALL)]


def first_string(source: str) -> str:
    """The string literal that `source` starts with, if it starts with one."""
    match = TOKEN.match(source.lstrip())
    return _value(match[0]) if match and not match[1] else ""


def _value(literal: str) -> str:
    if literal.isdecimal():
        return literal
    if text := as_text(parse_record(f'{{"value":{literal}}}').get("value")):
        return text
    return re.sub(r"\\(.)", lambda escape: {"n": "\n", "t": "\t"}.get(escape[1], escape[1]), literal[1:-1])
