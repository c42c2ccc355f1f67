"""What a study measures in each run."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ubpcfg.comparison.entries import make_ngram_entry, make_run_entry
from ubpcfg.comparison.order.entries import OrderEntry, make_run_order_entry
from ubpcfg.comparison.ranking import Entry
from ubpcfg.convergence import summarize_draws
from ubpcfg.errors import InputError
from ubpcfg.evaluation.controls import compute_controls
from ubpcfg.evaluation.estimates import Estimate, estimate_share, estimate_statistic
from ubpcfg.evaluation.intervals import Interval
from ubpcfg.evaluation.scoring import Scorer, compute_coverage, compute_perplexity
from ubpcfg.reporting.summaries import compute_outcome_shares, tabulate_likeliest_signs
from ubpcfg.reporting.validation import tabulate_validation
from ubpcfg.run import Run, load
from ubpcfg.signs.inventory import Sentence
from ubpcfg.storage.verdict import Verdict
from ubpcfg.studies.fits import FitSpec
from ubpcfg.studies.storage import get_run_path
from ubpcfg.validation.runs import validate
from ubpcfg.validation.treebank import Treebank

_SUPPORTS = ("rules", "candidates")


class ExtraTasks(NamedTuple):
    """What a fit is scored on besides the measures of its own test set."""

    other_test_sets: dict[str, list[Sentence]]
    order_draw_count: int = 0  # 0 leaves out the word-order task
    gold: Treebank | None = None


class ScoredFit(NamedTuple):
    fit: FitSpec
    sampling_summary: dict[str, Any]  # how it was sampled, and whether it converged
    diagnostics: pd.DataFrame
    measures: dict[str, Estimate]
    log_prob: np.ndarray  # by draw and test utterance
    entry: Entry
    ngram: Entry
    outcomes: dict[str, float]
    utterances: pd.DataFrame
    signs: pd.DataFrame
    other_test_measures: dict[str, dict[str, Estimate]]  # by the name of a test set: coverage and perplexity
    order_entry: OrderEntry | None
    gold_tables: dict[str, pd.DataFrame]
    remarks: list[str]

    @property
    def converged(self) -> bool:
        return bool(self.entry.converged)

    def has_converged(self, measure: str) -> bool:
        """Return whether the fit has converged and, if `measure` is diagnosed, that too."""
        return self.converged and measure not in self.sampling_summary["not_converged"].split()


def score_fit(fit: FitSpec, directory: Path, tasks: ExtraTasks) -> ScoredFit:
    """Compute every measure of a finished fit, over all its draws, and do its `tasks`."""
    run = load(get_run_path(fit, directory))
    sentences = fit.test.sentences
    evaluation = run.evaluate().result
    control_results = compute_controls(run.problem, run.draws(), sentences, run.plan.seed, run.has_intervals)
    entry = make_run_entry(run, evaluation)
    ngram = make_ngram_entry(run.train.sentences, sentences)
    measures = estimate_quantities(run) | control_results.measures
    is_scored_by_both = np.isfinite(entry.log_prob + ngram.log_prob)
    measures |= estimate_predictive_perplexities(fit, entry, ngram, is_scored_by_both)
    measures |= {"test_inserts": Estimate(*evaluation.inserts), "mlu": Estimate(run.train.n_words / len(run.train))}
    other_test_measures, measures_by_draw = _score_other_test_sets(run, tasks.other_test_sets)
    measures_by_draw |= control_results.by_draw
    if fit.analysis in ("main", "grid"):
        for name, is_parsed in _parse_with_supports(run, sentences).items():
            measures[name] = estimate_share(is_parsed, run.plan.seed, run.has_intervals)
            measures_by_draw[name] = is_parsed.mean(-1)
    sampling_summary, diagnostics = summarize_sampling(run, measures_by_draw)
    order_entry = None
    if tasks.order_draw_count:
        order_entry = make_run_order_entry(run, sentences, draw_count=tasks.order_draw_count)
    gold_tables = {}
    remarks = []
    if tasks.gold:
        try:
            gold_tables = tabulate_validation(validate(run, tasks.gold, seed=run.plan.seed))
        except InputError as error:  # known only after fitting, and no reason to lose the study's other results
            remarks.append(f"{fit.name} is not validated: {error}.")
    return ScoredFit(
        fit=fit,
        sampling_summary=sampling_summary,
        diagnostics=diagnostics,
        measures=measures,
        log_prob=control_results.log_prob,
        entry=entry,
        ngram=ngram,
        outcomes=compute_outcome_shares(evaluation),
        utterances=evaluation.by_utterance(),
        signs=tabulate_likeliest_signs(run),
        other_test_measures=other_test_measures,
        order_entry=order_entry,
        gold_tables=gold_tables,
        remarks=remarks,
    )


def name_test_measure(measure: str, test: str) -> str:
    """Return the name, in diagnostics, of a measure on another sample's test set. It has no spaces."""
    return f"{measure}@{test.replace(' ', '_')}"


