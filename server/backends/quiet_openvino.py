"""OpenVINO without its telemetry. Import it from here and nowhere else.

`import openvino` also imports the model converter, which starts the telemetry client: that writes an
identifier in the user's home and reports the import. The converter is optional there, and we need none of
it. A None in `sys.modules` makes an import fail before any of its code runs.
"""

import sys

for _module in ("openvino.tools.ovc", "openvino_telemetry"):
    sys.modules.setdefault(_module, None)  # type: ignore[arg-type]

import openvino as ov  # noqa: E402
from openvino import opset13 as ops  # noqa: E402

__all__ = ["ops", "ov"]
