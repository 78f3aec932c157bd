"""Reading a pack's JSON files, so that a fault names its file and field."""

from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from realstop.errors import RealStopError
from realstop.text import one_line

Shape = TypeVar("Shape", bound=BaseModel)


def read_json(path: Path, shape: type[Shape]) -> Shape:
    try:
        return shape.model_validate_json(path.read_text("utf-8-sig"))
    except OSError as error:
        raise RealStopError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise RealStopError(f"{path} is not UTF-8 text") from error
    except ValidationError as error:
        fault = error.errors()[0]
        field = ".".join(map(str, fault["loc"]))
        cause = f"{field}: {fault['msg']}" if field else fault["msg"]
        raise RealStopError(f"{path}: {one_line(cause, 300)}") from error
