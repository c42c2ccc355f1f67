"""Consensus trees of many chains of the abstract PCFG. Each chain keeps to its own mode, and their errors differ."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from ubpcfg.baselines.abstract.chain import Chain, index_training_data
from ubpcfg.baselines.abstract.settings import AbstractSettings
from ubpcfg.baselines.abstract.trees import count_tree_nodes
from ubpcfg.corpus.sampling import check_count
from ubpcfg.exploration.consensus import ConsensusTree, Span
from ubpcfg.grammar.grammar import convert_to_sentences
from ubpcfg.signs.inventory import Sentence
from ubpcfg.signs.ragged import compute_offsets

# Chosen on half of the gold trees of speech to Eve. With 64 nonterminals, trees stay at their right-branching start.
_SETTINGS = AbstractSettings(nonterminals=24)
_WARMUP_PASSES = 100
_DRAWS_PER_CHAIN = 10
_PASSES_PER_DRAW = 6


def induce_abstract_trees(
    sentences: Sequence[Sentence | str], *, chains: int = 8, seed: int = 0
) -> dict[Sentence, ConsensusTree]:
    """Bracket utterances with an ensemble of short chains of the abstract PCFG, which are not meant to converge.

    Parameters
    ----------
    sentences
        The training data, which are also the utterances to bracket. Each distinct one counts once.
    chains
        The size of the ensemble.
    seed
        Fixes the result.

    Returns
    -------
    dict
        By distinct utterance: the spans that more than half of the draws have.
    """
    check_count("chains", chains)
    check_count("seed", seed, 0)
    data = index_training_data(list(set(convert_to_sentences(sentences))))
    prior = _SETTINGS.compute_pseudo_counts(data.sentences, data.vocabulary)
    node_utterances = np.repeat(np.arange(len(data.sentences)), count_tree_nodes(data.spans))
    word_offsets = compute_offsets(data.spans.length[data.spans.utterance])
    span_counts: Counter[tuple[int, int, int]] = Counter()
    for rng in np.random.default_rng(seed).spawn(chains):
        chain = Chain(data, _SETTINGS.nonterminals, prior, rng)
        chain.run_passes(_WARMUP_PASSES)
        for _ in range(_DRAWS_PER_CHAIN):
            chain.run_passes(_PASSES_PER_DRAW)
            lengths = data.spans.length[chain.trees.span]
            starts = np.cumsum(lengths == 1) - word_offsets[node_utterances]  # in preorder, the leaves before a phrase
            columns = (column[lengths > 1].tolist() for column in (node_utterances, starts, starts + lengths))
            span_counts.update(zip(*columns, strict=True))
    probabilities: dict[Sentence, dict[Span, float]] = {words: {} for words in data.sentences}
    for (utterance, start, stop), count in span_counts.items():
        probabilities[data.sentences[utterance]][start, stop] = count / (chains * _DRAWS_PER_CHAIN)
    return {words: ConsensusTree.from_probabilities(words, spans) for words, spans in probabilities.items()}
