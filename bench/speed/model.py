"""The model in this process, and how near its encoder comes to the machine's matmul limit."""

import math
from collections.abc import Callable, Iterator, Sequence
from statistics import median

import numpy as np

from bench.speed.report import Figure, against, milliseconds, spread
from bench.speed.rig import PACK, Rig
from realstop.stop import Stop
from realstop_server.architectures import EncoderConfig
from realstop_server.formats import Floats
from realstop_server.installed import verify_pack
from realstop_server.model import StopModel, load_model
from realstop_server.pack_contents import PackContents

SIDE, PRODUCTS = 1024, 16  # a chain of square products, long enough to hide the cost of a call


def forward(rig: Rig) -> Iterator[Figure]:
    model, config = load_model(PACK), PackContents(verify_pack(PACK)).weights.config
    calls = [milliseconds(model.read, stop) for stop in rig.model_stops]
    yield against(
        "Model call, in process: tokens, encoder, head", spread(calls), median(calls), 100, 40, " ms"
    )

    turns = [_encoded(model, stop, config) for stop in rig.model_stops]
    passes = [milliseconds(model.encode, ids) for ids in turns]
    yield Figure(
        f"The encoder's forward pass, on a median of {median(map(len, turns)):.0f} tokens", spread(passes)
    )

    reached = sum(_operations(config, len(ids)) for ids in turns) / sum(passes) / 1e6
    chain = (_mlx_chain if model.backend == "mlx" else _cpu_chain)(model.precision)
    limit = 2 * SIDE**3 * PRODUCTS / min(milliseconds(chain) for _ in range(10)) / 1e6
    measured = f"{reached / limit:.0%}: {reached:,.0f} of {limit:,.0f} GFLOPS"
    yield Figure(f"Share of the matmul limit in {model.precision}", measured)


def _encoded(model: StopModel, stop: Stop, config: EncoderConfig) -> list[int]:
    """The tokens that the encoder is given."""
    given: list[int] = []

    def note(ids: Sequence[int]) -> Floats:
        given.extend(ids)
        return np.zeros((len(ids), config.hidden_size), np.float32)

    model.reader.read(stop, note)
    return given


def _operations(config: EncoderConfig, tokens: int) -> int:
    """Of the linear layers, and of attention between tokens. Work on padding is not counted."""
    shapes = config.tensor_shapes().items()
    linear = sum(math.prod(shape) for name, shape in shapes if len(shape) == 2 and "embeddings" not in name)
    return 2 * tokens * (linear + 2 * config.num_hidden_layers * config.hidden_size * tokens)


def _matrix() -> Floats:
    return np.random.default_rng(0).normal(0, SIDE**-0.5, (SIDE, SIDE)).astype(np.float32)


def _cpu_chain(precision: str) -> Callable[[], object]:
    from realstop_server.backends.cpu import compile_options
    from realstop_server.backends.quiet_openvino import ops, ov

    matrix = _matrix()
    product = first = ops.parameter([SIDE, SIDE], np.float32)
    for _ in range(PRODUCTS):
        product = ops.matmul(product, ops.constant(matrix), transpose_a=False, transpose_b=True)
    compiled = ov.Core().compile_model(ov.Model([product], [first]), "CPU", compile_options(precision))
    return lambda: compiled([matrix])


def _mlx_chain(precision: str) -> Callable[[], object]:
    import mlx.core as mx

    from realstop_server.backends.mlx import DTYPES

    matrix = mx.array(_matrix()).astype(DTYPES[precision])

    def chain() -> None:
        product = matrix
        for _ in range(PRODUCTS):
            product = product @ matrix.T
        mx.eval(product)

    return chain
