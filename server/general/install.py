"""Adding the general judge: `realstop setup --general [MODEL]`."""

import os
from pathlib import Path

from realstop.errors import RealStopError
from realstop.settings_file import update_settings
from realstop_server.fetch import Progress
from realstop_server.general.catalogue import DEFAULT_MODEL, MODELS
from realstop_server.general.loading import load_language_model
from realstop_server.installed import InstalledPack
from realstop_server.manifest import PinnedPack, pinned_pack
from realstop_server.model import try_pack
from realstop_server.pack_settings import Reference
from realstop_server.packs import install_pack


def pinned_general(name: str, hashes: str | os.PathLike[str] | None = None) -> PinnedPack:
    if not hashes and name not in MODELS:
        raise RealStopError(f"there is no general model named {name!r}, only: {', '.join(MODELS)}")
    pinned = pinned_pack(name, Path(hashes).expanduser() if hashes else None)
    if "pack.json" in pinned.files:
        raise RealStopError(f"{name} judges stops, and would answer other questions with confident noise")
    return pinned


def install_general(
    model: str | None = None,
    pack_dir: str | os.PathLike[str] | None = None,
    hashes: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
) -> InstalledPack:
    """Fetch, verify and try a model, and only then choose it. A running server follows the choice."""
    name = model or DEFAULT_MODEL
    is_encoder = "head.safetensors" in pinned_general(name, hashes).files
    pack = install_pack(name, pack_dir, hashes, progress, try_pack if is_encoder else _try_language_model)
    update_settings(general_model=name)
    return pack


def _try_language_model(pack: InstalledPack) -> tuple[Reference, ...]:
    load_language_model(pack)
    return ()
