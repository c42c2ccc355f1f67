"""The decorators `jit`, `inner` and `inline`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import event

from ubpcfg._numba.cache_key import compute_source_digest
from ubpcfg._numba.caching import EntryCache
from ubpcfg._numba.linking import EntryCompiler, InnerDispatcher, LinkOnlyCompiler
from ubpcfg._numba.notice import CompilationNotice

INTERPRETED = bool(numba.config.DISABLE_JIT)
"""Whether `NUMBA_DISABLE_JIT=1` is set. The decorators then return Python functions, each with itself as `py_func`."""

_PACKAGE_DIRECTORY = Path(__file__).parents[1]

NOTICE = CompilationNotice()
event.register("numba:compile", NOTICE)


def jit(function: Callable[..., Any] | None = None, *, cache: bool = True, **options: Any) -> Any:
    """Compile a function that Python calls, and cache it on disk under a digest of all the source that it can reach.

    Parameters
    ----------
    function
        The function to compile. Omit it to get a decorator with `options`.
    cache
        Whether to use the disk cache.
    **options
        Keywords of `numba.njit`.

    Returns
    -------
    Callable
        The compiled function, or a decorator.
    """
    if function is None:
        return partial(jit, cache=cache, **options)
    if INTERPRETED:
        # Compiled code overflows and divides by zero without warnings.
        return _add_py_func(np.errstate(all="ignore")(function))
    function.__qualname__ += "_" + compute_source_digest(Path(function.__code__.co_filename), _PACKAGE_DIRECTORY)
    defaults = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "pipeline_class": EntryCompiler}
    dispatcher = numba.njit(function, **defaults | options)
    if cache:
        dispatcher._cache = EntryCache(function)
    return dispatcher


def inner(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compile a function that only compiled code calls, and that allocates nothing.

    It counts no references, which would cost more than the arithmetic in the hot loops. An index may be negative only
    if it is a constant. It cannot define closures or comprehensions.

    Parameters
    ----------
    function
        The function to compile. Omit it to get a decorator with `options`.
    **options
        Keywords of `numba.njit`.

    Returns
    -------
    Callable
        The compiled function, which raises `TypeError` if Python calls it, or a decorator.
    """
    if function is None:
        return partial(inner, **options)
    if INTERPRETED:
        return _add_py_func(function)
    dispatcher = numba.njit(
        function,
        _nrt=False,
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
        error_model="numpy",
        pipeline_class=LinkOnlyCompiler,
        **{"forceinline": False, **options},  # it would otherwise be inherited from the first caller
    )
    dispatcher.__class__ = InnerDispatcher
    return dispatcher


inline = inner(forceinline=True)
"""Like `inner`, for small functions that are to be inlined into their callers."""


def _add_py_func(function: Any) -> Any:
    function.py_func = function
    return function
