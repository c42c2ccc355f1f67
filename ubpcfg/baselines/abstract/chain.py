"""One Markov chain over the training trees."""

import math
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ubpcfg.baselines.abstract.node_moves import build_count_tables, resample_brackets, resample_labels
from ubpcfg.baselines.abstract.rules import draw_probabilities
from ubpcfg.baselines.abstract.spans import Spans, index_spans
from ubpcfg.baselines.abstract.trees import Trees, count_rules, draw_trees, find_root_nodes
from ubpcfg.baselines.abstract.word_classes import build_word_stream, cluster_words
from ubpcfg.baselines.sentences import Sentences, build_vocabulary

_WORD_CLASS_SHARE = 0.7
"""The share of the nonterminals that are initialized as word classes. The others label phrases."""

# Redrawing whole trees costs K³, so it is done in every (K / 16)⁴-th pass: a share of the time that falls with K.
_MAX_NONTERMINALS_REDRAWN_EACH_PASS = 16
_REDRAW_INTERVAL_EXPONENT = 4


class TrainingData(NamedTuple):
    """The training utterances in the forms that all chains share, whatever their settings."""

    sentences: Sentences
    """Sorted, so that their order in the corpus does not matter."""
    vocabulary: dict[str, int]
    spans: Spans
    word_stream: np.ndarray
    right_branching_spans: np.ndarray
    """(node,) The spans of trees in which every left child is a word."""


def index_training_data(train: Sentences) -> TrainingData:
    """Index the training utterances."""
    vocabulary = build_vocabulary(train)
    train = sorted(train)
    spans = index_spans(train, vocabulary)
    node_spans = []
    for span in spans.utterance:
        while spans.length[span] > 1:
            node_spans += [span, spans.left[spans.first_split[span]]]
            span = spans.right[spans.first_split[span]]
        node_spans.append(span)
    return TrainingData(train, vocabulary, spans, build_word_stream(train, vocabulary), np.array(node_spans))


class Chain:
    """A Gibbs sampler of the training trees. Both of its moves leave p(trees | words) invariant.

    Parameters
    ----------
    data : TrainingData
        The training utterances.
    nonterminal_count : int
        K, not counting the root.
    prior : numpy.ndarray
        The pseudo-count of each column of rules.
    rng : numpy.random.Generator
        The chain's own generator.
    """

    def __init__(self, data: TrainingData, nonterminal_count: int, prior: np.ndarray, rng: np.random.Generator) -> None:
        self.spans = data.spans
        self.nonterminal_count = nonterminal_count
        self.prior = prior
        self.rng = rng
        self.trees = _initialize_trees(data, nonterminal_count, rng)
        self._count_tables = build_count_tables(self.count_rules(), prior)
        self._pass_count = 0
        relative_size = nonterminal_count / _MAX_NONTERMINALS_REDRAWN_EACH_PASS
        self._redraw_interval = math.ceil(relative_size**_REDRAW_INTERVAL_EXPONENT)

    def count_rules(self) -> csr_array:
        """Count the rules of the current trees."""
        return count_rules(self.trees, self.spans, self.nonterminal_count, len(self.prior))

    def redraw_trees(self) -> None:
        """Draw the rule probabilities given the trees, and then every tree given those."""
        self.trees = draw_trees(self.spans, draw_probabilities(self.count_rules(), self.prior, self.rng), self.rng)
        self._count_tables = build_count_tables(self.count_rules(), self.prior)

    def update_nodes(self) -> None:
        """Resample labels and brackets one at a time."""
        resample_labels(self.trees, self.spans, self._count_tables, self.rng)
        resample_brackets(self.trees, self.spans, self._count_tables, self.rng)

    def run_passes(self, pass_count: int) -> None:
        """Update the nodes ``pass_count`` times, and redraw the whole trees when that is due."""
        for _ in range(pass_count):
            self._pass_count += 1
            if self._pass_count % self._redraw_interval == 0:
                self.redraw_trees()
            self.update_nodes()


def _initialize_trees(data: TrainingData, nonterminal_count: int, rng: np.random.Generator) -> Trees:
    """Express a class bigram model as trees: a word has its class, and a phrase a coarser class of the previous word.

    From random trees, a large grammar converges to a mode of much lower probability.
    """
    word_class_count = max(int(nonterminal_count * _WORD_CLASS_SHARE), 1)
    phrase_class_count = max(nonterminal_count - word_class_count, 1)
    node_spans = data.right_branching_spans.copy()
    is_word = data.spans.length[node_spans] == 1
    is_root = np.zeros(len(node_spans), dtype=bool)
    is_root[find_root_nodes(data.spans)] = True
    word_nodes = np.flatnonzero(~is_root & is_word)
    phrase_nodes = np.flatnonzero(~is_root & ~is_word)
    word_classes = cluster_words(data.word_stream, word_class_count, rng)
    phrase_classes = cluster_words(data.word_stream, phrase_class_count, rng)
    labels = np.full(len(node_spans), nonterminal_count)
    labels[word_nodes] = word_classes[node_spans[word_nodes]]
    labels[phrase_nodes] = nonterminal_count - phrase_class_count + phrase_classes[node_spans[phrase_nodes - 1]]
    return Trees(node_spans, labels)
