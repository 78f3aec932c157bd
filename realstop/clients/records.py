"""Reading JSON whose shape nobody promises: a field of the wrong type reads as an absent one."""

import json
from typing import Any

Record = dict[str, Any]

MAX_RECORD_BYTES = 32 << 20


def parse_record(source: bytes | str) -> Record:
    """The JSON object in `source`, or an empty one if it is torn, too long or something else."""
    if len(source) > MAX_RECORD_BYTES:
        return {}
    try:
        text = source if isinstance(source, str) else source.decode("utf-8-sig", "replace")
        return as_record(json.loads(text))
    except (ValueError, RecursionError):
        return {}


def as_record(value: object) -> Record:
    return value if isinstance(value, dict) else {}


def as_records(value: object) -> list[Record]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def as_text(value: object) -> str:
    return value if isinstance(value, str) else ""


def text_parts(content: object) -> list[str]:
    """The texts of a message's content, which is a string or a list of blocks."""
    parts = [content] if isinstance(content, str) else [as_text(b.get("text")) for b in as_records(content)]
    return [stripped for part in parts if (stripped := part.strip())]


def bare_input(arguments: Record) -> str:
    """What a call acts on, as the training rows give it: the command, path or pattern."""
    for key in (
        "command",
        "cmd",
        "file_path",
        "notebook_path",
        "pattern",
        "url",
        "query",
        "description",
        "skill",
    ):
        value = arguments.get(key)
        if isinstance(value, list):
            return shell_command(value)
        if isinstance(value, str):
            return value
    return json.dumps(arguments, ensure_ascii=False)


def shell_command(argv: list[object]) -> str:
    """The script of `bash -lc SCRIPT`, or any other argument list as one line."""
    words = [as_text(word) for word in argv]
    return words[-1] if len(words) > 2 and words[-2] in ("-lc", "-c", "-Command") else " ".join(words)
