"""A hint to the processor that an array element is about to be read."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

_PREFETCH_OPTIONS = (0, 3, 1)  # of `llvm.prefetch`: for reading, into all cache levels, as data


def prefetch(array: Any, index: int) -> None:
    """Start loading `array[index]` into the cache. This changes no result, and does nothing in the interpreter.

    Parameters
    ----------
    array
        A contiguous one-dimensional array.
    index
        Any integer: a prefetch outside the array is ignored.
    """


@type_callable(prefetch)
def _type_prefetch(context: Any) -> Any:
    return lambda array, index: types.none


@lower_builtin(prefetch, types.Array, types.Integer)
def _lower_prefetch(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
    function_type = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * len(_PREFETCH_OPTIONS)])
    function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
    builder.call(function, [address, *map(cgutils.int32_t, _PREFETCH_OPTIONS)])
    return context.get_dummy_value()
