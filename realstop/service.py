"""Keeping the server running, as a launchd agent or a systemd user unit, and stopping it."""

import sys
import time
from contextlib import suppress
from pathlib import Path

from realstop.errors import JudgeUnavailable, RealStopError
from realstop.files import write_atomically
from realstop.home import ensure_home, home_path
from realstop.judges.local import find_server
from realstop.server_link import ServerInfo, ServerLink
from realstop.server_lock import is_locked, listen, lock_holder
from realstop.server_record import RECORD_FILE
from realstop.service_managers import LOG_FILE, Manager, service_manager
from realstop.settings import load_settings
from realstop.text import one_line

LAUNCH_SECONDS = 10.0  # for the manager to start the process
LOAD_SECONDS = 120.0
EXIT_SECONDS = 15.0
POLL_SECONDS = 0.05


def service_path() -> Path:
    return service_manager().path


def log_path() -> Path:
    """What a kept server has printed since it was last kept or restarted."""
    return Path(home_path(LOG_FILE))


def is_kept() -> bool:
    return service_path().is_file()


def keep(port: int | None = None, backend: str | None = None, pack: str | None = None) -> ServerInfo | None:
    """Run the server now and at each login, in place of any that is running.

    What is not given follows the settings at each start. Returns None if the job is installed but has yet
    to answer. If the server fails to start, the job is left as it was before.
    """
    from realstop_server.backends import default_backend, open_backend
    from realstop_server.installed import verify_pack

    settings, manager, running = load_settings().checked(), service_manager(), find_server()
    # Whatever can be known to fail does so while a running server is still untouched.
    verify_pack(pack or settings.pack)
    open_backend(backend or default_backend())
    wanted_port = settings.port if port is None else port
    if not (running.port == wanted_port if running else is_locked()):
        listen(wanted_port).close()
    manager.check()

    given = {"--port": port, "--backend": backend, "--pack": pack}
    options = [word for name, value in given.items() if value is not None for word in (name, str(value))]
    earlier_job = manager.path.read_bytes() if is_kept() else None
    _write_job(manager, options)
    try:
        return _restart(manager)
    except RealStopError:
        if earlier_job is None:
            manager.remove()
        else:
            write_atomically(manager.path, earlier_job)
            with suppress(RealStopError):  # the first failure is the one to report
                _restart(manager)
        raise


def restart_if_kept() -> bool:
    """After an upgrade or a change of pack. Returns whether there was a kept server."""
    if not is_kept():
        return False
    manager = service_manager()
    _write_job(manager, manager.options())  # an upgrade may have moved the interpreter
    _restart(manager)
    return True


def stop() -> bool:
    """Remove the job and end the server, however it was started. Returns whether there was either."""
    found = is_kept() or is_locked()
    if is_kept():
        service_manager().remove()
    _end_server()
    Path(home_path(RECORD_FILE)).unlink(missing_ok=True)  # one that `kill -9` left
    return found


def _write_job(manager: Manager, options: list[str]) -> None:
    # -P: the folder that the manager starts us in may hold a checkout named realstop.
    command = [sys.executable, "-P", "-m", "realstop", "serve", *options]
    write_atomically(manager.path, manager.render(command), 0o644)


def _restart(manager: Manager) -> ServerInfo | None:
    manager.halt()
    _end_server()
    ensure_home()
    write_atomically(log_path(), b"")
    manager.start()
    started = time.monotonic()
    while not (server := find_server()):
        said = log_path().read_text(errors="replace").strip()
        loading = is_locked()
        if not loading and "Error: " in said:
            cause = one_line(said.splitlines()[-1].removeprefix("Error: "), 500)
            raise RealStopError(f"the server did not start: {cause}")
        if time.monotonic() - started > (LOAD_SECONDS if loading else LAUNCH_SECONDS):
            return None
        time.sleep(POLL_SECONDS)
    return server


def _end_server() -> None:
    """Ask, and never signal: a process id in a file may be somebody else's by now."""
    deadline = time.monotonic() + EXIT_SECONDS
    while is_locked():
        if time.monotonic() > deadline:
            raise RealStopError(f"the server, {lock_holder()}, does not answer: end it with `kill`")
        try:
            with ServerLink(2.0) as link:
                link.request("POST", "/shutdown")
        except JudgeUnavailable:
            pass  # it is still starting, or already on its way out
        time.sleep(POLL_SECONDS)
