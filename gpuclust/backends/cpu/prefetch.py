"""Asking for a table's rows ahead of their use.

A pass that reads only the first columns of each row, or skips rows, defeats the processor's own
prefetcher and waits on memory for every row.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from gpuclust.backends.cpu.jit import inlined

# Far enough ahead to cover a fetch from memory when each row takes some tens of nanoseconds.
ROWS_AHEAD = 12

# Four-byte entries in a cache line.
LINE_ENTRIES = 16


@intrinsic
def prefetch(typing: Any, array: Any, offset: Any) -> Any:
    """Start loading the entry of a contiguous array at a flat offset. It never faults."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        # The offset may lie outside the array, which `element_pointer` does not allow.
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        for_reading, every_cache, as_data = map(cgutils.int32_t, (0, 3, 1))
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, for_reading, every_cache, as_data])
        return context.get_dummy_value()

    return types.none(array, types.int64), generate


@inlined
def row_ahead(point: int, stop: int) -> int:
    return min(point + ROWS_AHEAD, stop - 1)


@inlined
def prefetch_row(table: np.ndarray, row: int, first_column: int, last_column: int) -> None:
    for column in range(first_column, last_column + LINE_ENTRIES - 1, LINE_ENTRIES):
        prefetch(table, row * table.shape[1] + min(column, last_column - 1))
