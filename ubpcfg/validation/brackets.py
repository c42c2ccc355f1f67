"""Unlabelled bracket scores of a model's trees and of baselines, with bootstrap intervals."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import cache

import numpy as np
import pandas as pd
from scipy.special import comb

from ubpcfg.exploration.consensus import Span
from ubpcfg.exploration.intervals import divide_or_nan, summarise_draws
from ubpcfg.signs.inventory import Sentence
from ubpcfg.validation.treebank import GoldTree

BASELINES = ("right_branching", "left_branching", "random", "shuffled")
PARSERS = ("model", *BASELINES)
MEASURES = ("precision", "recall", "f1", "crossing")
RESAMPLE_COUNT = 2000

_COUNT_NAMES = ("matched", "predicted", "gold", "crossing")
_WHOLE_UTTERANCE_COUNTS = np.array([1, 1, 1, 0])


def score_brackets(
    gold_trees: Sequence[GoldTree], predicted: Mapping[Sentence, Collection[Span]], seed: int = 0
) -> pd.DataFrame:
    """Score any parser's trees, and the baselines on the same utterances. Counts are summed over the utterances.

    `random` is the exact expectation over all binary trees. `shuffled` is that over the parser's own trees for the
    distinct utterances of the same length, so it has the parser's preference for shapes and ignores the words.

    Parameters
    ----------
    gold_trees
        Those of one word are ignored.
    predicted
        The spans of each distinct utterance. Single words and the whole utterance are ignored.
    seed
        Of the bootstrap, which resamples distinct utterances, each with all its repeats.

    Returns
    -------
    pandas.DataFrame
        A row for each `parser`, without and with the span of the `whole_utterance`. The columns are `precision`,
        `recall`, `f1`, `crossing` (the share of the parser's spans that cross a gold one) and `difference` (the model's
        F1 less this parser's), each with the ends `_low` and `_high` of its 95% interval.
    """
    trees_by_length = defaultdict(list)
    for tree in gold_trees:
        if len(tree.words) > 1:
            trees_by_length[len(tree.words)].append(tree)
    counts = np.concatenate([_count_brackets(trees, predicted) for _, trees in sorted(trees_by_length.items())])
    flat_counts = counts.reshape(len(counts), -1)
    rng = np.random.default_rng(seed)
    resampled_totals = [
        np.bincount(rng.integers(len(counts), size=len(counts)), minlength=len(counts)).astype(float) @ flat_counts
        for _ in range(RESAMPLE_COUNT)
    ]
    estimates = _compute_measures(counts.sum(0))
    resamples = _compute_measures(np.reshape(resampled_totals, (-1, *counts.shape[1:])))
    table = pd.MultiIndex.from_product([[False, True], PARSERS], names=["whole_utterance", "parser"]).to_frame(False)
    for name, estimate in estimates.items():
        values = resamples[name].reshape(RESAMPLE_COUNT, -1)
        intervals = summarise_draws(name, values if len(counts) > 1 else values[:1])
        table = table.assign(**intervals | {name: estimate.ravel()})
    return table


def _count_brackets(trees: list[GoldTree], predicted: Mapping[Sentence, Collection[Span]]) -> np.ndarray:
    """Return the counts for trees of one length, by distinct utterance, `whole_utterance`, parser and _COUNT_NAMES."""
    length = len(trees[0].words)
    indices = {words: index for index, words in enumerate(sorted({tree.words for tree in trees}))}
    token_counts = np.bincount([indices[tree.words] for tree in trees])
    shape = (len(indices), length + 1, length + 1)  # by utterance, start and stop
    gold = np.zeros(shape)
    crossing = np.zeros(shape)
    for tree in trees:
        is_crossing = np.zeros(shape[1:], bool)
        for start, stop in tree.spans:
            gold[indices[tree.words], start, stop] += 1
            is_crossing[:start, start + 1 : stop] = True
            is_crossing[start + 1 : stop, stop + 1 :] = True
        crossing[indices[tree.words]] += is_crossing
    model = np.zeros(shape)
    for words, index in indices.items():
        for start, stop in predicted[words]:
            model[index, start, stop] = 1 < stop - start < length
    counts = np.empty((len(indices), len(PARSERS), len(_COUNT_NAMES)))
    for parser, spans in enumerate([model, *_build_fixed_baselines(length), model.mean(0)]):
        terms = (spans * gold, spans * token_counts[:, None, None], gold, spans * crossing)
        counts[:, parser] = np.column_stack([term.sum((1, 2)) for term in terms])
    return np.stack([counts, counts + token_counts[:, None, None] * _WHOLE_UTTERANCE_COUNTS], axis=1)


@cache
def _build_fixed_baselines(length: int) -> np.ndarray:
    """Return each span's probability in the right-branching, left-branching and uniformly random binary tree."""
    starts, stops = np.indices((length + 1, length + 1))
    widths = stops - starts
    is_scored = (widths > 1) & (widths < length)
    widths = widths.clip(1, length)
    random = _count_binary_trees(widths) * _count_binary_trees(length - widths + 1) / _count_binary_trees(length)
    return np.array([stops == length, starts == 0, random]) * is_scored


def _count_binary_trees(leaf_count: np.ndarray | int) -> np.ndarray:
    return comb(2 * (leaf_count - 1), leaf_count - 1) / leaf_count


def _compute_measures(totals: np.ndarray) -> dict[str, np.ndarray]:
    """The last two axes of `totals` are PARSERS and _COUNT_NAMES."""
    matched, predicted, gold, crossing = np.moveaxis(totals, -1, 0)
    f1 = divide_or_nan(2 * matched, predicted + gold)
    return {
        "precision": divide_or_nan(matched, predicted),
        "recall": divide_or_nan(matched, gold),
        "f1": f1,
        "crossing": divide_or_nan(crossing, predicted),
        "difference": f1[..., :1] - f1,
    }
