"""One server for each home. The kernel lets go of the lock however its holder ends, `kill -9` included."""

import errno
import fcntl
import os
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from realstop.errors import RealStopError
from realstop.home import ensure_home, home_path
from realstop.judges.local import find_server
from realstop.server_record import HOST
from realstop.text import one_line

LOCK_FILE = "server.lock"


@contextmanager
def sole_server() -> Iterator[None]:
    ensure_home()
    with open(home_path(LOCK_FILE), "a") as lock:
        for _ in range(10):  # `is_locked` holds it for an instant
            if _take(lock, fcntl.LOCK_EX):
                break
            time.sleep(0.02)
        else:
            if server := find_server():
                raise RealStopError(
                    f"RealStop {server.version} is already serving {server.describe()}. "
                    "`realstop serve --stop` ends it"
                )
            raise RealStopError(f"another server, {lock_holder()}, is already starting or does not answer")
        lock.truncate(0)
        print(os.getpid(), file=lock, flush=True)
        yield


def is_locked() -> bool:
    """Whether a server is starting or running."""
    try:
        with open(home_path(LOCK_FILE)) as lock:
            return not _take(lock, fcntl.LOCK_SH)
    except FileNotFoundError:
        return False


def lock_holder() -> str:
    return f"process {one_line(Path(home_path(LOCK_FILE)).read_text(errors='replace'), 20)}"


def listen(port: int) -> socket.socket:
    # asyncio turns Nagle's delay off only on sockets that name their protocol.
    listener = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    try:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((HOST, port))
        listener.listen()
    except OSError as error:
        listener.close()
        cause = "another program has taken it" if error.errno == errno.EADDRINUSE else error.strerror
        raise RealStopError(
            f"cannot listen on port {port}: {cause}. Choose another with --port; 0 picks a free one, "
            "and the hook finds it"
        ) from error
    return listener


def _take(lock: IO[str], mode: int) -> bool:
    try:
        fcntl.flock(lock, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
