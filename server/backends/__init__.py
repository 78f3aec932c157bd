"""Back ends: each runs the same ModernBERT encoder on one runtime."""

import platform
import sys
from importlib.util import find_spec
from typing import Protocol

from realstop.errors import RealStopError
from realstop_server.formats import Encode
from realstop_server.weights import EncoderWeights

RUNTIMES = {"mlx": "mlx", "cpu": "openvino"}
FULL_PRECISION = "fp32"


class Backend(Protocol):
    def precisions(self) -> tuple[str, ...]:
        """What this machine can run, fastest first and full precision last."""

    def build_encoder(self, weights: EncoderWeights, precision: str) -> Encode:
        """The encoder takes one call at a time."""


def default_backend() -> str:
    return "mlx" if (sys.platform, platform.machine()) == ("darwin", "arm64") else "cpu"


def open_backend(name: str) -> Backend:
    if name not in RUNTIMES:
        raise RealStopError(f"there is no back end named {name!r}, only: {', '.join(RUNTIMES)}")
    if find_spec(RUNTIMES[name]) is None:
        package = "mlx[cpu]" if name == "mlx" and sys.platform == "linux" else RUNTIMES[name]
        raise RealStopError(f"the {name} back end needs the Python package {package}, which is not installed")
    if name == "mlx":
        from realstop_server.backends import mlx

        return mlx
    from realstop_server.backends import cpu

    return cpu