def estimate_quantities(run: Run) -> dict[str, Estimate]:
    return {name: Estimate(*Interval.from_draws(values, run.has_intervals)) for name, values in run.quantities.items()}


def summarize_sampling(
    run: Run, measures_by_draw: Mapping[str, np.ndarray] | None = None
) -> tuple[dict[str, Any], pd.DataFrame]:
    """Return how a run was sampled and whether it converged, and the diagnostics of each quantity and measure.

    `converged` is the run's own verdict. `not_converged` also names the failures among `measures_by_draw`.
    """
    measures = {name: values.reshape(run.shape) for name, values in (measures_by_draw or {}).items()}
    limits = (run.plan.max_r_hat, run.plan.min_ess)
    diagnostics = summarize_draws({**run.quantities, **measures}, *limits)
    failed_measures = Verdict.from_summary(diagnostics.loc[list(measures)], *limits).failed
    sampling_summary = {
        "chains": run.shape[0],
        "draws": run.shape[0] * run.shape[1],
        "warmup": run.plan.warmup,
        "sweeps": run.length,
        "max_r_hat": diagnostics["r_hat"].max(),
        "min_ess": diagnostics["ess_bulk"].min(),
        "converged": run.converged,
        "not_converged": " ".join([*run.failed, *failed_measures]),
    }
    return sampling_summary, diagnostics


def estimate_predictive_perplexities(fit: FitSpec, entry: Entry, ngram: Entry, mask: np.ndarray) -> dict[str, Estimate]:
    """Estimate the perplexities of a run and an n-gram on the test utterances that `mask` selects."""
    lengths = np.array(list(map(len, fit.test.sentences)))[mask]
    return {
        name: estimate_statistic(
            compute_perplexity, model.log_prob[mask], lengths, seed=fit.options["seed"], intervals=model.has_intervals
        )
        for name, model in {"predictive_perplexity": entry, "ngram_perplexity": ngram}.items()
    }


def _parse_with_supports(run: Run, sentences: list[Sentence]) -> dict[str, np.ndarray]:
    """Return, by the name of its coverage, whether each support parses each utterance in each draw."""
    scorer = Scorer(run.problem, sentences)
    is_parsed = np.array(
        [
            [np.isfinite(grammar.score_forests(scorer.forests)) for grammar in scorer.build_grammars(draw, *_SUPPORTS)]
            for draw in run.draws()
        ]
    )
    return {f"coverage_{support}": is_parsed[:, index] for index, support in enumerate(_SUPPORTS)}


def _score_other_test_sets(
    run: Run, tests: dict[str, list[Sentence]]
) -> tuple[dict[str, dict[str, Estimate]], dict[str, np.ndarray]]:
    """Return the estimates by test set and measure, and the values by `name_test_measure` and draw.

    All the test sets are scored together, since making a draw's grammar costs more than using it.
    """
    if not tests:
        return {}, {}
    scores = Scorer(run.problem, [sentence for test in tests.values() for sentence in test]).score_draws(run.draws())
    boundaries = np.cumsum([len(test) for test in tests.values()])[:-1]
    log_probs = np.split(scores.log_prob, boundaries, axis=1)
    estimate = partial(estimate_statistic, seed=run.plan.seed, intervals=run.has_intervals)
    estimates = {}
    by_draw = {}
    for name, log_prob, lengths in zip(tests, log_probs, np.split(scores.lengths, boundaries), strict=True):
        estimates[name] = {
            "coverage": estimate(compute_coverage, log_prob),
            "perplexity": estimate(compute_perplexity, log_prob, lengths),
        }
        by_draw[name_test_measure("coverage", name)] = compute_coverage(log_prob)
        by_draw[name_test_measure("perplexity", name)] = compute_perplexity(log_prob, lengths)
    return estimates, by_draw
