"""The part of `setup` that puts a pack in place, and brings the server into line with it."""

from typing import NamedTuple

from realstop import __version__, service
from realstop.errors import RealStopError
from realstop.install.terminal import download_progress, say
from realstop.judges.local import find_server
from realstop.settings import Settings
from realstop.settings_file import update_settings
from realstop.trade_off import DECISIONTUNE_COST
from realstop_server.installed import is_installed, verify_pack
from realstop_server.manifest import pinned_pack

STOP_PACKS = ("evidence", "decisiontune")


class PackChoice(NamedTuple):
    name: str
    folder: str | None
    hashes: str | None

    @property
    def is_plain(self) -> bool:
        return not (self.folder or self.hashes)


def download_size(name: str) -> str:
    size = sum(file.size for file in pinned_pack(name).files.values() if not file.shipped)
    return f"{size / 1e6:,.0f} MB"


def describe_pack_step(pack: PackChoice) -> str:
    if pack.is_plain and is_installed(pack.name):
        step = "verify the installed files, and fetch any that differ"
    elif pack.is_plain:
        step = f"fetch {download_size(pack.name)} from {pinned_pack(pack.name).repository}, and verify it"
    else:
        source = f"copy from {pack.folder}" if pack.folder else "fetch"
        step = f"{source}, and verify against {pack.hashes or 'the pinned hashes'}"
    cost = f"\n{DECISIONTUNE_COST}" if pack.name == "decisiontune" else ""
    return f"The {pack.name} pack: {step}.{cost}"


def ensure_pack(pack: PackChoice) -> None:
    """It becomes the pack in use only once it is complete."""
    from realstop_server.packs import install_pack

    if not (pack.is_plain and _is_sound(pack.name)):
        say(f"Installing the {pack.name} pack:")
        with download_progress() as progress:
            install_pack(pack.name, pack.folder, pack.hashes, progress)
    update_settings(pack=pack.name)
    say(f"The {pack.name} pack is verified.")


def settle_server(settings: Settings, keep: bool) -> None:
    """A kept server is always restarted: an upgrade need not change the version number."""
    if keep:
        service.keep()
        say(f"The server is kept running by {service.service_path()}.")
    elif service.restart_if_kept():
        say("Restarted the kept server.")
    elif (server := find_server()) and (
        server.version != __version__ or not _serves(server.digest, settings)
    ):
        say(
            "The running server has another version or pack. Run `realstop serve --stop`, and start it again."
        )


def _serves(digest: str, settings: Settings) -> bool:
    return settings.judge != "local" or digest == verify_pack(settings.pack).digest


def _is_sound(name: str) -> bool:
    try:
        verify_pack(name)
    except RealStopError:
        return False
    return True
