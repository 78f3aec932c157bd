"""The thresholds that the score histogram shows: those of the judge in use now."""

from realstop.errors import RealStopError
from realstop.judges import jev
from realstop.settings import Settings
from realstop_server.installed import pack_folder
from realstop_server.pack_settings import read_pack_settings
from realstop_server.scoring import PackJudge


def current_thresholds(settings: Settings, served: PackJudge | None) -> dict[str, float]:
    if settings.judge == "jev":
        return jev.THRESHOLDS
    if served:
        shipped, head = served.model.thresholds(phrase_hit=False), served.personal_head()
        return head.thresholds(shipped) if head else shipped
    try:
        folder = pack_folder(settings.pack)
        return dict(read_pack_settings(folder / "pack.json", folder / "thresholds.json").thresholds)
    except (OSError, RealStopError):
        return {}  # receipts can be read without a pack
