"""With NUMBA_DISABLE_JIT=1 the whole of a fit runs in the interpreter."""

import json
import os
import subprocess
import sys

import pytest

import ubpcfg

TRAIN = ["want juice", "want milk", "want more milk", "more juice", "put it on", "put hat on", "no"] * 2
TEST = ["want hat", "more milk"]
FAMILY_SETTINGS = [{}, {"prior": "pitman-yor", "learn": True}, {"variant": "best", "max_categories": 3, "learn": True}]


def fit_each_family():
    """Return, for each of FAMILY_SETTINGS, the log joint of every draw and then the test perplexity."""
    results = []
    for settings in FAMILY_SETTINGS:
        run = ubpcfg.fit(TRAIN, TEST, chains=1, warmup=10, draws=5, jobs=1, progress=False, **settings)
        results.append([*run.quantities["log_joint"].ravel().tolist(), run.evaluate().predictive.perplexity])
    return results


@pytest.mark.slow
def test_interpreted_fits_equal_compiled_ones():
    code = f"import runpy; print(runpy.run_path({__file__!r})['fit_each_family']())"
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    result = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    for interpreted, compiled in zip(json.loads(result.stdout), fit_each_family(), strict=True):
        assert interpreted == pytest.approx(compiled)
