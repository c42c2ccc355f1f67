"""Advancing all chains together, a segment at a time, until they converge or their budget ends."""

from __future__ import annotations

import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib.metadata import version
from itertools import batched
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ubpcfg.convergence import summarize_draws
from ubpcfg.corpus import Corpus
from ubpcfg.fitting import worker
from ubpcfg.fitting.pools import Pool
from ubpcfg.model.problem import Problem
from ubpcfg.storage.draw_store import BASE_DTYPE, DrawStore
from ubpcfg.storage.run_data import ChainState, RunData, SegmentResult
from ubpcfg.storage.schedule import SamplingSchedule, Segment
from ubpcfg.storage.verdict import Verdict

if TYPE_CHECKING:
    import pandas as pd

_MAX_GROWTH = 2  # of the length between two checks, since an ESS far below its threshold is a poor estimate
_log = logging.getLogger(__name__)


def create_run(
    problem: Problem,
    train: Corpus,
    test: Corpus | None,
    plan: SamplingSchedule,
    states: list[ChainState],
    directory: Path | None,
) -> RunData:
    """Return a run without draws, whose chains begin at `states` and whose trees will be kept in `directory`."""
    template = states[0].draw
    if problem.site_shapes:
        template = template._replace(log_base=problem.log_base.astype(BASE_DTYPE))
    return RunData(
        problem,
        train,
        test,
        plan,
        version("ubpcfg"),
        draw_sweeps=np.zeros(0, np.int64),
        quantities={},
        store=DrawStore.create_empty(template, plan.chains, directory),
        acceptance=[state.acceptance for state in states],
        verdict=None,
        states=states,
        completed_sweeps=0,
        next_check=plan.min_length,
    )


def sample_segments(run: RunData, pool: Pool) -> Iterator[RunData]:
    """Yield the run after each segment, and last with its verdict. Sampling can resume from any of them."""
    plan = run.plan
    job = worker.serialize_job(run.problem, run.test.sentences if run.test else None)
    scorer = _TestSetScorer(run, job, pool)
    run = replace(run, quantities=_omit_test_quantities(run.quantities), test_log_prob=None)
    while True:
        has_converged = False
        if not plan.draws and run.length == run.next_check:
            summary = _diagnose_run(run, scorer)
            has_converged = Verdict.from_summary(summary, plan.max_r_hat, plan.min_ess).converged
            r_hat = summary["r_hat"].max()
            ess = summary["ess_bulk"].min()
            _log.info(f"After {run.length:,} sweeps: largest R-hat {r_hat:.3f}, smallest bulk ESS {ess:,.0f}.")
            run = replace(run, next_check=predict_next_check(plan, run.length, ess))
        if has_converged or run.length == plan.max_length:
            yield _finish_run(run, scorer)
            return
        run = _sample_next_segment(run, job, pool)
        yield run


def predict_next_check(plan: SamplingSchedule, length: int, ess: float) -> int:
    """Predict the length at which a run will have converged, taking the ESS to be proportional to the length.

    Parameters
    ----------
    plan
        The schedule of an open-ended run.
    length
        The length at a check that has failed.
    ess
        The least bulk ESS at that check, or NaN if no quantity has one.

    Returns
    -------
    int
        A length above `length` at which the run can stop.
    """
    growth = min(plan.min_ess / ess, _MAX_GROWTH) if ess > 0 else _MAX_GROWTH
    return plan.find_next_stop(max(length, math.ceil(growth * length) - 1))


