"""A study's results as tidy tables. `ubpcfg.study` lists them."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from ubpcfg.comparison.entries import ABSTRACT, NGRAM, make_abstract_entry
from ubpcfg.comparison.order.ranking import OrderComparison
from ubpcfg.comparison.ranking import Comparison
from ubpcfg.corpus.age import describe_ages
from ubpcfg.evaluation.estimates import Estimate, estimate_statistic
from ubpcfg.evaluation.intervals import CENTRAL_QUANTILES
from ubpcfg.evaluation.scoring import compute_coverage, compute_perplexity
from ubpcfg.presentation.formats import SHARES
from ubpcfg.reporting import rivals, validation, word_order
from ubpcfg.reporting.scores import mark_pairs
from ubpcfg.studies.abstract import AbstractScores
from ubpcfg.studies.fits import FitSpec
from ubpcfg.studies.reading import DataSplit
from ubpcfg.studies.rivals import RivalScores
from ubpcfg.studies.scoring import ScoredFit, estimate_predictive_perplexities, name_test_measure

Row = dict[str, Any]
AbstractScoresByKey = dict[tuple[str, bool], AbstractScores]

NO_CLASSES = "none"
USAGE_BASED = "UB-PCFG"
ABSTRACT_ALL = "abstract, all"
ABSTRACT_SAME = "abstract, same"
RATIO = "ratio"
TABLE_NAMES = (
    *("samples", "exclusions", "experiment1", "inserts", "perplexity", "experiment2", "experiment3", "ranking"),
    *("differences", "grid", "folds", "cross_validation", "development", "learning_curves", "fits", "baselines"),
    *("diagnostics", "utterances", "signs", *word_order.TABLE_NAMES, *rivals.TABLE_NAMES, *validation.TABLE_NAMES),
)


def make_tables(
    splits: dict[str, DataSplit],
    scored_fits: list[ScoredFit],
    abstracts: AbstractScoresByKey,
    rival_scores: dict[str, RivalScores],
) -> dict[str, pd.DataFrame]:
    """Return the tables by name, without those of analyses that the study does not have."""

    def select_analysis(analysis: str) -> list[ScoredFit]:
        return [scored for scored in scored_fits if scored.fit.analysis == analysis]

    main = select_analysis("main")
    first_variant_fits = {scored.fit.sample: scored for scored in main[: len(splits)]}
    comparisons = _compare_models(main, abstracts, rival_scores)
    rows: dict[str, Iterable[Row]] = {
        "samples": (_describe_sample(name, split) for name, split in splits.items()),
        "exclusions": _tabulate_exclusions(splits),
        "experiment1": _tabulate_measures(main),
        "inserts": (
            _make_row(scored, outcome=name, share=share) for scored in main for name, share in scored.outcomes.items()
        ),
        "perplexity": (
            row for scored in main for row in _tabulate_perplexities(scored, abstracts.get((scored.fit.sample, True)))
        ),
        "experiment2": (row for scored in main for row in _tabulate_test_sets(scored, splits)),
        "experiment3": _tabulate_class_conditions(first_variant_fits, select_analysis("classes")),
        "ranking": (
            {"sample": name, **row, "utterances": int(comparison.common.sum())}
            for name, comparison in comparisons.items()
            for row in comparison.table.to_dict("records")
        ),
        "differences": (
            {"sample": name, **row}
            for name, comparison in comparisons.items()
            for row in mark_pairs(comparison.pairs(), comparison.table).to_dict("records")
        ),
        "grid": _tabulate_grid(first_variant_fits, select_analysis("grid")),
        "folds": _tabulate_measures(select_analysis("cross_validation")),
        "cross_validation": _average_folds(select_analysis("cross_validation")),
        "development": _tabulate_measures(select_analysis("development")),
        "learning_curves": _tabulate_measures(select_analysis("learning_curves")),
        "fits": (describe_fit(scored.fit) | scored.sampling_summary for scored in scored_fits),
        "baselines": (_describe_baseline(*key, abstract) for key, abstract in abstracts.items()),
        "diagnostics": _tabulate_diagnostics(scored_fits, abstracts),
        "utterances": (_make_row(scored, **row) for scored in main for row in scored.utterances.to_dict("records")),
        "signs": (_make_row(scored, **row) for scored in main for row in scored.signs.to_dict("records")),
    }
    tables = {name: pd.DataFrame(list(table_rows)) for name, table_rows in rows.items()}
    tables |= _concatenate_tables(_iterate_task_tables(splits, main, rival_scores))
    return {name: table for name, table in tables.items() if len(table)}


def _iterate_task_tables(
    splits: dict[str, DataSplit], main: list[ScoredFit], rival_scores: dict[str, RivalScores]
) -> Iterator[tuple[Row, dict[str, pd.DataFrame]]]:
    """Yield the tables of the rival accounts, word order and gold trees, after the columns that identify them."""
    for sample, scores in rival_scores.items():
        yield {"sample": sample}, scores.tables
        runs = [scored for scored in main if scored.fit.sample == sample]
        if entries := {scored.fit.variant: scored.order_entry for scored in runs if scored.order_entry}:
            split = splits[sample]
            comparison = OrderComparison(entries | scores.order_entries, split.test.sentences, split.train.sentences)
            yield {"sample": sample}, word_order.tabulate_order(comparison)
        for scored in runs:
            yield {"sample": sample, "variant": scored.fit.variant}, scored.gold_tables


def _concatenate_tables(parts: Iterable[tuple[Row, dict[str, pd.DataFrame]]]) -> dict[str, pd.DataFrame]:
    frames = defaultdict(list)
    for keys, tables in parts:
        for name, table in tables.items():
            if len(table):
                frames[name].append(table.assign(**keys)[[*keys, *table]])
    return {name: pd.concat(tables, ignore_index=True) for name, tables in frames.items()}


def _make_row(scored: ScoredFit, **values: Any) -> Row:
    converged = scored.has_converged(values.get("measure", ""))
    return {"sample": scored.fit.sample, "variant": scored.fit.variant, **values, "converged": converged}


def _tabulate_measures(scored_fits: Iterable[ScoredFit], **columns: Any) -> Iterator[Row]:
    for scored in scored_fits:
        for name, value in scored.measures.items():
            yield _make_row(scored, **columns, **scored.fit.extra_columns, measure=name, **value._asdict())


def _describe_sample(name: str, split: DataSplit) -> Row:
    train, held_out, test = split
    ages = [transcript.age for transcript in train.transcripts + held_out.transcripts]
    return {
        "sample": name,
        "ages": describe_ages(ages),
        "transcripts": len(train.transcripts),
        "utterances": len(train),
        "words": train.n_words,
        "test_transcripts": len(held_out.transcripts),
        "test_utterances": len(test),
        "test_words": test.n_words,
        "target_forms": train.replaced + held_out.replaced,
        "guessed_tags": train.guessed + held_out.guessed,
    }


def _tabulate_exclusions(splits: dict[str, DataSplit]) -> Iterator[Row]:
    for name, split in splits.items():
        for part, corpus in (("training", split.train), ("test", split.held_out)):
            for reason, number in corpus.excluded.items():
                yield {"sample": name, "part": part, "reason": reason, "utterances": number}
        dropped = len(split.held_out) - len(split.test)
        yield {"sample": name, "part": "test", "reason": "one word or a duplicate", "utterances": dropped}


def _tabulate_perplexities(scored: ScoredFit, abstract: AbstractScores | None) -> Iterator[Row]:
    """Figure 5. Each UB-PCFG draw is paired with a draw of the abstract PCFG, which parses all that it does."""
    yield _make_row(scored, model=USAGE_BASED, **scored.measures["perplexity"]._asdict())
    if abstract is None:
        return
    lengths = scored.utterances["words"].to_numpy()
    abstract_log_prob = abstract.log_prob.reshape(-1, len(lengths))
    estimate = partial(estimate_statistic, seed=scored.fit.options["seed"])
    paired_scores = (scored.log_prob, abstract_log_prob, lengths)

    def compute_paired_perplexity(
        log_usage_based: np.ndarray, log_abstract: np.ndarray, words: np.ndarray
    ) -> np.ndarray:
        return compute_perplexity(np.where(np.isfinite(log_usage_based), log_abstract, -np.inf), words)

    def compute_ratio(log_usage_based: np.ndarray, log_abstract: np.ndarray, words: np.ndarray) -> np.ndarray:
        abstract_perplexity = compute_paired_perplexity(log_usage_based, log_abstract, words)
        return compute_perplexity(log_usage_based, words) / abstract_perplexity

    values = {
        ABSTRACT_ALL: estimate(compute_perplexity, abstract_log_prob, lengths),
        ABSTRACT_SAME: estimate(compute_paired_perplexity, *paired_scores, intervals=scored.entry.has_intervals),
        RATIO: estimate(compute_ratio, *paired_scores, intervals=scored.entry.has_intervals),
    }
    for model, value in values.items():
        converged = abstract.verdict.converged and (scored.converged or model == ABSTRACT_ALL)
        yield _make_row(scored, model=model, **value._asdict()) | {"converged": converged}


def _tabulate_test_sets(scored: ScoredFit, splits: dict[str, DataSplit]) -> Iterator[Row]:
    for test in splits:
        measures = scored.measures if test == scored.fit.sample else scored.other_test_measures.get(test, {})
        for name in ("coverage", "perplexity"):
            row = _make_row(scored, test=test, measure=name, **measures.get(name, Estimate(math.nan))._asdict())
            yield row | {"converged": scored.has_converged(name_test_measure(name, test))}


def _tabulate_class_conditions(first_variant_fits: dict[str, ScoredFit], replaced: list[ScoredFit]) -> Iterator[Row]:
    """Perplexity would be confounded with the condition, so it is left out. A gain is over the condition before."""
    for sample in dict.fromkeys(scored.fit.sample for scored in replaced):
        previous = None
        for scored in [first_variant_fits[sample], *(scored for scored in replaced if scored.fit.sample == sample)]:
            condition = scored.fit.condition or NO_CLASSES
            yield from (
                row for row in _tabulate_measures([scored], condition=condition) if "perplexity" not in row["measure"]
            )
            if previous:
                gain = estimate_statistic(
                    lambda new, old: compute_coverage(new) - compute_coverage(old),
                    scored.log_prob,
                    previous.log_prob,
                    seed=scored.fit.options["seed"],
                    intervals=scored.entry.has_intervals and previous.entry.has_intervals,
                )
                gain = gain._replace(mean=scored.measures["coverage"].mean - previous.measures["coverage"].mean)
                row = _make_row(scored, condition=condition, measure="gain", **gain._asdict())
                yield row | {"converged": scored.converged and previous.converged}
            previous = scored


def _compare_models(
    main: list[ScoredFit], abstracts: AbstractScoresByKey, rival_scores: dict[str, RivalScores]
) -> dict[str, Comparison]:
    """Return a comparison for each sample, unless no utterance can be scored by all."""
    comparisons = {}
    for sample in dict.fromkeys(scored.fit.sample for scored in main):
        runs = [scored for scored in main if scored.fit.sample == sample]
        entries = {scored.fit.variant: scored.entry for scored in runs} | {NGRAM: runs[0].ngram}
        entries |= rival_scores[sample].entries
        if abstract := abstracts.get((sample, False)):
            entries[ABSTRACT] = make_abstract_entry(abstract.log_prob, abstract.description, abstract.verdict)
        if np.isfinite(sum(entry.log_prob for entry in entries.values())).any():
            comparisons[sample] = Comparison(entries, runs[0].fit.test.sentences)
    return comparisons


def _tabulate_grid(first_variant_fits: dict[str, ScoredFit], points: list[ScoredFit]) -> Iterator[Row]:
    """Each sample's main fit comes first. Predictive perplexities are on the utterances that all its points score."""
    for sample in dict.fromkeys(scored.fit.sample for scored in points):
        runs = [first_variant_fits[sample], *(scored for scored in points if scored.fit.sample == sample)]
        common = np.isfinite(sum(scored.entry.log_prob for scored in runs))
        for scored in runs:
            shared = estimate_predictive_perplexities(scored.fit, scored.entry, scored.ngram, common)
            settings = {name: value for name, value in scored.fit.settings.in_use.items() if _is_varied(name, runs)}
            condition = scored.fit.condition or scored.fit.variant
            yield from _tabulate_measures(
                [scored._replace(measures=scored.measures | shared)], condition=condition, **settings
            )


