"""Decorators for compiled code. No other package uses Numba's internals.

With `NUMBA_DISABLE_JIT=1` the decorated functions run in the interpreter, so that pdb and coverage work.
"""

from ubpcfg._numba.borrowing import borrow
from ubpcfg._numba.decorators import INTERPRETED, NOTICE, inline, inner, jit
from ubpcfg._numba.prefetching import prefetch

__all__ = ["INTERPRETED", "NOTICE", "borrow", "inline", "inner", "jit", "prefetch"]
