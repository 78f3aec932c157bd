"""Downloading one pinned file from a Hugging Face hub.

The hub's own client starts an interrupted file again on the next run, and tells the hub about the machine.
"""

import os
from collections.abc import Callable
from pathlib import Path

import httpx

from realstop.errors import RealStopError
from realstop_server.manifest import FileName, PinnedFile, PinnedPack

DEFAULT_HUB = "https://huggingface.co"
ATTEMPTS = 3
TIMEOUT = httpx.Timeout(120, connect=15)

# The file's name, the bytes in place so far, and its size.
Progress = Callable[[str, int, int], None]


def cached_copy(pack: PinnedPack, name: FileName) -> Path | None:
    """The file in the hub client's cache, if another program has already fetched it."""
    from huggingface_hub import try_to_load_from_cache

    found = pack.repository and try_to_load_from_cache(pack.repository, name, revision=pack.revision)
    return Path(found) if isinstance(found, str) else None


def download(pack: PinnedPack, name: FileName, target: Path, progress: Progress) -> None:
    """Fetch into a partial file, which a later call resumes, and rename it once its hash is right."""
    file = pack.files[name]
    hub = (os.environ.get("HF_ENDPOINT") or DEFAULT_HUB).rstrip("/")
    url = f"{hub}/{pack.repository}/resolve/{pack.revision}/{name}"
    source = f"{name} of {pack.repository}"  # not the URL, in which a mirror's password may be
    partial = target.with_name(f"{name}.{file.sha256[:16]}.part")
    partial.touch()
    for attempt in range(1, ATTEMPTS + 1):
        try:
            _fetch_rest(url, file, partial, lambda done: progress(name, done, file.size))
            break
        except httpx.HTTPStatusError as error:
            status = error.response.status_code
            if status < 500 or attempt == ATTEMPTS:
                raise RealStopError(
                    f"the hub answered {status} for {source}. Try again, set HF_ENDPOINT to a mirror, "
                    "or give a folder that holds the pack with --pack-dir"
                ) from error
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            if attempt == ATTEMPTS:
                raise RealStopError(f"cannot download {source}: {error}. The next try resumes it") from error
    if mismatch := file.mismatch(partial):
        partial.unlink()
        raise RealStopError(f"the download of {source} {mismatch}, and was discarded")
    partial.replace(target)


def _fetch_rest(url: str, file: PinnedFile, partial: Path, report: Callable[[int], None]) -> None:
    done = partial.stat().st_size
    if done >= file.size:
        return
    headers = {"User-Agent": "realstop", "Accept-Encoding": "identity"}
    if done:
        headers["Range"] = f"bytes={done}-"
    with _client() as client, client.stream("GET", url, headers=headers) as response:
        response.raise_for_status()
        resumed = response.status_code == httpx.codes.PARTIAL_CONTENT
        with partial.open("ab" if resumed else "wb") as out:
            report(out.tell())
            for chunk in response.iter_bytes():
                out.write(chunk)
                if out.tell() > file.size:
                    return
                report(out.tell())


def _client() -> httpx.Client:
    try:
        return httpx.Client(follow_redirects=True, timeout=TIMEOUT)
    except (OSError, ValueError, ImportError) as error:
        raise RealStopError(f"SSL_CERT_FILE or a proxy variable cannot be used: {error}") from error
