"""`python -m model_pack.rehash`: pin the files that ship in this folder in hashes.json."""

from pathlib import Path

from realstop_server.json_files import read_json
from realstop_server.manifest import FileName, Manifest, PinnedFile

SHIPPED: tuple[FileName, ...] = ("adapter.safetensors", "head.safetensors", "pack.json", "thresholds.json")


def rehash(folder: Path, hashes: Path) -> str:
    """Rewrite the `evidence` pack's entries for the shipped files, and return its new digest."""
    manifest = read_json(hashes, Manifest)
    pack = manifest.packs["evidence"]
    pack.files.update({name: PinnedFile.of(folder / name, shipped=True) for name in SHIPPED})
    hashes.write_text(manifest.to_json())
    return pack.digest


if __name__ == "__main__":
    here = Path(__file__).parent
    print(f"evidence {rehash(here, here.parent / 'hashes.json')}")