def _is_varied(setting: str, runs: list[ScoredFit]) -> bool:
    return len({getattr(scored.fit.settings, setting) for scored in runs}) > 1


def _average_folds(folds: list[ScoredFit]) -> Iterator[Row]:
    """The mean of the folds with a 95% t interval. Folds share training data, so it is only approximate."""
    for sample in dict.fromkeys(scored.fit.sample for scored in folds):
        runs = [scored for scored in folds if scored.fit.sample == sample]
        for name in runs[0].measures:
            values = pd.Series([scored.measures[name].mean for scored in runs]).dropna()
            margin = stats.t.ppf(CENTRAL_QUANTILES[1], len(values) - 1) * values.sem()
            bounds = (0, 1) if name in SHARES else (-np.inf, np.inf)
            low, high = np.clip([values.mean() - margin, values.mean() + margin], *bounds)
            row = _make_row(runs[0], measure=name, folds=len(values), mean=values.mean(), low=low, high=high)
            yield row | {
                "lowest": values.min(),
                "highest": values.max(),
                "converged": all(scored.has_converged(name) for scored in runs),
            }


def describe_fit(fit: FitSpec) -> Row:
    names = {"fit": fit.name, "analysis": fit.analysis, "sample": fit.sample, "variant": fit.variant}
    sizes = {"utterances": len(fit.train), "test_utterances": len(fit.test)}
    return names | {"condition": fit.condition, "model": fit.model_description} | sizes


def _describe_purpose(by_draw: bool) -> str:
    return "single draws" if by_draw else "predictive"


def _describe_baseline(sample: str, by_draw: bool, abstract: AbstractScores) -> Row:
    names = {"sample": sample, "chosen_for": _describe_purpose(by_draw), "settings": abstract.description}
    chain_count, draw_count, _ = abstract.log_prob.shape
    sampled = {
        "chains": chain_count,
        "draws": chain_count * draw_count,
        "max_r_hat": abstract.diagnostics["r_hat"].max(),
    }
    return names | sampled | {"converged": abstract.verdict.converged}


def _tabulate_diagnostics(scored_fits: list[ScoredFit], abstracts: AbstractScoresByKey) -> Iterator[Row]:
    tables = {scored.fit.name: scored.diagnostics for scored in scored_fits}
    tables |= {
        f"{name}, {ABSTRACT}, {_describe_purpose(by_draw)}": abstract.diagnostics
        for (name, by_draw), abstract in abstracts.items()
    }
    return ({"fit": name, **row} for name, table in tables.items() for row in table.reset_index().to_dict("records"))
