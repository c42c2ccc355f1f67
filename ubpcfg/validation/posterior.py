"""What a run's draws say about given utterances: the probabilities of spans, and the categories of single words."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ubpcfg.exploration.consensus import Span
from ubpcfg.exploration.filled_slots import find_filled_slots
from ubpcfg.exploration.posterior_view import PosteriorView
from ubpcfg.grammar import grammar_of
from ubpcfg.model.draw import EMPTY
from ubpcfg.signs.inventory import Sentence
from ubpcfg.signs.ragged import compute_offsets, get_row_indices

_SAMPLED_TREES = 1000  # for a new utterance, over all draws
_MAX_TREES_PER_DRAW = 50  # bounds the memory of a run with few draws


class PosteriorTrees(NamedTuple):
    """The result for one utterance."""

    span_probabilities: dict[Span, float]  # that two or more words fill a slot
    categories: np.ndarray  # by draw and word: its category if it fills a slot alone, or else EMPTY


class _TreeSample(NamedTuple):
    """One draw's trees. Each has as many nodes as its utterance has words, as in a `Draw`."""

    utterance: np.ndarray  # by tree, in ascending order
    log_weight: np.ndarray  # by tree; the same for all of an utterance's
    sign: np.ndarray  # by node
    category: np.ndarray  # by node


def summarize_posterior(
    run: PosteriorView, sentences: Sequence[Sentence], draws: int | None, support: str | None, seed: int
) -> dict[Sentence, PosteriorTrees]:
    """Return the result for each of the distinct `sentences` that some draw parses.

    The trees have the distribution that `run.parse` describes, and `support` has its meaning there.
    """
    training = [words for words in sentences if words in run.problem.types]
    results = _summarize_samples(run, training, _read_training_trees(run, training, draws))
    default_supports = ["signs", "candidates"] if run.problem.settings.anchored else ["signs"]
    for name in [support] if support else default_supports:
        new = [words for words in sentences if words not in results]
        results |= _summarize_samples(run, new, _sample_new_trees(run, new, draws, name, seed))
    return results


def _read_training_trees(run: PosteriorView, sentences: list[Sentence], draws: int | None) -> Iterator[_TreeSample]:
    problem = run.problem
    first_tokens = compute_offsets(problem.token_counts)
    type_indices = {words: index for index, words in enumerate(problem.types)}
    types = np.array([type_indices[words] for words in sentences])
    tokens = _concatenate_ranges(first_tokens[types], problem.tree_counts[types])
    nodes = _concatenate_ranges(problem.starts[tokens], np.diff(problem.starts)[tokens])
    utterances = np.repeat(np.arange(len(sentences)), problem.tree_counts[types])
    for draw in run.draws(draws):
        yield _TreeSample(utterances, np.zeros(len(tokens)), draw.sign[nodes], draw.category[nodes])


def _sample_new_trees(
    run: PosteriorView, sentences: list[Sentence], draws: int | None, support: str, seed: int
) -> Iterator[_TreeSample]:
    """Sample from P(tree | utterance, draw), with the weight P(utterance | draw)."""
    forests = run.problem.inventory.forests(sentences)
    lengths = np.array([len(words) for words in sentences])
    tree_count = min(-(-_SAMPLED_TREES // len(run.positions(draws))), _MAX_TREES_PER_DRAW)
    rng = np.random.default_rng(seed)
    for draw in run.draws(draws):
        grammar = grammar_of(run.problem, draw, support)
        parses = grammar.parse_forests(forests, False, rng.random((tree_count, lengths.max(), 2)))
        utterances = np.repeat(np.flatnonzero(np.isfinite(parses.log_prob)), tree_count)
        rows = utterances * tree_count + np.arange(len(utterances)) % tree_count
        nodes = _concatenate_ranges(rows * lengths.max(), lengths[utterances])
        categories = grammar.categories[parses.category.ravel()[nodes]]
        yield _TreeSample(utterances, parses.log_prob[utterances], parses.sign.ravel()[nodes], categories)


def _summarize_samples(
    run: PosteriorView, sentences: list[Sentence], samples: Iterator[_TreeSample]
) -> dict[Sentence, PosteriorTrees]:
    if not sentences:
        return {}
    lengths = np.array([len(words) for words in sentences])
    word_offsets = compute_offsets(lengths)
    span_offsets = compute_offsets(lengths**2)  # a span's index is start · words + its last word's index
    span_utterances = get_row_indices(span_offsets)
    span_weights = np.zeros(span_offsets[-1])
    total_weights = np.zeros(len(sentences))
    log_scales = np.full(len(sentences), np.finfo(float).min)  # by utterance: the largest log weight so far
    all_signs = np.ones(len(run.problem.inventory), bool)
    categories = []
    for sample in samples:
        log_previous_scales = log_scales.copy()
        log_scales[sample.utterance] = np.maximum(log_scales[sample.utterance], sample.log_weight)
        factors = np.exp(log_previous_scales - log_scales)
        weights = np.exp(sample.log_weight - log_scales[sample.utterance])
        total_weights = total_weights * factors + np.bincount(sample.utterance, weights, len(sentences))

        tree_starts = compute_offsets(lengths[sample.utterance])
        filled = find_filled_slots(run.problem, sample.sign[None], all_signs, tree_starts)
        trees = get_row_indices(tree_starts)[filled.start]
        utterances = sample.utterance[trees]
        starts = filled.start - tree_starts[trees]
        spans = span_offsets[utterances] + starts * lengths[utterances] + starts + filled.length - 1
        span_weights = span_weights * factors[span_utterances] + np.bincount(spans, weights[trees], len(span_weights))

        is_first_tree = np.diff(sample.utterance, prepend=-1) > 0
        is_counted = (filled.length == 1) & is_first_tree[trees]
        categories.append(np.full(word_offsets[-1], EMPTY, np.int16))
        categories[-1][(word_offsets[utterances] + starts)[is_counted]] = sample.category[filled.node[is_counted]]

    word_categories = np.split(np.array(categories), word_offsets[1:-1], axis=1)
    results = {
        sentences[index]: PosteriorTrees({}, word_categories[index]) for index in np.flatnonzero(total_weights).tolist()
    }
    spans = np.flatnonzero(span_weights)
    utterances = span_utterances[spans]
    starts, last_words = np.divmod(spans - span_offsets[utterances], lengths[utterances])
    probabilities = np.minimum(span_weights[spans] / total_weights[utterances], 1)
    columns = (column.tolist() for column in (utterances, starts, last_words, probabilities))
    for utterance, start, last_word, probability in zip(*columns, strict=True):
        if last_word > start:
            results[sentences[utterance]].span_probabilities[start, last_word + 1] = probability
    return results


def _concatenate_ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    offsets = compute_offsets(lengths)
    return np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])
