"""Arithmetic on rows of `LANES` numbers, held in SIMD registers.

Numba does not keep such sums in registers by itself. LLVM splits a row into the registers that
the processor has, so nothing here is tied to one of them. Indices are not checked.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, extending, types
from numba.core.codegen import get_host_cpu_features

_FEATURES = vars(config)["CPU_FEATURES"]
# Four sums must fit the registers: without AVX-512, rows of 32 take up to four times as long.
LANES = 32 if "+avx512f" in (get_host_cpu_features() if _FEATURES is None else _FEATURES) else 16

_ROW = ir.VectorType(ir.FloatType(), LANES)
_CACHE_LINE = 64

# Callers leave out each function's first argument, which numba supplies.
intrinsic: Any = extending.intrinsic


def empty_rows(count: int) -> np.ndarray:
    """A flat array of so many rows, none of which straddles more cache lines than it must."""
    raw = np.empty(4 * LANES * count + _CACHE_LINE, np.uint8)
    return raw[-raw.ctypes.data % _CACHE_LINE :][: 4 * LANES * count].view(np.float32)


class LaneRow(types.Type):
    def __init__(self) -> None:
        super().__init__("LaneRow")


@extending.register_model(LaneRow)
class _LaneRowModel(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, row: LaneRow) -> None:
        super().__init__(manager, row, _ROW)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    row = context.cast(builder, arguments[1], signature.args[1], types.intp)
    return builder.gep(builder.bitcast(data, _ROW.as_pointer()), [row])


@intrinsic
def zeros(typing: Any) -> Any:
    return LaneRow()(), lambda *_: ir.Constant(_ROW, None)


@intrinsic
def load(typing: Any, rows: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return LaneRow()(rows, index), emit


@intrinsic
def store(typing: Any, rows: Any, index: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.none(rows, index, row), emit


@intrinsic
def add_scaled(typing: Any, total: Any, factor: Any, row: Any) -> Any:
    """total + factor * row"""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        total, factor, row = arguments
        first = builder.insert_element(ir.Constant(_ROW, None), factor, ir.IntType(32)(0))
        everywhere = ir.Constant(ir.VectorType(ir.IntType(32), LANES), None)
        product = builder.fmul(
            builder.shuffle_vector(first, first, everywhere), row, flags=["fast"]
        )
        return builder.fadd(total, product, flags=["fast"])

    return LaneRow()(total, types.float32, row), emit
