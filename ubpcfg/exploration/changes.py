"""What changed between two runs: signs gained and lost, and slots that grew more or less productive.

Two fits can analyse the same speech differently, so a difference between posteriors is no evidence that the speech
changed. The tests here therefore count the utterances that match a sign, and not its uses in trees.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special, stats

from ubpcfg.errors import InputError
from ubpcfg.exploration.dispersion import estimate_dispersion
from ubpcfg.exploration.matches import Matches, UtteranceIndex
from ubpcfg.exploration.posterior_view import PosteriorView

MIN_MATCHES = 10
"""In both samples together for the test of frequency, which has no power with fewer; in each for that of diversity,
whose normal approximation fails with fewer."""

_SIDES = ("before", "after")
_CHANGES = ("gained", "lost", "more productive", "less productive", "kept", "uncertain")
_DIVERSITY_COLUMNS = ["slot", "diversity_before", "diversity_after", "more_productive", "less_productive"]
_TEST_COLUMNS = ["matches_before", "matches_after", "rise_p", "fall_p", *_DIVERSITY_COLUMNS]


class DiversityTest(NamedTuple):
    before: float
    after: float
    z_score: float


def tabulate_changes(
    runs: tuple[PosteriorView, PosteriorView],
    sign_tables: Sequence[pd.DataFrame],
    threshold: float,
    false_discovery_rate: float,
) -> pd.DataFrame:
    """`sign_tables` are the results of `tabulate_signs` for the two runs."""
    if not 0.5 < threshold <= 1:
        raise InputError(f"threshold must be above 0.5 and at most 1, not {threshold}")
    if not 0 < false_discovery_rate < 1:
        raise InputError(f"false_discovery_rate must be between 0 and 1, not {false_discovery_rate}")
    first, second = (signs[["sign", "slots", "probability", "per_1000"]] for signs in sign_tables)
    table = first.merge(second, "outer", on=["sign", "slots"], suffixes=("_before", "_after")).fillna(0)
    before = table["probability_before"]
    after = table["probability_after"]
    table = table.assign(gained=(1 - before) * after, lost=before * (1 - after))  # the posteriors are independent

    symbols = {
        text: run.problem.inventory.get_symbols(sign_index)
        for run, signs in zip(runs, sign_tables, strict=True)
        for sign_index, text in signs["sign"].items()
    }
    indexes = [UtteranceIndex(run.train) for run in runs]
    tests = pd.DataFrame([_test_sign(indexes, symbols[text]) for text in table["sign"]], columns=_TEST_COLUMNS)
    table = table.join(tests.astype(float).astype({"slot": "Int64"}))

    # A change that the posteriors do not support gets p = 1, so that it still counts among the tests made.
    is_gained = table["gained"] >= threshold
    is_lost = table["lost"] >= threshold
    one_sided_p = np.select([is_gained, is_lost], [table["rise_p"], table["fall_p"]], 1.0)
    frequency_p = np.where(table["rise_p"].notna(), 2 * one_sided_p, np.nan)
    is_kept = before * after >= threshold
    is_in_grammar = np.maximum(before, after) >= threshold
    diversity_p = 2 * np.minimum(table["more_productive"], table["less_productive"]).to_numpy()
    diversity_p[~is_in_grammar & ~np.isnan(diversity_p)] = 1
    q_values = _adjust_p_values(np.column_stack([frequency_p, diversity_p]), (table["slots"] > 0).to_numpy())
    frequency_changed, diversity_changed = (q_values <= false_discovery_rate).T

    has_risen = table["diversity_after"] > table["diversity_before"]
    conditions = [
        frequency_changed & is_gained,
        frequency_changed & is_lost,
        diversity_changed & has_risen,
        diversity_changed,
        is_kept,
    ]
    change_indices = np.select(conditions, range(len(conditions)), len(conditions))
    table["change"] = np.array(_CHANGES)[change_indices]
    table["q_value"] = np.where(frequency_changed, q_values[:, 0], np.fmin(*q_values.T))
    order = np.lexsort((-table[["per_1000_before", "per_1000_after"]].max(axis=1), change_indices))
    paired = [f"{name}_{side}" for name in ("probability", "per_1000", "matches") for side in _SIDES]
    columns = ["sign", "slots", "change", "q_value", *paired, "gained", "lost", *_DIVERSITY_COLUMNS]
    return table.iloc[order][columns].reset_index(drop=True)


def _adjust_p_values(p_values: np.ndarray, is_frame: np.ndarray) -> np.ndarray:
    """Benjamini and Hochberg's q-values, for frames and for concrete signs apart. NaN stands for no test."""
    q_values = np.full_like(p_values, np.nan)
    for family in (is_frame, ~is_frame):
        is_tested = family[:, None] & ~np.isnan(p_values)
        if is_tested.any():
            q_values[is_tested] = stats.false_discovery_control(p_values[is_tested].clip(0, 1))
    return q_values


