"""A safetensors file as numpy arrays.

The library checks the file, but can hand numpy a bf16 tensor only through `ml_dtypes`, whose import takes
longer than compiling the model. So the tensors are read from the offsets in the header.
"""

import json
import math
import os
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from realstop.errors import RealStopError
from realstop_server.formats import Floats

STORAGE = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "BF16": "<u2"}


class TensorFile:
    def __init__(self, path: Path) -> None:
        try:
            with safe_open(path, framework="numpy") as checked, path.open("rb") as file:
                header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
                self._data_start = file.tell()
                self.shapes = {name: tuple(header[name]["shape"]) for name in checked.offset_keys()}
        except (SafetensorError, OSError) as error:
            raise RealStopError(f"{path} is not a readable safetensors file: {error}") from error
        self._path, self._header = path, header

    def stored(self, name: str) -> NDArray[Any]:
        """A tensor at its size in the file, to be passed through `widen`."""
        kind, offset, shape = *self._place(name), self.shapes[name]
        return np.fromfile(self._path, kind, math.prod(shape), offset=offset).reshape(shape)

    def table(self, name: str) -> "Table":
        return Table(self._path, *self._place(name), self.shapes[name][1])

    def _place(self, name: str) -> tuple[str, int]:
        entry = self._header[name]
        if entry["dtype"] not in STORAGE:
            raise RealStopError(
                f"{self._path}: {name!r} is {entry['dtype']}, not one of {', '.join(STORAGE)}"
            )
        return STORAGE[entry["dtype"]], self._data_start + entry["data_offsets"][0]


class Table:
    """A matrix that stays on disk, for embeddings: they are half of a model, and a turn needs few of them."""

    def __init__(self, path: Path, kind: str, offset: int, width: int) -> None:
        self._path, self._kind, self._offset = path, kind, offset
        self._row_bytes = width * np.dtype(kind).itemsize
        self._file = os.open(path, os.O_RDONLY)  # held, so that a new pack may take the file's name
        weakref.finalize(self, os.close, self._file)
        self._checked = self._stamp()

    def rows(self, ids: Sequence[int]) -> Floats:
        size = self._row_bytes
        found = b"".join(os.pread(self._file, size, self._offset + at * size) for at in ids)
        if self._stamp() != self._checked:
            raise RealStopError(f"{self._path} has changed since it was checked: restart the server")
        return widen(np.frombuffer(found, self._kind).reshape(len(ids), -1))

    def _stamp(self) -> tuple[int, int]:
        status = os.fstat(self._file)
        return status.st_size, status.st_mtime_ns


def widen(stored: NDArray[Any]) -> Floats:
    if stored.dtype == STORAGE["BF16"]:  # the upper half of a float32
        widened: Floats = np.left_shift(stored, 16, dtype=np.uint32).view(np.float32)
        return widened
    return stored.astype(np.float32, copy=False)


def read_tensors(path: Path) -> dict[str, Floats]:
    file = TensorFile(path)
    return {name: widen(file.stored(name)) for name in file.shapes}
