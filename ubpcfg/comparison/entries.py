"""Runs and baselines as entries of a comparison."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ubpcfg.baselines.ngram import KneserNey, choose_ngram
from ubpcfg.comparison.ranking import Entry
from ubpcfg.convergence import supports_intervals
from ubpcfg.evaluation.measures import Evaluation, evaluate
from ubpcfg.fitting import defaults
from ubpcfg.fitting.variational import VariationalFit
from ubpcfg.run import Run
from ubpcfg.signs.inventory import Sentence
from ubpcfg.storage.verdict import Verdict

if TYPE_CHECKING:
    from ubpcfg.baselines.abstract import AbstractPCFG

NGRAM = "n-gram"
ABSTRACT = "abstract PCFG"


def make_run_entry(run: Run, evaluation: Evaluation) -> Entry:
    """Make the entry of a run from its evaluation on the test utterances."""
    predictive = evaluation.predictive
    return Entry(
        predictive.log_prob,
        run.problem.description,
        run.verdict,
        evaluation.coverage.mean,
        predictive.chain_log_prob,
        run.has_intervals,
    )


def score_fit(fit: Run | VariationalFit, test: Sequence[Sentence]) -> Entry:
    """Evaluate a run or a variational fit on `test`, and make its entry."""
    if isinstance(fit, Run):
        return make_run_entry(fit, evaluate(fit.problem, fit.draws(), test, shape=fit.shape, count_inserts=False))
    log_prob = evaluate(fit.problem, fit.grammars, test).predictive.log_prob
    return Entry(log_prob, fit.description, fit.verdict, has_intervals=False)


def make_ngram_entry(train: Sequence[Sentence], test: Sequence[Sentence]) -> Entry:
    """Choose and fit an n-gram model on `train`, and make its entry for `test`."""
    model = choose_ngram(train)
    return Entry(model.log_prob(test, given_two_or_more=True), describe_ngram(model))


def make_abstract_entry(log_prob: np.ndarray, description: str, verdict: Verdict) -> Entry:
    """Make an abstract PCFG's entry from log P(utterance | two or more words), by chain, draw and utterance.

    P(two or more words) is the same in all its draws, so averaging and conditioning commute.
    """
    chain_count, draw_count, _ = log_prob.shape
    chain_log_prob = np.logaddexp.reduce(log_prob, axis=1) - math.log(draw_count)
    return Entry(
        np.logaddexp.reduce(chain_log_prob, axis=0) - math.log(chain_count),
        description,
        verdict,
        chain_log_prob=chain_log_prob,
        has_intervals=supports_intervals((chain_count, draw_count)),
    )


def judge_abstract(diagnostics: pd.DataFrame) -> Verdict:
    """Return the verdict on a table from `AbstractPCFG.diagnose`, which uses the default thresholds."""
    return Verdict.from_summary(diagnostics, defaults.MAX_R_HAT, defaults.MIN_ESS)


def describe_ngram(model: KneserNey) -> str:
    return f"Kneser-Ney, order {model.order}"


def describe_abstract(model: AbstractPCFG) -> str:
    return ", ".join(f"{name} {value:g}" for name, value in vars(model.settings).items())
