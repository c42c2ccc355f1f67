"""`functools.singledispatch` for compiled code, resolved at compile time."""

from collections.abc import Callable
from functools import singledispatch
from typing import Any

from ubpcfg._numba.decorators import INTERPRETED, inner


def compiled_singledispatch(function: Callable[..., Any]) -> Any:
    """Declare an `inner` function whose implementation depends on the class of its first, borrowed, argument.

    `@function.register(cls)` adds an implementation. A call has no run-time overhead, and an implementation is
    compiled only when it is first needed.
    """
    if INTERPRETED:
        return singledispatch(function)
    dispatcher = inner(function)
    implementations: dict[type, Any] = {}

    def get_implementation(argument_types: Any) -> Any:
        return implementations[argument_types[0].fields.instance_class]

    def register(cls: type) -> Callable[[Any], Any]:
        def add_implementation(implementation: Any) -> Any:
            implementations[cls] = implementation
            return implementation

        return add_implementation

    dispatcher.get_call_template = lambda types, keywords: get_implementation(types).get_call_template(types, keywords)
    dispatcher.get_overload = lambda types: get_implementation(types).get_overload(types)
    dispatcher.register = register
    return dispatcher
