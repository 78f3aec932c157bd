"""Manifests: the size and SHA-256 of every file of a pack. `hashes.json` is the one that we ship.

`python -m realstop_server.manifest NAME FOLDER` prints one for a pack of your own.
"""

import hashlib
import sys
from pathlib import Path
from typing import Annotated, Literal, get_args

from pydantic import BaseModel, Field, StringConstraints

from realstop.errors import RealStopError
from realstop_server.json_files import read_json

# A link to the repository's hashes.json, and a copy of it in the wheel.
SHIPPED_MANIFEST = Path(__file__).with_name("hashes.json")

FileName = Literal[
    "config.json",
    "tokenizer.json",
    "model.safetensors",
    "model-00001-of-00002.safetensors",
    "model-00002-of-00002.safetensors",
    "adapter.safetensors",
    "head.safetensors",
    "pack.json",
    "thresholds.json",
]
FILE_NAMES: tuple[FileName, ...] = get_args(FileName)
PACK_NAME = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$"


class PinnedFile(BaseModel, frozen=True):
    size: int = Field(ge=0)
    sha256: Annotated[str, StringConstraints(pattern="^[0-9a-fA-F]{64}$", to_lower=True)]
    shipped: bool = False  # comes with RealStop, and not from the hub

    @classmethod
    def of(cls, path: Path, shipped: bool = False) -> "PinnedFile":
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256")
            return cls(size=file.tell(), sha256=digest.hexdigest(), shipped=shipped)

    def mismatch(self, path: Path) -> str | None:
        """Say how the file differs from this one, if it does."""
        try:
            if not path.is_file():
                return "is missing"
            if (size := path.stat().st_size) != self.size:
                return f"has {size:,} bytes, not {self.size:,}"
            found = self.of(path).sha256
        except OSError as error:
            return f"cannot be read ({error.strerror})"
        return None if found == self.sha256 else f"has SHA-256 {found}, not {self.sha256}"


class PinnedPack(BaseModel, frozen=True):
    repository: str | None = Field(default=None, pattern=r"^[\w.-]+/[\w.-]+$")
    revision: str = Field(default="main", pattern=r"^[\w.-]+$")
    files: dict[FileName, PinnedFile]

    @property
    def digest(self) -> str:
        """Names the pack's content, wherever it came from."""
        listing = "".join(f"{file.sha256}  {name}\n" for name, file in sorted(self.files.items()))
        return hashlib.sha256(listing.encode()).hexdigest()[:16]


class Manifest(BaseModel):
    format_version: Literal[1]
    packs: dict[Annotated[str, Field(pattern=PACK_NAME)], PinnedPack]

    def to_json(self) -> str:
        return self.model_dump_json(indent=2, exclude_defaults=True) + "\n"


def pinned_pack(name: str, manifest: Path | None = None) -> PinnedPack:
    """A pack's entry in the owner's manifest, or else in ours."""
    packs = read_json(manifest or SHIPPED_MANIFEST, Manifest).packs
    if name not in packs:
        raise RealStopError(
            f"{manifest or 'RealStop'} lists no pack named {name!r}, only: {', '.join(packs)}"
        )
    return packs[name]


def describe_folder(name: str, folder: Path) -> Manifest:
    files = {file: PinnedFile.of(folder / file) for file in FILE_NAMES if (folder / file).is_file()}
    return Manifest(format_version=1, packs={name: PinnedPack(files=files)})


if __name__ == "__main__":
    if len(sys.argv) != 3 or not Path(sys.argv[2]).is_dir():
        sys.exit("usage: python -m realstop_server.manifest NAME FOLDER")
    sys.stdout.write(describe_folder(sys.argv[1], Path(sys.argv[2])).to_json())
