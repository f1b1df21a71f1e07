"""Two machine instructions that Numba does not offer."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

# The arguments of llvm.prefetch after the address: for reading, into every cache, as data.
PREFETCH_HINTS = (0, 3, 1)


def _popcount(typing_context: Any, word: Any) -> Any:
    """The number of set bits."""
    return word(word), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


def _prefetch(typing_context: Any, array: Any, position: Any) -> Any:
    """Start loading an entry of a contiguous array, given its flat position. It never faults."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *map(cgutils.int32_t, PREFETCH_HINTS)])

    return types.void(array, types.int64), generate


popcount: Any = intrinsic(_popcount)
prefetch: Any = intrinsic(_prefetch)
