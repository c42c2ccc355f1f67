"""The posterior probability that each word names each value.

A word has one role: the main name, a synonym or an associate of one value, or none. A value has at most one main name,
so words compete for it. That constraint is a bipartite matching, whose marginals belief propagation approximates.
"""

import numpy as np
from scipy import sparse
from scipy.special import gammaln

from staged.lexical.robust.corpus import IndexedCorpus
from staged.lexical.robust.cues import ContextCue, find_variants
from staged.lexical.robust.evidence import Evidence, find_group_maxima
from staged.lexical.robust.settings import Settings

_CUE_ITERATIONS = 5
_MESSAGE_ITERATIONS = 8
"""More iterations of either loop do not improve F on simulated speech."""
_COUNT_WINDOW = 1.5
"""The frequency distribution of all words is smoothed over counts within this factor."""


def infer_names(corpus: IndexedCorpus, evidence: Evidence, is_word: np.ndarray, settings: Settings) -> sparse.csr_array:
    """Infer which words name which values. The cues and the number of associates are re-estimated in each iteration.

    Returns
    -------
    scipy.sparse.csr_array
        Strings by values: the probability that the string is the main name or a synonym of the value.
    """
    posterior = sparse.csr_array((len(corpus.counts), len(corpus.values)))
    edges = np.flatnonzero(is_word[evidence.strings])
    if not len(edges):
        return posterior
    strings = evidence.strings[edges]
    values = evidence.values[edges]
    word_count = is_word.sum()
    log_main_ratios, log_synonym_ratios = _add_frequency_evidence(corpus, evidence, is_word, settings)
    log_associate_ratios = np.full(len(corpus.counts), -np.inf)  # summed over values
    np.logaddexp.at(log_associate_ratios, strings, evidence.log_associate_ratios[edges])
    context_cue = ContextCue(corpus, evidence.occurrence_weights, is_word)
    variants = find_variants(corpus)
    variant_choices = variants @ sparse.diags_array(1 / (1 + variants.sum(axis=0)))

    associate_count = settings.associate_count
    for _ in range(_CUE_ITERATIONS):
        log_null_weights = np.logaddexp(0, log_associate_ratios + np.log(associate_count / word_count))
        context_ratios = context_cue.compute_ratios(posterior.sum(axis=1), settings)
        log_scales = (np.log(context_ratios) - log_null_weights)[strings]
        variant_priors = (variant_choices @ posterior).tocsr().sorted_indices()[strings, values]
        synonym_priors = (1 - settings.variant_share) / word_count + settings.variant_share * variant_priors
        main_weights = settings.main_name_odds / word_count * np.exp(log_main_ratios + log_scales)
        synonym_weights = settings.synonym_count * synonym_priors * np.exp(log_synonym_ratios + log_scales)
        probabilities = propagate_beliefs(strings, values, main_weights, synonym_weights)
        posterior = sparse.csr_array((probabilities, (strings, values)), posterior.shape)
        associate_total = (1 - posterior.sum(axis=1)) @ -np.expm1(-log_null_weights)
        associate_count = (associate_total + settings.associate_count) / (len(corpus.values) + 1)
    return posterior


def _add_frequency_evidence(
    corpus: IndexedCorpus, evidence: Evidence, is_word: np.ndarray, settings: Settings
) -> list[np.ndarray]:
    """Compute the log likelihood ratios of the edges of words, as main names and as synonyms.

    The count of a name is negative binomial, with a mean proportional to the attention on its value. The factor is
    the median over values, of each value's best-supported word.
    """
    edges = np.flatnonzero(is_word[evidence.strings])
    strings = evidence.strings[edges]
    values = evidence.values[edges]
    counts = corpus.counts[strings]
    exposures = evidence.exposures[values]
    best_edges = find_group_maxima(values, evidence.log_name_ratios[edges])
    expected_counts = exposures * np.median(counts[best_edges] / exposures[best_edges])
    log_ratios = evidence.log_name_ratios[edges] - _estimate_log_count_probabilities(corpus, is_word)[strings]
    return [
        log_ratios + _compute_log_negative_binomial(counts, rate * expected_counts, settings.rate_shape)
        for rate in (1, settings.synonym_rate)
    ]


def propagate_beliefs(
    strings: np.ndarray, values: np.ndarray, main_weights: np.ndarray, synonym_weights: np.ndarray
) -> np.ndarray:
    """Compute the probability that each edge is a name. Weights are relative to the string's naming nothing."""
    unconstrained_weights = 1 + np.bincount(strings, synonym_weights)[strings]
    available_weights = main_weights  # times the message that no other string is the value's main name
    for _ in range(_MESSAGE_ITERATIONS):
        claims = main_weights / (unconstrained_weights + _sum_other_edges(strings, available_weights))
        available_weights = main_weights / (1 + _sum_other_edges(values, claims))
    totals = unconstrained_weights + np.bincount(strings, available_weights)[strings]
    return (available_weights + synonym_weights) / totals


def _sum_other_edges(nodes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.bincount(nodes, weights)[nodes] - weights


def _estimate_log_count_probabilities(corpus: IndexedCorpus, is_word: np.ndarray) -> np.ndarray:
    """Estimate, for each word, the log probability that a random word has its count."""
    sorted_counts = np.sort(corpus.counts[is_word])
    lowest = np.ceil(corpus.counts / _COUNT_WINDOW)
    highest = np.floor(corpus.counts * _COUNT_WINDOW)
    window_counts = np.searchsorted(sorted_counts, highest, "right") - np.searchsorted(sorted_counts, lowest)
    return np.log(np.maximum(window_counts, 1) / len(sorted_counts) / (highest - lowest + 1))


def _compute_log_negative_binomial(counts: np.ndarray, means: np.ndarray, shape: float) -> np.ndarray:
    log_coefficients = gammaln(counts + shape) - gammaln(shape) - gammaln(counts + 1)
    return log_coefficients - shape * np.log1p(means / shape) - counts * np.log1p(shape / means)
