"""The disk cache of functions that Python calls."""

from typing import Any

from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys


class EntryCache(FunctionCache):
    """Loads machine code without first importing Numba's implementations of NumPy, which only compiling needs."""

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, target_context)
