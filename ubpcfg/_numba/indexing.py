"""A compiler pass after which only a constant index counts from the end of an array.

Numba checks every index for being negative. With this pass `a[-1]` is still the last item, but `a[i]` with a
negative i is out of bounds, which `NUMBA_BOUNDSCHECK=1` reports.
"""

from typing import Any

from numba import types
from numba.core import ir
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.ir_utils import build_definitions, find_const, get_definition, guard


@register_pass(mutates_CFG=False, analysis_only=False)
class UnsignedIndices(FunctionPass):
    _name = "ubpcfg_unsigned_indices"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        state.func_ir._definitions = build_definitions(state.func_ir.blocks)
        for access, signature in list(state.calltypes.items()):
            is_subscript = isinstance(access, ir.SetItem) or getattr(access, "op", None) == "getitem"
            if is_subscript and isinstance(signature.args[0], types.Array):
                array, index, *value = signature.args
                del state.calltypes[access]
                state.calltypes[access] = signature.replace(
                    args=(array, _choose_index_type(state.func_ir, access.index, index), *value)
                )
        return True


def _choose_index_type(function_ir: Any, index: Any, index_type: Any) -> Any:
    """Return the type that an index is to be cast to."""
    if isinstance(index_type, types.Integer) and guard(find_const, function_ir, index) is None:
        return types.uintp
    definition = guard(get_definition, function_ir, index)
    if getattr(definition, "op", None) == "build_tuple":
        return types.Tuple(
            [_choose_index_type(function_ir, *pair) for pair in zip(definition.items, index_type, strict=True)]
        )
    return index_type