class _TestSetScorer:
    """Scores each draw once, and only on demand: that costs about a sweep, and thinning discards most draws."""

    def __init__(self, run: RunData, job: bytes, pool: Pool) -> None:
        self._job = job
        self._pool = pool
        self._scores: dict[tuple[int, int], worker.HeldOutScores] = {}  # by chain and sweep
        if run.test_log_prob is not None and run.quantities.keys() >= set(worker.TEST_QUANTITIES):
            quantities = np.stack([run.quantities[name] for name in worker.TEST_QUANTITIES], axis=-1)
            for chain, index in np.ndindex(run.store.shape):
                scores = worker.HeldOutScores(quantities[chain, index], run.test_log_prob[chain, index])
                self._scores[chain, run.draw_sweeps[index]] = scores

    def add_scores(self, run: RunData) -> RunData:
        """Return the run with the quantities and the log probabilities of its test set, if it has one."""
        if run.test is None:
            return run
        chains = range(run.plan.chains)
        unscored = [index for index, sweep in enumerate(run.draw_sweeps) if (0, sweep) not in self._scores]
        for indices in batched(unscored, run.plan.segment_draws, strict=False):
            calls = [
                (self._job, [run.store.read_packed_draw(chain, index) for index in indices], run.store.dtypes)
                for chain in chains
            ]
            for chain, batch in enumerate(self._pool(worker.score_draws, calls)):
                for index, scores in zip(indices, batch, strict=True):
                    self._scores[chain, run.draw_sweeps[index]] = scores
        rows = [[self._scores[chain, sweep] for sweep in run.draw_sweeps] for chain in chains]
        quantities = np.array([[scores.quantities for scores in row] for row in rows])
        return replace(
            run,
            quantities=run.quantities | dict(zip(worker.TEST_QUANTITIES, np.moveaxis(quantities, -1, 0), strict=True)),
            test_log_prob=np.array([[scores.log_prob for scores in row] for row in rows]),
        )


def _omit_test_quantities(quantities: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {name: values for name, values in quantities.items() if name not in worker.TEST_QUANTITIES}


def _diagnose_run(run: RunData, scorer: _TestSetScorer) -> pd.DataFrame:
    """Summarize the quantities. Those of the test set are left out while any other has not converged."""
    summary = summarize_draws(run.quantities, run.plan.max_r_hat, run.plan.min_ess)
    if run.test is not None and summary["passed"].all():
        return summarize_draws(scorer.add_scores(run).quantities, run.plan.max_r_hat, run.plan.min_ess)
    return summary


def _finish_run(run: RunData, scorer: _TestSetScorer) -> RunData:
    plan = run.plan
    run = scorer.add_scores(run)
    verdict = Verdict.from_summary(
        summarize_draws(run.quantities, plan.max_r_hat, plan.min_ess), plan.max_r_hat, plan.min_ess
    )
    # A converged run that is resumed must be checked before it samples, since its thresholds may be unchanged.
    next_check = run.length if verdict.converged or plan.draws else run.next_check
    return replace(run, verdict=verdict, next_check=next_check)


def _sample_next_segment(run: RunData, job: bytes, pool: Pool) -> RunData:
    segment = run.plan.plan_segment(run.completed_sweeps)
    results = pool(worker.sample_segment, [(job, state, segment, run.plan.warmup) for state in run.states])
    return add_segment(run, segment, results)


def add_segment(run: RunData, segment: Segment, results: Sequence[SegmentResult]) -> RunData:
    """Return the run after a segment, given each chain's result."""
    if not segment.truncated:
        run = replace(run, states=[result.state for result in results], completed_sweeps=segment.start + segment.sweeps)
    return _append_draws(run, segment, results) if segment.thin else run


def _append_draws(run: RunData, segment: Segment, results: Sequence[SegmentResult]) -> RunData:
    """Add a segment's draws. They replace those that it gave before, if it was then truncated."""
    start_length = segment.start - run.plan.warmup
    new_sweeps = start_length + np.arange(segment.thin, segment.sweeps + 1, segment.thin)
    draw_sweeps = np.append(run.draw_sweeps, new_sweeps)
    is_current = np.append(run.draw_sweeps <= start_length, np.ones(len(new_sweeps), bool))
    kept = np.flatnonzero(is_current & run.plan.mask_kept_draws(draw_sweeps))
    return replace(
        run,
        draw_sweeps=draw_sweeps[kept],
        quantities=_append_columns(run.quantities, [result.quantities for result in results], kept),
        nuts_statistics=_append_columns(run.nuts_statistics, [result.nuts_statistics for result in results], kept),
        store=run.store.append_draws([result.draws for result in results]).select_draws(kept),
        acceptance=[result.state.acceptance for result in results],
    )


def _append_columns(
    tables: dict[str, np.ndarray], chains: Sequence[dict[str, np.ndarray]], kept: np.ndarray
) -> dict[str, np.ndarray]:
    """Append each chain's values to tables by chain and draw, and select the `kept` draws."""
    appended = {}
    for name in chains[0]:
        new_values = np.stack([chain[name] for chain in chains])
        appended[name] = np.hstack([tables.get(name, new_values[:, :0]), new_values])[:, kept]
    return appended
