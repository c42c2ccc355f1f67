"""Runs and their tables as text and HTML."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from ubpcfg.convergence import supports_intervals
from ubpcfg.corpus.messages import format_count
from ubpcfg.corpus.overlap import compute_repeat_share
from ubpcfg.evaluation.intervals import Interval
from ubpcfg.storage.run_data import NUTS_MOVE, RunData

if TYPE_CHECKING:
    import pandas as pd

_FORMATS = {"r_hat": "{:.3f}", "ess_bulk": "{:,.0f}", "ess_tail": "{:,.0f}", "rate": "{:.2%}"}
_MIN_ROUNDED_VALUE = 1000  # from here on, four significant digits leave no decimals


def describe_run(run: RunData) -> list[str]:
    """Return lines on the model, the data, and how long the run was and why."""
    plan = run.plan
    chain_count, draw_count = run.store.shape
    if plan.draws:
        reason = "as asked"
    elif run.verdict and run.verdict.converged:
        reason = "when the diagnostics passed"
    else:
        reason = f"at the last check within the budget of {plan.max_sweeps:,}"
    lines = [f"Model: {run.problem.description}.", f"Training: {run.train}."]
    if run.test:
        repeat_share = compute_repeat_share(run.train.sentences, run.test.sentences)
        lines.append(f"Test: {run.test}; {repeat_share:.1%} of the utterances are verbatim repeats of training data.")
    if divergent_count := sum(proposed - accepted for proposed, accepted in _list_nuts_counts(run)):
        lines.append(f"NUTS diverged {format_count(divergent_count, 'time')}, so the sign prior's sites may be biased.")
    spacing = format_count(plan.compute_thinning(run.length - 1), "sweep")
    return [
        *lines,
        f"Draws: {format_count(chain_count, 'chain')} of {format_count(draw_count, 'draw')}, "
        f"{spacing} apart; seed {plan.seed}.",
        f"Length: {format_count(plan.warmup, 'sweep')} of warm-up, then {run.length:,}; stopped {reason}.",
    ]


def _list_nuts_counts(run: RunData) -> list[list[int]]:
    return [counts[NUTS_MOVE] for counts in run.acceptance if NUTS_MOVE in counts]


def tabulate_intervals(quantities: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """Tabulate the mean and the central 95% interval of each quantity, given by chain and draw."""
    import pandas as pd

    rows = [Interval.from_draws(values, supports_intervals(values.shape)) for values in quantities.values()]
    return pd.DataFrame(rows, pd.Index(list(quantities), name="quantity"), list(Interval._fields))


def format_as_text(table: pd.DataFrame) -> str:
    return _format_cells(table).to_string()


def format_as_html(table: pd.DataFrame) -> str:
    return _format_cells(table).to_html(border=0)


def convert_to_records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Return the rows for strict JSON, in which a number that is not finite is null."""
    return [
        {key: None if isinstance(value, float) and not math.isfinite(value) else value for key, value in row.items()}
        for row in table.to_dict("records")
    ]


def _format_cells(table: pd.DataFrame) -> pd.DataFrame:
    import pandas as pd

    index = table.index.set_names([None] * table.index.nlevels)
    return pd.DataFrame({name: [_format_cell(name, value) for value in table[name]] for name in table}, index)


def _format_cell(column: str, value: str | float) -> str:
    if isinstance(value, str):
        return value
    if np.isnan(value):
        return "-"
    default_format = "{:,.0f}" if abs(value) >= _MIN_ROUNDED_VALUE else "{:.4g}"
    return _FORMATS.get(column, default_format).format(value)
