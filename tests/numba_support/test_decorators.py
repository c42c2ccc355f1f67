import os
import subprocess
import sys
from typing import NamedTuple

import numba
import numpy as np
import pytest

from ubpcfg._numba import borrow, inline, inner, jit
from ubpcfg._numba.cache_key import compute_source_digest
from ubpcfg._numba.notice import CompilationNotice


class State(NamedTuple):
    values: np.ndarray
    factor: float


@inline
def scale_value(state, index):
    return state.factor * state.values[index]


@inner
def sum_scaled(state):
    total = 0.0
    for index in range(len(state.values)):
        total += scale_value(state, index)
    return total


@jit(_nrt=False, cache=False)
def compute_total(state):
    return sum_scaled(borrow(state))


STATE = State(np.arange(4.0), 2.0)


def test_an_inner_function_raises_when_python_calls_it():
    for _ in ("before compilation", "after compilation"):
        for function in (sum_scaled, scale_value):
            with pytest.raises(TypeError, match="only compiled code can call"):
                function(STATE)
        assert compute_total(STATE) == 12
    assert scale_value.py_func(STATE, 3) == 6


def test_the_same_source_runs_in_the_interpreter():
    code = (
        f"import runpy; globals().update(runpy.run_path({__file__!r})); "
        "print(compute_total(STATE), sum_scaled(STATE), scale_value.py_func(STATE, 3), type(compute_total).__name__)"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], env=os.environ | {"NUMBA_DISABLE_JIT": "1"})
    assert printed.split() == [b"12.0", b"12.0", b"6.0", b"function"]


def test_a_users_jitclass_compiles_and_logs_no_notice(caplog):
    @numba.experimental.jitclass([("count", numba.int64)])
    class Counter:
        def __init__(self):
            self.count = 3

    with numba.core.event.install_listener("numba:compile", CompilationNotice()):  # as after a fit from a warm cache
        assert Counter().count == 3
    assert "Compiling" not in caplog.text


def hash_package(directory, statement, callee_source):
    package = directory / "package"
    (package / "sub").mkdir(parents=True)
    sources = {
        "__init__.py": "",
        "caller.py": statement,
        "middle.py": "from package import caller\nfrom package.sub.callee import LIMIT",
        "sub/__init__.py": "from .callee import LIMIT",
        "sub/callee.py": callee_source,
    }
    for name, source in sources.items():
        (package / name).write_text(source)
    return compute_source_digest(package / "caller.py", package)


@pytest.mark.parametrize(
    "statement",
    [
        "from package.sub.callee import LIMIT",
        "from package.sub.callee import *",
        "from package.sub import (\n    callee as other,\n)",
        "from package.sub import LIMIT",
        "from package import sub",
        "import os, package.sub.callee as other",
        "from .sub import callee",
        "from . import middle",
        "def build():\n    try:\n        pass\n    except OSError:\n        import package.middle",
    ],
)
def test_the_cache_key_covers_every_form_of_import(tmp_path, statement):
    digest = hash_package(tmp_path / "first", statement, "LIMIT = 1")
    assert digest == hash_package(tmp_path / "moved", statement, "LIMIT = 1")
    assert digest != hash_package(tmp_path / "changed", statement, "LIMIT = 2")


def test_the_cache_key_ignores_modules_that_are_not_imported(tmp_path):
    digests = {hash_package(tmp_path / limit, "import os", f"LIMIT = {limit}") for limit in "12"}
    assert len(digests) == 1
