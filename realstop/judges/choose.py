"""The judge for a command. Unlike the hook, a command waits for it, and never falls back to the rules."""

import time

from realstop import __version__
from realstop.errors import JudgeUnavailable, RealStopError
from realstop.judges import Judge, Score
from realstop.judges.local import LocalJudge, ServerBusy, find_server
from realstop.server_record import version_clash
from realstop.settings import JUDGES, load_settings
from realstop.stop import Stop

DEADLINE_SECONDS = 120.0
CLOUD_DEADLINE_SECONDS = 30.0
BUSY_TRIES = 60


class _PatientJudge(LocalJudge):
    def score(self, stop: Stop, phrase_hit: bool) -> Score | None:
        for _ in range(BUSY_TRIES - 1):
            try:
                return super().score(stop, phrase_hit)
            except ServerBusy:
                time.sleep(0.25)
        return super().score(stop, phrase_hit)


def open_judge(name: str, backend: str | None = None, pack: str | None = None) -> Judge | None:
    """None stands for the rules. `local` is the running server, unless it has another back end or pack.

    Use the judge on the thread that opened it: it may hold the model.
    """
    if name not in JUDGES:
        raise RealStopError(f"there is no judge named {name!r}, only: {', '.join(JUDGES)}")
    if name == "rules":
        return None
    if name == "jev":
        from realstop.judges.jev import JevJudge

        return JevJudge(load_settings().checked(), CLOUD_DEADLINE_SECONDS)
    server = find_server()
    if server and backend in (None, server.backend) and pack in (None, server.pack):
        if server.version != __version__:
            raise JudgeUnavailable(version_clash(__version__, server.version))
        return _PatientJudge(DEADLINE_SECONDS)

    from realstop_server.model import load_model
    from realstop_server.refit import refit_in_view
    from realstop_server.scoring import PackJudge

    model = load_model(pack or (server.pack if server else load_settings().checked().pack), backend)
    refit_in_view(model)
    return PackJudge(model)
