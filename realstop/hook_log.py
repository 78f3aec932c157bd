"""Why the hook could not do its job: one line for each time, and never the turn's text."""

import os
import time

from realstop import __version__
from realstop.home import ensure_home
from realstop.text import one_line

LOG = "hook.log"
MAX_LOG_BYTES = 128 * 1024  # the log before this one is kept as hook.log.1


def is_self_test() -> bool:
    """A self-test leaves nothing in the home."""
    return os.environ.get("REALSTOP_SELF_TEST") == "1"


def log(reason: str) -> None:
    """Never raises. Where the log cannot be written, the line goes to stderr."""
    when = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    line = f"{when} realstop/{__version__} {one_line(reason, 500)}\n".encode()
    if is_self_test() or not _append(line):
        try:
            os.write(2, line)
        except OSError:
            return


def log_error(doing: str, error: BaseException) -> None:
    """Only errors that are known not to quote their input are logged with their message."""
    import sqlite3

    from realstop.errors import RealStopError

    if isinstance(error, OSError | ImportError | RealStopError | sqlite3.Error):
        log(f"{doing}: {error}")
        return
    trace, place = error.__traceback__, ""
    while trace:
        place = f" at {os.path.basename(trace.tb_frame.f_code.co_filename)}:{trace.tb_lineno}"
        trace = trace.tb_next
    log(f"{doing}: {type(error).__name__}{place}")


def _append(line: bytes) -> bool:
    try:
        path = os.path.join(ensure_home(), LOG)
        with open(os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NONBLOCK, 0o600), "ab") as file:
            file.write(line)
            if file.tell() > MAX_LOG_BYTES:
                os.replace(path, f"{path}.1")
    except OSError:
        return False
    return True
