"""What is measured in one cell. Each `measure_` function is a task's, and returns what JSON can hold."""

import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from ubpcfg.corpus import Corpus
from ubpcfg.errors import InputError
from ubpcfg.evaluation.controls import compute_controls
from ubpcfg.evaluation.intervals import CENTRAL_QUANTILES
from ubpcfg.productivity.caregiver.comparison import compare_with_input
from ubpcfg.productivity.caregiver.scores import score_models
from ubpcfg.productivity.models import compute_gains
from ubpcfg.productivity.overlap import measure_overlap
from ubpcfg.productivity.rarefaction import estimate_matched_overlap
from ubpcfg.productivity.results import GAIN_LABELS
from ubpcfg.productivity.splits import Sample, Split, shuffle_words
from ubpcfg.productivity.summaries import ScoredSplit, summarise_sample
from ubpcfg.run import load
from ubpcfg.studies import storage
from ubpcfg.studies.fits import FitSpec
from ubpcfg.studies.scoring import estimate_quantities, summarize_sampling

INTERVAL_HALF_WIDTH = float(stats.norm.ppf(CENTRAL_QUANTILES[1]))
"""Of a 95% interval, in standard errors."""

_INPUT_RATIO = 4  # words of input for each of the child; a caregiver of a two-year-old says two to five times as many
_FIT_MEASURES = ("signs", "categories", "inserts", "coverage", "perplexity", "reversed", "ceiling", "repeats")
_FIT_INDEPENDENT_MEASURES = ("ceiling", "repeats")  # these depend on the utterances alone


class CellMeasure(NamedTuple):
    """A value with its 95% interval. What does not exist is NaN."""

    words: int  # the size of the sample that it is measured on
    mean: float
    low: float
    high: float
    null: float = math.nan
    converged: bool = True


def measure_fit(directory: Path, fit: FitSpec) -> dict[str, Any]:
    """Complete the cell's fit in `directory`, and compute the paper's measures. An interval is wide if one can be."""
    if not storage.is_finished(fit, directory):
        storage.complete_fit(fit, directory)
    run = load(storage.get_run_path(fit, directory))
    controls = compute_controls(run.problem, run.draws(), fit.test.sentences, run.plan.seed, run.has_intervals)
    run.store.file.close()
    estimates = estimate_quantities(run) | controls.measures
    measures = {}
    for name in _FIT_MEASURES:
        mean, low, high, wide_low, wide_high = estimates[name]
        interval = (low, high) if math.isnan(wide_low) else (wide_low, wide_high)
        converged = run.converged or name in _FIT_INDEPENDENT_MEASURES
        measures[name] = CellMeasure(fit.train.n_words, mean, *interval, converged=converged)
    sampling, diagnostics = summarize_sampling(run)
    return {"measures": measures, "sampling": sampling, "diagnostics": diagnostics.reset_index()}


def measure_gains(sample: Sample, splits: list[Split], words: int, seed: int) -> dict[str, Any]:
    """Compute the gains of `ubpcfg.measure_productivity`, with their nulls."""
    seed_sequence = np.random.SeedSequence(seed)
    rng = np.random.default_rng(seed_sequence.spawn(1)[0])
    scored_splits = []
    for index, real_split in enumerate(splits):
        for is_shuffled, split in ((False, real_split), (True, shuffle_words(real_split, rng))):
            train, test = ([token.words for token in tokens] for tokens in split)
            gains = compute_gains(train, test, seed_sequence.spawn(1)[0])
            scored_splits.append(ScoredSplit(index, is_shuffled, split, gains))
    summary = summarise_sample(sample, scored_splits)
    return {"measures": {name: CellMeasure(words, *getattr(summary, name)) for name in GAIN_LABELS}}


def measure_frame_overlap(corpus: Corpus, frames: list[str], caregiver: Corpus | None, seed: int) -> dict[str, Any]:
    """Compute the overlap at a matched number of tokens, and its difference from the caregiver's."""
    try:
        overlap = measure_overlap(corpus, frames, caregiver, model=False)
    except InputError as error:
        return {"remark": f"no overlap, since {str(error).partition('; give')[0]}"}
    counts = overlap.counts[["first", "second"]].to_numpy()
    columns = {"frame_tokens": overlap.tokens, "observed_overlap": overlap.observed, "yang_overlap": overlap.expected}
    result: dict[str, Any] = {"columns": columns, "measures": {}}
    if matched := estimate_matched_overlap(counts, np.random.default_rng(seed)):
        low, high = np.clip(matched.mean + INTERVAL_HALF_WIDTH * matched.standard_error * np.array([-1, 1]), 0, 1)
        result["measures"]["overlap"] = CellMeasure(matched.tokens, matched.mean, low, high, matched.null)
    else:
        result["remark"] = f"no matched overlap, since the two frames have only {overlap.tokens} tokens"
    if control := overlap.caregiver:
        difference = CellMeasure(control.tokens, control.difference, control.low, control.high)
        result["measures"]["overlap_difference"] = difference
    return result


def measure_input(child: Corpus, caregiver: Corpus, words: int, seed: int) -> dict[str, Any]:
    """Compare the cell with its input. The models learn from `words` words of the child."""
    result: dict[str, Any] = {"input_frames": compare_with_input(child, caregiver, models=False).frames}
    try:
        result["input_scores"], result["input_models"] = score_models(
            child, caregiver, words, _INPUT_RATIO * words, seed
        )
    except InputError as error:
        result["remark"] = f"no models of the input, since {error}"
    return result


def estimate_mean_length(lengths: list[int], word_count: int) -> CellMeasure:
    """Estimate an MLU, with an interval that treats the utterances as independent."""
    mean = float(np.mean(lengths))
    half_width = INTERVAL_HALF_WIDTH * float(stats.sem(lengths))
    return CellMeasure(word_count, mean, mean - half_width, mean + half_width)
