"""Agreement of the categories of one-word fillers with gold tags, draw by draw."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from ubpcfg.exploration.intervals import summarise_draws
from ubpcfg.exploration.parts_of_speech import PERMUTATION_COUNT, score_confusions
from ubpcfg.model.draw import EMPTY
from ubpcfg.signs.inventory import Sentence
from ubpcfg.validation.treebank import GoldTree

MEASURES = ("homogeneity", "completeness", "v_measure", "many_to_one")
_BAND_SIZE = 20  # pairs of word and tag that are adjacent in frequency and exchange their tags


def score_categories(
    gold_trees: Sequence[GoldTree], categories: Mapping[Sentence, np.ndarray], seed: int = 0
) -> tuple[pd.DataFrame, float]:
    """Score each draw's categories against the gold tags, and against shuffled tags.

    Tags are shuffled among distinct words of similar frequency. Shuffling tokens would be too weak a null hypothesis:
    any model that keeps a word in one category would exceed it.

    Parameters
    ----------
    gold_trees
        The utterances to score.
    categories
        For each distinct utterance, an array by draw and word, with EMPTY for a word that is not scored.
    seed
        Of the shuffles.

    Returns
    -------
    table : pandas.DataFrame
        By `measure`: the `mean` and the central 95% of the draws, from `low` to `high`; and `null`, with `null_low` and
        `null_high` over the shuffles. It is empty if no scored word has a tag.
    filler_count : float
        The mean number of scored words in a draw.
    """
    pairs = [pair for tree in gold_trees for pair in zip(tree.words, tree.tags, strict=True)]
    word_categories = np.concatenate([categories[tree.words] for tree in gold_trees], axis=1)
    is_scored = (word_categories != EMPTY) & np.array([bool(tag) for _, tag in pairs])
    frequencies: Counter[tuple[str, str]] = Counter()
    for pair, draw_count in zip(pairs, is_scored.sum(0).tolist(), strict=True):
        frequencies[pair] += draw_count
    items = {pair: index for index, (pair, _) in enumerate((+frequencies).most_common())}
    if not items:
        return pd.DataFrame(columns=["measure", "mean", "low", "high", "null", "null_low", "null_high"]), 0.0
    word_items = np.array([items.get(pair, EMPTY) for pair in pairs])
    tag_names, tags = np.unique([tag for _, tag in items], return_inverse=True)
    rng = np.random.default_rng(seed)
    bands = np.arange(len(items)) // _BAND_SIZE
    taggings = np.array([tags, *(tags[np.argsort(bands + rng.random(len(tags)))] for _ in range(PERMUTATION_COUNT))])
    columns = taggings + len(tag_names) * np.arange(len(taggings))[:, None]
    indicators = sparse.csr_array(
        (np.ones(taggings.size), (np.indices(taggings.shape)[1].ravel(), columns.ravel())),
        (len(items), len(taggings) * len(tag_names)),
    )

    scores = []  # by draw, tagging and measure
    for draw in np.flatnonzero(is_scored.any(1)):
        names, rows = np.unique(word_categories[draw, is_scored[draw]], return_inverse=True)
        uses = sparse.csr_array((np.ones(len(rows)), (rows, word_items[is_scored[draw]])), (len(names), len(items)))
        counts = (uses @ indicators).toarray().reshape(len(names), len(taggings), -1).swapaxes(0, 1)
        many_to_one = counts.max(2).sum(1) / len(rows)
        scores.append(np.column_stack([score_confusions(counts[None]).agreement[0], many_to_one]))
    mean, low, high = summarise_draws("", np.array(scores)[:, 0]).values()
    null = summarise_draws("null", np.mean(scores, axis=0)[1:])
    table = pd.DataFrame({"measure": MEASURES, "mean": mean, "low": low, "high": high, **null})
    return table, float(is_scored.sum(1).mean())
