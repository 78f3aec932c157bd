"""How clients find this user's server: a record in the home, which only its owner can read."""

import json
from _blake2 import blake2b  # hashlib's own, without the 4 ms that loading OpenSSL costs the hook
from typing import NamedTuple

from realstop.errors import JudgeUnavailable
from realstop.home import home_path

HOST = "127.0.0.1"
RECORD_FILE = "server.json"
FORMAT_VERSION = 1
RESTART = "run `realstop setup`, or `realstop serve --stop` and then `realstop serve --keep`"


class NotRunning(JudgeUnavailable):
    def __init__(self, cause: str = "") -> None:
        super().__init__(f"the server is not running{cause}: start it with `realstop serve --keep`")


class ServerRecord(NamedTuple):
    """Both secrets are new at each start, so neither is of use once that server has gone."""

    port: int
    key: str  # never sent: the server proves that it has it
    token: str  # sent to a proven server, for the routes that only the owner may use

    def proof(self, challenge: str) -> str:
        return blake2b(challenge.encode(), key=self.key.encode(), digest_size=32).hexdigest()

    def to_bytes(self) -> bytes:
        return json.dumps({"format_version": FORMAT_VERSION, **self._asdict()}).encode()


def read_record() -> ServerRecord:
    """Raises JudgeUnavailable. A record may outlive its server, so it shows only where to ask."""
    path = home_path(RECORD_FILE)
    try:
        with open(path, "rb") as file:
            fields = json.loads(file.read(4096))
    except FileNotFoundError:
        raise NotRunning from None
    except OSError as error:
        raise JudgeUnavailable(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, RecursionError):
        fields = None
    match fields:
        case {"format_version": version, "port": int(port), "key": str(key), "token": str(token)} if (
            version == FORMAT_VERSION
            and 0 < port < 65536
            and 0 < len(key) <= blake2b.MAX_KEY_SIZE
            and (key + token).isascii()
        ):
            return ServerRecord(port, key, token)
    raise JudgeUnavailable(f"{path} is damaged, or of another RealStop version: {RESTART}")


def version_clash(client: str, server: str) -> str:
    return f"the server is RealStop {server} and its client is {client}: {RESTART}"
