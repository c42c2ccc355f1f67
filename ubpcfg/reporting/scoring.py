"""The passes over all draws that a run's page needs. A worker imports this module, which needs no plotting library."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from ubpcfg.evaluation.controls import compute_controls
from ubpcfg.evaluation.estimates import Estimate
from ubpcfg.evaluation.measures import Evaluation
from ubpcfg.run import Run, load

MIN_BACKGROUND_DRAWS = 1000
"""With fewer draws, scoring takes no longer than starting a worker."""


def list_scoring_calls(source: Run | Path) -> list[Callable[[], Any]]:
    """Return calls for the run's `Evaluation` and its controls' measures. With a path they can be pickled."""
    return [partial(_evaluate_run, source), partial(_compute_control_measures, source)]


def _evaluate_run(source: Run | Path) -> Evaluation:
    return _open_run(source).evaluate().result


def _compute_control_measures(source: Run | Path) -> dict[str, Estimate]:
    run = _open_run(source)
    assert run.test is not None
    return compute_controls(run.problem, run.draws(), run.test.sentences, run.plan.seed, run.has_intervals).measures


def _open_run(source: Run | Path) -> Run:
    return source if isinstance(source, Run) else load(source)
