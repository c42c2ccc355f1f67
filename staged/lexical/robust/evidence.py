"""The evidence, from the pairs in which a string occurs, that it is tied to a value.

An unrelated string falls in a pair in proportion to the length of its description. A string tied to value v does so
with probability b, its background share; otherwise it falls in proportion to the length times the attention a[pair, v],
which is 0 where v is absent. The likelihood ratio of one occurrence is therefore

    b + (1 - b) a[pair, v] / mean(a[:, v])

Log ratios add over occurrences, so evidence grows with its amount, and one misleading pair costs only log b.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from staged.lexical.robust.corpus import IndexedCorpus
from staged.lexical.robust.settings import Settings

BACKGROUND_SHARES = np.array([0.03, 0.1, 0.25, 0.5, 0.75])
"""The grid over which b is integrated."""
_SCENE_CHANGE_DISTANCE = 2.0
"""A complete change of scene reduces the repeat discount by e ** 2, so independent trials keep nearly full weight."""


class Evidence(NamedTuple):
    """An edge is a string and a value that co-occur. Edges are sorted by string, then by value."""

    strings: np.ndarray
    values: np.ndarray
    log_name_ratios: np.ndarray
    """By edge: the log likelihood ratio of a name against an unrelated string."""
    log_associate_ratios: np.ndarray
    """By edge: the same for an associate, whose background share has a uniform prior on the grid."""
    exposures: np.ndarray
    """By value: its total attention."""
    occurrence_weights: np.ndarray
    """By occurrence: its weight after the repeat discount."""


def compute_evidence(corpus: IndexedCorpus, settings: Settings) -> Evidence:
    """Compute the likelihood ratios of all edges."""
    weights = compute_occurrence_weights(corpus, settings)
    occurrences = corpus.build_occurrence_matrix(weights)
    weighted_counts = occurrences.sum(axis=1)
    event_sizes = np.maximum(corpus.presence.sum(axis=1), 1)
    attention = sparse.csr_array(sparse.diags_array(event_sizes**-settings.attention_exponent) @ corpus.presence)
    mean_attention = corpus.description_lengths @ attention / corpus.description_lengths.sum()
    relative_attention = attention.data / mean_attention[attention.indices]

    log_name_priors = -settings.name_specificity * np.log(BACKGROUND_SHARES)
    log_name_priors -= np.logaddexp.reduce(log_name_priors)
    log_name_ratios = log_associate_ratios = np.array(-np.inf)
    for share, log_name_prior in zip(BACKGROUND_SHARES, log_name_priors, strict=True):
        # Every occurrence contributes log b. The excess where the value is present is positive, and sparse.
        excess = attention.copy()
        excess.data = np.log1p((1 - share) / share * relative_attention)
        edges = (occurrences @ excess).sorted_indices().tocoo()
        log_ratios = edges.data + weighted_counts[edges.row] * np.log(share)
        log_name_ratios = np.logaddexp(log_name_ratios, log_name_prior + log_ratios)
        log_associate_ratios = np.logaddexp(log_associate_ratios, log_ratios - np.log(len(BACKGROUND_SHARES)))
    return Evidence(edges.row, edges.col, log_name_ratios, log_associate_ratios, attention.sum(axis=0), weights)


def compute_occurrence_weights(corpus: IndexedCorpus, settings: Settings) -> np.ndarray:
    """Discount each occurrence that closely follows another of its string in a similar scene: speech is bursty."""
    presence = corpus.presence
    event_sizes = presence.sum(axis=1)
    shared_counts = presence[1:].multiply(presence[:-1]).sum(axis=1)
    union_counts = event_sizes[1:] + event_sizes[:-1] - shared_counts
    scene_changes = (union_counts - shared_counts) / np.maximum(union_counts, 1)  # Jaccard distances
    steps = 1 / settings.repeat_span + _SCENE_CHANGE_DISTANCE * scene_changes
    times = np.concatenate([[0], np.cumsum(steps)])[corpus.occurrence_pairs]
    is_repeat = np.diff(corpus.occurrence_strings, prepend=-1) == 0
    distances = np.where(is_repeat, np.diff(times, prepend=0), np.inf)
    return 1 - settings.repeat_discount * np.exp(-distances)


def find_group_maxima(groups: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Find the index of the highest score in each group, in order of group. Ties go to the lowest index."""
    maxima = np.full(groups.max(initial=0) + 1, -np.inf)
    np.maximum.at(maxima, groups, scores)
    indices = np.flatnonzero(scores == maxima[groups])
    return indices[np.unique(groups[indices], return_index=True)[1]]
