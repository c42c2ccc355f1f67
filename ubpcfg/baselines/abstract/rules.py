"""Rule probabilities in the sparse form that the chart reads, and their posterior under the Dirichlet prior."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import gammaln


class Rules(NamedTuple):
    """P(A → B C) is ``base_prob[A]``, plus ``excess_prob`` for the listed rules.

    Of K³ rules, trees use a few thousand.
    """

    words: np.ndarray
    """(word, K + 1) P(A → word)."""
    base_prob: np.ndarray
    """(K + 1,)"""
    children: np.ndarray
    """(pair, 2) The distinct B and C of the listed rules."""
    starts: np.ndarray
    """(K + 2,) A has the listed rules from ``starts[A]`` up to ``starts[A + 1]``."""
    pair: np.ndarray
    """(rule,) A row of ``children``."""
    excess_prob: np.ndarray
    """(rule,)"""


def build_rules(weights: csr_array, smoothing: np.ndarray) -> Rules:
    """Return the rules with probabilities in proportion to ``weights + smoothing``, where all pairs are smoothed alike.

    For counts and pseudo-counts, this is the posterior mean.
    """
    nonterminal_count = weights.shape[0] - 1
    totals = weights.sum(axis=1) + smoothing.sum()
    pair_count = nonterminal_count**2
    listed = weights[:, :pair_count]
    columns, pair = np.unique(listed.indices, return_inverse=True)
    return Rules(
        words=np.ascontiguousarray((weights[:, pair_count:].toarray() + smoothing[pair_count:]).T / totals),
        base_prob=smoothing[0] / totals,
        children=np.stack(np.divmod(columns.astype(np.int64), nonterminal_count), axis=1),
        starts=listed.indptr.astype(np.int64),
        pair=pair,
        excess_prob=listed.data / np.repeat(totals, np.diff(listed.indptr)),
    )


def draw_probabilities(counts: csr_array, prior: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw each nonterminal's rule probabilities from Dirichlet(counts + prior)."""
    weights = rng.standard_gamma(counts.toarray() + prior)
    return weights / weights.sum(axis=1, keepdims=True)


def compute_log_joint(counts: csr_array, prior: np.ndarray) -> float:
    """Return log p(trees) = Σ_A [log B(counts_A + prior) − log B(prior)], B being the multivariate beta function."""
    log_rule_terms = gammaln(counts.data + prior[counts.indices]) - gammaln(prior[counts.indices])
    log_total_terms = gammaln(counts.sum(axis=1) + prior.sum()) - gammaln(prior.sum())
    return float(log_rule_terms.sum() - log_total_terms.sum())
