"""A worker's tasks: sampling one segment of one chain, and scoring draws. A task touches no file."""

import operator
import pickle
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ubpcfg._numba import NOTICE
from ubpcfg.evaluation.scoring import Scorer
from ubpcfg.fitting.pools import Pool
from ubpcfg.model.base import compute_log_base
from ubpcfg.model.problem import Problem
from ubpcfg.model.settings import Settings
from ubpcfg.sampler.kernel import GibbsKernel
from ubpcfg.signs.inventory import Inventory, Sentence
from ubpcfg.signs.ragged import pack_rows
from ubpcfg.storage.draw_store import PackedDraw, unpack_draw
from ubpcfg.storage.run_data import ChainState, SegmentResult
from ubpcfg.storage.schedule import Segment

TEST_QUANTITIES = ("coverage", "perplexity")

_TRIVIAL_SENTENCES: list[Sentence] = [("a", "a"), ("a", "b"), ("b",)]
_table_cache = threading.local()  # by thread, because a Dask worker runs several chains at once


class HeldOutScores(NamedTuple):
    """A draw's scores on the test set."""

    quantities: np.ndarray  # TEST_QUANTITIES
    log_prob: np.ndarray  # by utterance


def serialize_job(problem: Problem, test: list[Sentence] | None) -> bytes:
    """Pickle what all the tasks of a run share, without the cached tables that a worker can rebuild."""
    return pickle.dumps((replace(problem, inventory=replace(problem.inventory)), test))


def initialize_chains(problem: Problem, chain_count: int, seed: int) -> list[ChainState]:
    """Return the first state of each chain."""
    kernel = GibbsKernel(problem)
    return [kernel.initialize_chain(seed, chain_index) for chain_index in range(chain_count)]


def sample_segment(job: bytes, state: ChainState, segment: Segment, warmup: int) -> SegmentResult:
    """Advance a chain by one segment of a run with `warmup` sweeps of warm-up."""
    kernel, _ = _load_job(job)
    return kernel.sample_segment(state, segment, warmup)


def score_draws(job: bytes, draws: Sequence[PackedDraw], dtypes: Mapping[str, np.dtype]) -> list[HeldOutScores]:
    """Score the job's test set under each draw."""
    _, scorer = _load_job(job)
    assert scorer is not None
    scores = scorer.score_draws(unpack_draw(draw, dtypes) for draw in draws)
    quantities = np.stack([getattr(scores, name) for name in TEST_QUANTITIES], axis=1)
    return list(map(HeldOutScores, quantities, scores.log_prob.astype(np.float32), strict=True))


def compile_for_workers(settings: Settings, has_test_set: bool) -> None:
    """Put all that the tasks call in the disk cache, so that workers load it and none compiles."""
    Problem.of(_TRIVIAL_SENTENCES, settings)
    _compile_sampler(settings)
    if has_test_set:
        _compile_scorer(settings)


def build_problem_in_pool(pool: Pool, sentences: Sequence[Sentence], settings: Settings, has_test_set: bool) -> Problem:
    """Do the work of `Problem.of` and `compile_for_workers` at the same time, in different processes."""
    calls: list[tuple[Any, ...]] = [(_compile_sampler, settings), (_call_quietly, Problem.of, sentences, settings)]
    if has_test_set:
        calls.append((_call_quietly, _compile_scorer, settings))
    return pool(operator.call, calls)[1]


def _call_quietly(function: Callable[..., Any], *arguments: Any) -> Any:
    """Leave the notice of compilation to the process that compiles the sampler."""
    has_logged, NOTICE.has_logged = NOTICE.has_logged, True
    try:
        return function(*arguments)
    finally:
        NOTICE.has_logged = has_logged


def _create_trivial_state(settings: Settings) -> tuple[Problem, ChainState]:
    """The inventory is given, so that this process does not wait for alignment to compile."""
    inventory = Inventory(("a", "b"), pack_rows([])).restrict_to_anchored(_TRIVIAL_SENTENCES)
    log_base = compute_log_base(inventory, _TRIVIAL_SENTENCES, settings)
    problem = Problem(settings, _TRIVIAL_SENTENCES, inventory, log_base)
    return problem, initialize_chains(problem, chain_count=1, seed=0)[0]


def _compile_sampler(settings: Settings) -> None:
    problem, state = _create_trivial_state(settings)
    sample_segment(serialize_job(problem, None), state, Segment(0, 1, thin=1), warmup=0)


def _compile_scorer(settings: Settings) -> None:
    problem, state = _create_trivial_state(settings)
    Scorer(problem, _TRIVIAL_SENTENCES).score_draws([state.draw])


def clear_table_cache() -> None:
    """Free this thread's tables."""
    vars(_table_cache).clear()


def _load_job(job: bytes) -> tuple[GibbsKernel, Scorer | None]:
    """Return the kernel and the scorer of a job, whose tables are built once in each worker."""
    if getattr(_table_cache, "job", None) != job:
        clear_table_cache()
        problem, test = pickle.loads(job)
        _table_cache.tables = GibbsKernel(problem), Scorer(problem, test, "signs") if test else None
        _table_cache.job = job
    return _table_cache.tables
