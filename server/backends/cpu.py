"""The CPU back end: OpenVINO, in bf16 where the CPU has it."""

import os
from collections.abc import Callable, Sequence
from typing import Any

from threadpoolctl import threadpool_limits

from realstop_server.architectures.deberta import DebertaConfig
from realstop_server.backends import FULL_PRECISION, cpu_deberta, cpu_modernbert
from realstop_server.backends.quiet_openvino import ov
from realstop_server.formats import Encode, Floats
from realstop_server.weights import EncoderWeights

PRECISION_HINTS = {"bf16": "bf16", FULL_PRECISION: "f32"}
# Room for the kernels of about 100 lengths. The runtime's own limit lets them grow past a gigabyte.
CACHED_KERNELS = 300
# The runtime keeps the buffers of its longest input, so after one longer than this they are freed.
LONG_INPUT = 2048


def precisions() -> tuple[str, ...]:
    native = ov.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    return ("bf16", FULL_PRECISION) if "BF16" in native else (FULL_PRECISION,)


def build_encoder(weights: EncoderWeights, precision: str) -> Encode:
    # After each of a head's small products, numpy's idle threads would spin on the encoder's cores.
    threadpool_limits(1, user_api="blas")
    config = weights.config
    if isinstance(config, DebertaConfig):
        return CpuEncoder(
            cpu_deberta.Graph(config, precision).build(weights),
            cpu_deberta.GraphInputs(config, weights),
            precision,
        )
    return CpuEncoder(
        cpu_modernbert.build_graph(config, weights), cpu_modernbert.GraphInputs(config, weights), precision
    )


def compile_options(precision: str) -> dict[str, object]:
    options: dict[str, object] = {
        "INFERENCE_PRECISION_HINT": PRECISION_HINTS[precision],
        "PERFORMANCE_HINT": "LATENCY",
        "ENABLE_CPU_PINNING": False,  # the owner's builds and tests share these cores
        "CPU_RUNTIME_CACHE_CAPACITY": CACHED_KERNELS,
    }
    if (threads := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
        options["INFERENCE_NUM_THREADS"] = int(threads)
    return options


class CpuEncoder:
    def __init__(self, graph: Any, inputs: Callable[[Sequence[int]], list[Any]], precision: str) -> None:
        self._inputs = inputs
        self._compiled = ov.Core().compile_model(graph, "CPU", compile_options(precision))
        self._request = self._compiled.create_infer_request()

    def __call__(self, ids: Sequence[int]) -> Floats:
        hidden: Floats = self._request.infer(self._inputs(ids), share_inputs=True)[0][0]
        if len(hidden) > LONG_INPUT:
            self._request = self._compiled.create_infer_request()
            self._compiled.release_memory()
        return hidden[: len(ids)]
