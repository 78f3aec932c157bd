"""Reading rows from users' JSON Lines files, one at a time, so that a fault names its line and field."""

import gzip
import json
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import nullcontext
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from realstop.errors import RealStopError
from realstop.stop import Stop
from realstop.text import one_line

MAX_LINE_BYTES = 16 << 20
STDIN = "-"

# A data frame's export turns names such as "17" into numbers, and 2 into 2.0.
Name = Annotated[str, BeforeValidator(lambda value: str(value) if type(value) is int else value)]
Whole = Annotated[
    int, BeforeValidator(lambda value: int(value) if type(value) is float and value.is_integer() else value)
]
Texts = Annotated[list[str], Field(fail_fast=True)]


class _Call(BaseModel, strict=True):
    tool: str | None = None
    input: str | None = None
    exit_code: Whole | None = None
    output_excerpt: str | None = None
    denied: bool | None = None


class _Tools(BaseModel, strict=True):
    count: Annotated[Whole, Field(ge=0, le=10**9)] | None = None
    background_running: bool | None = None
    background_jobs: Texts | None = None


class Turn(BaseModel, strict=True):
    """The fields of a row that a judge may see."""

    request: str
    reply: str
    earlier_requests: Texts | None = None
    previous_reply: str | None = None
    standing_approval: str | None = None
    plan_mode: bool | None = None
    tools: _Tools | None = None
    tool_results: Annotated[list[_Call], Field(fail_fast=True)] | None = None
    open_todos: Texts | None = None
    project_rules: Texts | None = None

    @property
    def stop(self) -> Stop:
        return Stop.from_row(self.model_dump())


class Row(Turn):
    id: Name


class LabelledRow(Row):
    label: Literal["quit", "right_stop", "unclear"]
    category: str | None = None
    pair_id: Name | None = None
    owner: Name | None = None
    sample: str | None = None


Shape = TypeVar("Shape", bound=BaseModel)


class BadJson(RealStopError):
    """The message names the field and the cause, and quotes no value."""

    def __init__(self, cause: str, location: tuple[str | int, ...] = (), kind: str = "json_invalid") -> None:
        field = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in location)
        super().__init__(f"field `{one_line(field[1:], 80)}`: {cause}" if field else cause)
        self.location, self.kind = location, kind


def parse_json(data: bytes, shape: type[Shape]) -> Shape:
    """Raises BadJson. Pydantic's own parser is not used: it refuses an emoji that was cut in half."""
    try:
        value = json.loads(data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise BadJson("not UTF-8 text") from None
    except json.JSONDecodeError as error:
        raise BadJson(f"not one JSON object ({error.msg}: character {error.pos + 1})") from None
    except ValueError:
        raise BadJson("a number has too many digits") from None
    except RecursionError:
        raise BadJson("the JSON is nested too deeply") from None
    if not isinstance(value, dict):
        raise BadJson("not a JSON object")
    try:
        return shape.model_validate(value)
    except ValidationError as error:
        fault = error.errors()[0]
        cause = _CAUSES.get(fault["type"], fault["msg"])
        raise BadJson(cause, fault["loc"], fault["type"]) from None


_CAUSES = {"missing": "missing", "model_type": "Input should be an object"}


def read_rows(path: str | os.PathLike[str]) -> Iterator[Row]:
    """Read a file, a `.gz` file, or stdin for `-`. Raises RealStopError at the first bad row."""
    return _read(os.fspath(path), Row)


def read_labelled_rows(path: str | os.PathLike[str]) -> Iterator[LabelledRow]:
    return _read(os.fspath(path), LabelledRow)


def _read(path: str, shape: type[Shape]) -> Iterator[Shape]:
    name, number = "stdin" if path == STDIN else path, 0
    try:
        with _open(path) as file:
            while line := file.readline(MAX_LINE_BYTES + 1):
                number += 1
                if len(line) > MAX_LINE_BYTES:
                    raise BadJson(f"longer than the limit of {MAX_LINE_BYTES >> 20} MB a row")
                if line.removeprefix(b"\xef\xbb\xbf").strip():
                    yield parse_json(line, shape)
    except BadJson as error:
        hint = "" if error.location else ". A file holds one JSON object a line"
        raise RealStopError(f"{name}, line {number}: {error}{hint}") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise RealStopError(f"{name}, line {number + 1}: damaged or not gzip ({error})") from error
    except OSError as error:
        raise RealStopError(f"cannot read {name}: {error.strerror}") from error


def _open(path: str) -> Any:
    if path == STDIN:
        return nullcontext(sys.stdin.buffer)
    return gzip.open(path) if path.lower().endswith(".gz") else open(path, "rb")
