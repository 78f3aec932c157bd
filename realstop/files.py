"""Writing a file so that a crash leaves it either as it was or complete."""

import os
import stat
import tempfile
from contextlib import suppress


def write_atomically(path: str | os.PathLike[str], data: bytes, new_file_mode: int = 0o600) -> None:
    """Replace the file that `path` is or links to, keeping its mode."""
    target = os.path.realpath(path)
    folder, name = os.path.split(target)
    os.makedirs(folder, exist_ok=True)
    mode = stat.S_IMODE(os.stat(target).st_mode) if os.path.exists(target) else new_file_mode
    descriptor, draft = tempfile.mkstemp(dir=folder, prefix=f".{name}.", suffix=".tmp")
    try:
        with open(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fchmod(descriptor, mode)
            os.fsync(descriptor)
        os.replace(draft, target)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft)
