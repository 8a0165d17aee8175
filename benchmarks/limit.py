"""The most that one core can do of the kernel's arithmetic: total += weight · |a − b|, on data in its first cache."""

from timeit import repeat
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 16 if binding.get_host_cpu_features().get("avx512f") else 8
# Each step compares some loaded vectors with some held ones: enough sums to hide the latency, all in registers.
LOADS, ANCHORS = 2, 3
VALUES = 3072
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_PASSES = 2000


@intrinsic
def _sweep(_: Any, values: Any, held: Any, totals: Any, passes: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def address(argument: int, position: Any) -> Any:
            data = context.make_array(signature.args[argument])(context, builder, arguments[argument]).data
            return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [position])

        def call(name: str, *vectors: Any) -> Any:
            kind = ir.FunctionType(_VECTOR, [_VECTOR] * len(vectors))
            function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32")
            return builder.call(function, vectors)

        number = cgutils.intp_t
        weight, *anchors = (builder.load(address(1, number(k)), align=4) for k in range(ANCHORS + 1))
        sums = [cgutils.alloca_once_value(builder, ir.Constant(_VECTOR, None)) for _ in range(LOADS * ANCHORS)]
        with (
            cgutils.for_range(builder, arguments[3]),
            cgutils.for_range(builder, number(VALUES // LANES // LOADS)) as step,
        ):
            for i in range(LOADS):
                position = builder.add(builder.mul(step.index, number(LOADS)), number(i))
                loaded = builder.load(address(0, position), align=4)
                for anchor, total in zip(anchors, sums[i * ANCHORS :], strict=False):
                    gap = call("fabs", builder.fsub(loaded, anchor))
                    builder.store(call("fmuladd", gap, weight, builder.load(total)), total)
        for k, total in enumerate(sums):
            builder.store(builder.load(total), address(2, number(k)), align=4)

    return types.void(values, held, totals, types.int64), build


@njit
def sweep(values: np.ndarray, held: np.ndarray, passes: int) -> float:
    """passes · Σ weight · |value − anchor|, where `held` is a row of weights, then `ANCHORS` rows of anchors."""
    totals = np.zeros(LOADS * ANCHORS * LANES, np.float32)
    _sweep(values, held, totals, passes)
    return totals.sum()


def operands() -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    spare = rng.random(VALUES + 16, np.float32)
    # On a cache line's boundary, so that no load straddles two.
    first = -spare.ctypes.data % 64 // 4
    return spare[first : first + VALUES], rng.random((ANCHORS + 1, LANES), np.float32)


def comparisons_per_second() -> float:
    values, held = operands()
    return _PASSES * VALUES * ANCHORS / min(repeat(lambda: sweep(values, held, _PASSES), number=1, repeat=500))
