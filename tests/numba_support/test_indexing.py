"""In `inner` functions only a constant index counts from the end."""

import os
import subprocess
import sys

import numba
import numpy as np
import pytest

from ubpcfg._numba import inner

LAST = -1


@inner(boundscheck=True)
def _sum_corners(table, row, column):
    table[LAST, column] = table[row, -2] + table[-1][-1] + table[row][column] + table[row, -column:].sum()


@numba.njit
def sum_corners(table, row, column):
    _sum_corners(table, row, column)


def test_constants_and_slices_count_from_the_end():
    table, expected = np.arange(12).reshape(3, 4) ** 2, np.arange(12).reshape(3, 4) ** 2
    sum_corners(table, 1, 2)
    _sum_corners.py_func(expected, 1, 2)
    assert table.tolist() == expected.tolist() and table[2, 2] == 36 + 121 + 36 + 85


@pytest.mark.parametrize("row, column", [(-1, 2), (1, -1)])
def test_a_negative_variable_is_out_of_bounds(row, column):
    with pytest.raises(IndexError):
        sum_corners(np.zeros((3, 4), np.int64), row, column)


EVERY_COMPILED_PART = """
import ubpcfg
from ubpcfg.baselines.abstract import AbstractSettings, fit_abstract
from ubpcfg.simulated import corpus

train, test = corpus(age="2;9-2;10", utterances=150).sentences, corpus(age="2;11").test_sentences
for changes in [{}, {"prior": "pitman-yor", "children": "sign", "learn": True}, {"variant": "best", "learn": True}]:
    ubpcfg.fit(train, test, chains=2, warmup=50, draws=20, jobs=1, **changes).evaluate()
fit_abstract(train, AbstractSettings(4), chains=1, warmup=10, draws=2).predictive_log_prob(test)
"""


@pytest.mark.slow
def test_compiled_code_keeps_within_its_arrays(tmp_path):
    checked = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_OPT": "0", "NUMBA_CACHE_DIR": str(tmp_path)}
    result = subprocess.run([sys.executable, "-c", EVERY_COMPILED_PART], env=checked, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
