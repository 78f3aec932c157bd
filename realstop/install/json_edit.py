"""Editing valid JSON as text, so that every byte outside the edit stays as its owner wrote it."""

import json
import re
from typing import NamedTuple

JsonPath = tuple[str | int, ...]

_DECODER = json.JSONDecoder()
_SPACE = " \t\r\n"
_BETWEEN_TOKENS = re.compile(r"[ \t\r\n,:]*")
_FIRST_INDENT = re.compile(r"\n([ \t]+)\S")


class _Item(NamedTuple):
    """An object's member or an array's element."""

    key: str | int
    start: int
    value_start: int
    end: int


class _Container(NamedTuple):
    opens: int
    items: list[_Item]
    closes: int

    def position(self, key: str | int) -> int:
        """Of two members with one key, the last is the one that readers take."""
        return max(at for at, item in enumerate(self.items) if item.key == key)


def append(text: str, path: JsonPath, value: object, key: str | None = None) -> str:
    """Add to the end of the array at `path`, or with `key` to the object, laid out like its neighbours."""
    container = _container(text, path)
    newline = "\r\n" if "\r\n" in text else "\n"
    step = found[1] if (found := _FIRST_INDENT.search(text)) else "  "
    label = "" if key is None else f"{json.dumps(key)}: "
    if container.items:
        last = container.items[-1]
        before = text[: last.start]
        gap = before[len(before.rstrip(_SPACE)) :]
        if "\n" in gap:
            item = _laid_out(label, value, newline + gap.rpartition("\n")[2], step)
        else:
            item = gap + label + json.dumps(value, ensure_ascii=False)
        return f"{text[: last.end]},{item}{text[last.end :]}"
    line = text[: container.opens].rpartition("\n")[2]
    margin = newline + line[: len(line) - len(line.lstrip(" \t"))]
    item = _laid_out(label, value, margin + step, step)
    return text[: container.opens + 1] + item + margin + text[container.closes :]


def remove(text: str, path: JsonPath) -> str:
    container = _container(text, path[:-1])
    items, at = container.items, container.position(path[-1])
    if len(items) == 1:
        return text[: container.opens + 1] + text[container.closes :]
    if at == 0:
        return text[: items[0].start] + text[items[1].start :]
    return text[: items[at - 1].end] + text[items[at].end :]


def replace(text: str, path: JsonPath, value: str) -> str:
    container = _container(text, path[:-1])
    item = container.items[container.position(path[-1])]
    return text[: item.value_start] + json.dumps(value, ensure_ascii=False) + text[item.end :]


def _laid_out(label: str, value: object, margin: str, step: str) -> str:
    return margin + label + json.dumps(value, ensure_ascii=False, indent=step).replace("\n", margin)


def _container(text: str, path: JsonPath) -> _Container:
    container = _read_container(text, _next_token(text, 0))
    for key in path:
        container = _read_container(text, container.items[container.position(key)].value_start)
    return container


def _read_container(text: str, opens: int) -> _Container:
    items: list[_Item] = []
    start = _next_token(text, opens + 1)
    while text[start] not in "]}":
        key, value_start = len(items), start
        if text[opens] == "{":
            key, key_end = _DECODER.raw_decode(text, start)
            value_start = _next_token(text, key_end)
        end = _DECODER.raw_decode(text, value_start)[1]
        items.append(_Item(key, start, value_start, end))
        start = _next_token(text, end)
    return _Container(opens, items, start)


def _next_token(text: str, start: int) -> int:
    between = _BETWEEN_TOKENS.match(text, start)
    assert between  # the pattern matches the empty string
    return between.end()
