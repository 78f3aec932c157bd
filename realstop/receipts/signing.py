"""The owner's Ed25519 key, and the signed line that carries one exported record."""

import json
import os
from typing import Any

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from realstop.errors import RealStopError
from realstop.files import write_atomically
from realstop.home import home_path
from realstop.receipts.state import canonical
from realstop.settings_file import home_locked

FORMAT_VERSION = 1
KEY_FILE = "signing_key.pem"
KEY_PREFIX = "ed25519:"
SIGNED_PREFIX = b"realstop receipt\n"  # so that a signature is good for nothing else


def read_key() -> Ed25519PrivateKey | None:
    path = home_path(KEY_FILE)
    if not os.path.lexists(path):
        return None
    with open(path, "rb") as file:
        pem = file.read(4096)
    try:
        key = serialization.load_pem_private_key(pem, password=None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PrivateKey):
        raise RealStopError(f"{path} is not an Ed25519 key. Restore it, or move it away to start a new one.")
    return key


def ensure_key() -> Ed25519PrivateKey:
    with home_locked():
        if key := read_key():
            return key
        key = Ed25519PrivateKey.generate()
        pem = key.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        write_atomically(home_path(KEY_FILE), pem)
        return key


def key_name(key: Ed25519PublicKey) -> str:
    return KEY_PREFIX + key.public_bytes_raw().hex()


def parse_key_name(name: str) -> Ed25519PublicKey:
    try:
        return Ed25519PublicKey.from_public_bytes(bytes.fromhex(name.strip().removeprefix(KEY_PREFIX)))
    except ValueError:
        raise RealStopError(
            f"A public key is {KEY_PREFIX} and 64 hex digits, as `realstop receipts key` prints it."
        ) from None


def signed_line(key: Ed25519PrivateKey, receipt_id: int, record: dict[str, Any]) -> bytes:
    body = {
        "format_version": FORMAT_VERSION,
        "receipt": receipt_id,
        "record": record,
        "key": key_name(key.public_key()),
    }
    return canonical({**body, "signature": key.sign(SIGNED_PREFIX + canonical(body)).hex()}) + b"\n"


def open_line(line: bytes, trusted: Ed25519PublicKey) -> tuple[int, dict[str, Any]]:
    """The receipt's id and its record. Raises RealStopError unless `trusted` signed just this."""
    try:
        body = json.loads(line.decode("utf-8-sig"), object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError):
        raise RealStopError("it is not JSON in UTF-8") from None
    match body:
        case {"format_version": int(version)} if version > FORMAT_VERSION:
            raise RealStopError("it was written by a newer RealStop")
        case {
            "receipt": int(receipt_id),
            "record": dict(record),
            "key": str(key),
            "signature": str(signature),
        }:
            del body["signature"]
        case _:
            raise RealStopError("it is not a line from `realstop receipts export`")
    if key != key_name(trusted):
        raise RealStopError("it names another key: if you trust its signer, give their key with --key")
    try:
        trusted.verify(bytes.fromhex(signature), SIGNED_PREFIX + canonical(body))
    except (InvalidSignature, ValueError, RecursionError):
        raise RealStopError(
            "its signature does not match: the line was changed after it was signed"
        ) from None
    return receipt_id, record


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    # Another program could read the value that the signature does not cover.
    if len(fields := dict(pairs)) < len(pairs):
        raise RealStopError("it gives one field twice")
    return fields
