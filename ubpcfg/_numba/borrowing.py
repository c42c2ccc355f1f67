"""Passing a named tuple between compiled functions by address.

Numba passes a tuple by copying every word of every array header in it. For the sampler's state that would cost more
than the work done in most calls, and most of the time spent compiling.
"""

import hashlib
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, lower_builtin, lower_getattr_generic, models, register_model, type_callable


class _Borrowed(types.Type):
    def __init__(self, fields: Any) -> None:
        self.fields = fields
        super().__init__(f"Borrowed({fields})")

    @property
    def mangling_args(self) -> tuple[str, tuple[()]]:
        """A short name that still differs with the fields' types, or cached functions could share a symbol."""
        return "Borrowed" + hashlib.sha256(str(self.fields).encode()).hexdigest()[:16], ()


@register_model(_Borrowed)
class _BorrowedModel(models.PrimitiveModel):
    def __init__(self, manager: Any, borrowed: _Borrowed) -> None:
        super().__init__(manager, borrowed, manager.lookup(borrowed.fields).get_value_type().as_pointer())


@infer_getattr
class _BorrowedAttributes(AttributeTemplate):
    key = _Borrowed

    def generic_resolve(self, borrowed: _Borrowed, name: str) -> Any:
        field = borrowed.fields[borrowed.fields.fields.index(name)]
        return _Borrowed(field) if isinstance(field, types.BaseNamedTuple) else field


@lower_getattr_generic(_Borrowed)
def _lower_field(context: Any, builder: Any, borrowed: _Borrowed, address: Any, name: str) -> Any:
    index = borrowed.fields.fields.index(name)
    field_address = cgutils.gep_inbounds(builder, address, 0, index)
    if isinstance(borrowed.fields[index], types.BaseNamedTuple):
        return field_address
    return _load_invariant(builder, field_address)


def _load_invariant(builder: Any, address: Any) -> Any:
    """Load a value scalar by scalar, each marked as constant, so that LLVM can keep it in a register across stores."""
    value_type = address.type.pointee
    if not isinstance(value_type, ir.Aggregate):
        value = builder.load(address)
        value.set_metadata("invariant.load", builder.module.add_metadata([]))
        return value
    value = ir.Constant(value_type, ir.Undefined)
    for index in range(len(value_type.elements)):
        element = _load_invariant(builder, cgutils.gep_inbounds(builder, address, 0, index))
        value = builder.insert_value(value, element, index)
    return value


def borrow(fields: Any) -> Any:
    """Take the address of a named tuple. In the interpreter, which passes references, return the tuple itself.

    Fields are read without counting references, so only functions compiled with `_nrt=False` may call this.

    Parameters
    ----------
    fields
        A named tuple of arrays, scalars and other such tuples.

    Returns
    -------
    Any
        A value with the same fields, which is valid until the calling function returns.
    """
    return fields


@type_callable(borrow)
def _type_borrow(context: Any) -> Any:
    return lambda fields: _Borrowed(fields)


@lower_builtin(borrow, types.BaseNamedTuple)
def _lower_borrow(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    address = cgutils.alloca_once_value(builder, arguments[0])
    # An empty assembly statement hides the address's origin, so that no invariant load can precede the store.
    return builder.asm(ir.FunctionType(address.type, [address.type]), "", "=r,0,~{memory}", [address], True)