def _test_sign(indexes: Sequence[UtteranceIndex], symbols: Sequence[str | None]) -> dict[str, Any]:
    """The values of `_TEST_COLUMNS` that exist for one sign."""
    if sum(len(index.find_candidates(symbols)) for index in indexes) < MIN_MATCHES:
        return {}
    matches = [index.find_matches(symbols) for index in indexes]
    counts = [len(side.fillers) for side in matches]
    if sum(counts) < MIN_MATCHES:
        return {}
    row: dict[str, Any] = {"matches_before": counts[0], "matches_after": counts[1]}
    row["rise_p"], row["fall_p"] = _test_frequency(matches, [index.transcript_sizes for index in indexes])
    slot_count = symbols.count(None)
    if slot_count and min(counts) >= MIN_MATCHES:
        tests = [compare_diversity(matches, slot) for slot in range(slot_count)]
        slot = int(np.argmax([abs(test.z_score) for test in tests]))
        tail = min(slot_count * special.ndtr(-abs(tests[slot].z_score)), 0.5)  # Bonferroni, for choosing the slot
        tails = (1 - tail, tail) if tests[slot].z_score > 0 else (tail, 1 - tail)
        row |= dict(zip(_DIVERSITY_COLUMNS, (slot + 1, tests[slot].before, tests[slot].after, *tails), strict=True))
    return row


def _test_frequency(matches: Sequence[Matches], sizes: Sequence[np.ndarray]) -> tuple[float, float]:
    """One-sided p-values for a rise and a fall: the binomial test of two rates, with counts divided by dispersion."""
    counts = [np.bincount(side.transcripts, minlength=len(size)) for side, size in zip(matches, sizes, strict=True)]
    dispersion = max(map(estimate_dispersion, counts, sizes, strict=True))
    before, after = (side.sum() / dispersion for side in counts)
    share_after = sizes[1].sum() / (sizes[0].sum() + sizes[1].sum())
    rise_p = special.betainc(after, before + 1, share_after) if after else 1.0
    fall_p = special.betainc(before, after + 1, 1 - share_after) if before else 1.0
    return float(rise_p), float(fall_p)


def compare_diversity(matches: Sequence[Matches], slot: int) -> DiversityTest:
    """Compare Simpson's diversity of one slot's fillers in two samples.

    A sample's variance is the largest of three estimates: from its own fillers, from those of both samples, and by
    the jackknife over its transcripts.
    """
    filler_ids, fillers = pd.factorize(np.array([each[slot] for side in matches for each in side.fillers], object))
    pooled_counts = np.bincount(filler_ids)
    diversities = []
    variance = 0.0
    for side, ids in zip(matches, np.split(filler_ids, [len(matches[0].fillers)]), strict=True):
        _, transcript_ranks = np.unique(side.transcripts, return_inverse=True)
        by_transcript = np.zeros((transcript_ranks.max() + 1, len(fillers)))
        np.add.at(by_transcript, (transcript_ranks, ids), 1)
        counts = by_transcript.sum(0)
        diversities.append(float(compute_diversity(counts)))
        variance += max(
            compute_diversity_variance(counts, len(ids)),
            compute_diversity_variance(pooled_counts, len(ids)),
            _compute_jackknife_variance(by_transcript),
        )
    before, after = diversities
    return DiversityTest(before, after, (after - before) / np.sqrt(variance) if variance else 0.0)


def compute_diversity(counts: np.ndarray) -> np.ndarray:
    """The probability that two different uses have different fillers, which are on the last axis of `counts`."""
    totals = counts.sum(-1)
    return 1 - (counts * (counts - 1)).sum(-1) / np.maximum(totals * (totals - 1), 1)


def compute_diversity_variance(counts: np.ndarray, use_count: int) -> float:
    """The variance of `compute_diversity`, a U-statistic, for `use_count` uses drawn in proportion to `counts`."""
    shares = counts / counts.sum()
    pair_probability = np.sum(shares**2)
    linear_part = 4 * (use_count - 2) * max(np.sum(shares**3) - pair_probability**2, 0)
    quadratic_part = 2 * pair_probability * (1 - pair_probability)
    return float(linear_part + quadratic_part) / (use_count * (use_count - 1))


def _compute_jackknife_variance(by_transcript: np.ndarray) -> float:
    estimates = compute_diversity(by_transcript.sum(0) - by_transcript)
    return float((len(estimates) - 1) * estimates.var())
