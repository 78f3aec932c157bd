"""The cloud judge's key: from the environment or the keychain, never from a settings file."""

import os
import sys
from typing import NamedTuple

from realstop.errors import JudgeUnavailable

KEY_VARIABLE = "TYPESAFE_API_KEY"
URL_VARIABLE = "TYPESAFE_BASE_URL"

if sys.platform == "darwin":
    _LOOK_UP = "security find-generic-password -s realstop -a jev -w"
    _STORE = "security add-generic-password -U -s realstop -a jev -w"
else:
    _LOOK_UP = "secret-tool lookup service realstop account jev"
    _STORE = "secret-tool store --label=RealStop service realstop account jev"


class Key(NamedTuple):
    value: str
    source: str


def find_key(url: str, timeout: float = 2.0) -> Key:
    """The key to send to `url`. Raises JudgeUnavailable, saying how to provide one."""
    key = Key(os.environ.get(KEY_VARIABLE, "").strip(), KEY_VARIABLE)
    # System One clients pair these two variables, so that key is meant for that server alone.
    for_another_server = os.environ.get(URL_VARIABLE, "").rstrip("/") not in ("", url)
    if for_another_server or not key.value:
        key = Key(_from_keychain(timeout), "the keychain")
    if not key.value and for_another_server:
        raise JudgeUnavailable(
            f"jev has no key for {url}: {URL_VARIABLE} names another server, so {KEY_VARIABLE} is not used. "
            f"Choose that server with `realstop judge jev --url URL`, or store a key with `{_STORE}`"
        )
    if not key.value:
        raise JudgeUnavailable(f"jev has no key: set {KEY_VARIABLE}, or store one with `{_STORE}`")
    if not (key.value.isascii() and key.value.isprintable()):
        raise JudgeUnavailable(f"jev's key in {key.source} holds a line break or a character outside ASCII")
    return key


def _from_keychain(timeout: float) -> str:
    import subprocess

    try:
        found = subprocess.run(
            _LOOK_UP.split(), stdin=subprocess.DEVNULL, capture_output=True, timeout=timeout, check=True
        )
    except subprocess.TimeoutExpired as error:
        raise JudgeUnavailable("the keychain did not give jev's key in time; it may be locked") from error
    except (OSError, subprocess.CalledProcessError):
        return ""
    return found.stdout.decode(errors="replace").strip()
