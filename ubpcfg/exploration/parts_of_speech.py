"""How the model's categories agree with the transcripts' parts of speech.

The evidence is every slot that a draw fills with one word: the category that the draw gives it, and that word's tag.
The chance level keeps the categories, and permutes the tags among words that are fillers about equally often.
"""

import logging
from collections import Counter
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import entr

from ubpcfg.corpus import CLASSES
from ubpcfg.exploration.filled_slots import find_filled_slots
from ubpcfg.exploration.intervals import divide_or_nan, summarise_draws
from ubpcfg.exploration.posterior_view import PosteriorView, iterate_blocks

PERMUTATION_COUNT = 39  # a score above all of them has p = 0.025
_BAND_SIZE = 20  # words that are adjacent in frequency and exchange their tags
_FREQUENCY_DRAWS = 10  # enough to rank the words by their uses as fillers
_MAJOR_SHARE = 0.05  # of the one-word fillers, from which a class counts as major
_UNTAGGED = -1

NO_CATEGORIES = "the model finds no categories"
TOO_FEW_CATEGORIES = "the model has too few categories to tell"

_logger = logging.getLogger(__name__)


class TagScores(NamedTuple):
    """The first axis is the draw. Where there is a tagging axis, index 0 is the real tags and the rest permuted."""

    uses: np.ndarray  # [draw, class]
    precision: np.ndarray  # [draw, tagging, class]
    recall: np.ndarray  # [draw, tagging, class]
    informedness: np.ndarray  # [draw, tagging, class]
    agreement: np.ndarray  # [draw, tagging, 3]: homogeneity, completeness and V-measure
    category_count: np.ndarray  # [draw]: the inverse Simpson index of the categories' shares


def compute_tag_scores(run: PosteriorView) -> TagScores:
    run.train.require_tags()
    word_items, taggings = _index_tagged_words(run)
    indicators = np.eye(len(CLASSES), dtype=np.float32)[taggings.T].reshape(taggings.shape[1], -1)
    all_signs = np.ones(len(run.problem.inventory), bool)
    blocks = []
    for signs, categories in zip(iterate_blocks(run), iterate_blocks(run, "category"), strict=True):
        filled = find_filled_slots(run.problem, signs, all_signs)
        is_counted = (filled.length == 1) & (word_items[filled.start] != _UNTAGGED)
        draws = filled.draw[is_counted]
        width = int(categories.max()) + 1
        rows = draws * width + categories[draws, filled.node[is_counted]]
        items = word_items[filled.start[is_counted]]
        uses = sparse.csr_array((np.ones(len(rows), np.float32), (rows, items)), (len(signs) * width, len(indicators)))
        counts = (uses @ indicators).reshape(len(signs), width, len(taggings), len(CLASSES))
        blocks.append(score_confusions(counts.transpose(0, 2, 1, 3).astype(float)))
    return TagScores(*map(np.concatenate, zip(*blocks, strict=True)))


def _index_tagged_words(run: PosteriorView) -> tuple[np.ndarray, np.ndarray]:
    """By word of the corpus: its item, a distinct pair of word and tag. And by tagging and item: the class."""
    utterances = run.train.utterances
    ordered = (utterances[token] for token in run.problem.order.tolist())
    pairs = [pair for each in ordered for pair in zip(each.words, each.tags or [""] * len(each.words), strict=True)]
    frequencies = Counter(dict.fromkeys((pair for pair in pairs if pair[1] in CLASSES), 0))
    signs = np.array([draw.sign for draw in run.draws(_FREQUENCY_DRAWS)])
    filled = find_filled_slots(run.problem, signs, np.ones(len(run.problem.inventory), bool))
    frequencies.update(pairs[word] for word in filled.start[filled.length == 1].tolist() if pairs[word] in frequencies)
    items = {pair: index for index, (pair, _) in enumerate(frequencies.most_common())}
    classes = np.array([CLASSES.index(tag) for _, tag in items])
    filler_count = np.count_nonzero(list(frequencies.values()))
    bands = np.arange(len(items)) // _BAND_SIZE + (np.arange(len(items)) >= filler_count)
    rng = np.random.default_rng(0)
    permuted = [classes[np.argsort(bands + rng.random(len(items)))] for _ in range(PERMUTATION_COUNT)]
    return np.array([items.get(pair, _UNTAGGED) for pair in pairs]), np.array([classes, *permuted])


def score_confusions(counts: np.ndarray) -> TagScores:
    """Score counts by draw, tagging, category and class.

    A class is given all the categories in which it has over half of the uses, so dividing one of those changes nothing.
    """
    category_sizes = counts.sum(3, keepdims=True)
    class_sizes = counts.sum(2)
    totals = class_sizes.sum(2, keepdims=True)
    is_assigned = 2 * counts > category_sizes
    hits = np.sum(counts * is_assigned, axis=2)
    assigned_sizes = np.sum(category_sizes * is_assigned, axis=2)
    recall = divide_or_nan(hits, class_sizes)
    false_positive_rate = divide_or_nan(assigned_sizes - hits, totals - class_sizes)
    real_sizes = category_sizes[:, 0, :, 0]
    return TagScores(
        uses=class_sizes[:, 0],
        precision=divide_or_nan(hits, assigned_sizes),
        recall=recall,
        informedness=np.nan_to_num(recall - false_positive_rate),
        agreement=_compute_agreement(divide_or_nan(counts, totals[..., None])),
        category_count=np.nan_to_num(divide_or_nan(real_sizes.sum(1) ** 2, np.sum(real_sizes**2, axis=1))),
    )


def _compute_agreement(joint: np.ndarray) -> np.ndarray:
    """Homogeneity I / H(class), completeness I / H(category), and their harmonic mean (Rosenberg & Hirschberg 2007)."""
    class_entropy = entr(joint.sum(-2)).sum(-1).round(12)
    category_entropy = entr(joint.sum(-1)).sum(-1).round(12)
    information = np.maximum(class_entropy + category_entropy - entr(joint).sum((-2, -1)), 0)
    entropies = np.stack([class_entropy, category_entropy, (class_entropy + category_entropy) / 2], axis=-1)
    return np.where(entropies == 0, 1, divide_or_nan(information[..., None], entropies))


def tabulate_classes(scores: TagScores) -> pd.DataFrame:
    real = scores.informedness[:, 0]
    permuted = scores.informedness[:, 1:]
    table = pd.DataFrame(
        {
            "part_of_speech": CLASSES,
            "probability": (real > np.maximum(permuted.max(1), 0)).mean(0),
            "uses": scores.uses.mean(0),
            "share": scores.uses.sum(0) / max(scores.uses.sum(), 1),
            **summarise_draws("informedness", real),
            "chance": permuted.mean((0, 1)),
            **summarise_draws("precision", scores.precision[:, 0]),
            **summarise_draws("recall", scores.recall[:, 0]),
        }
    )
    table = table[table["uses"] >= 0.5].sort_values("uses", ascending=False, kind="stable", ignore_index=True)
    is_found = table["probability"] >= 0.5
    category_count = scores.category_count.mean()
    absence = "no evidence"
    if round(category_count) <= 1 and not is_found.any():
        absence = NO_CATEGORIES
        _logger.warning(
            "This model puts nearly all one-word fillers in one category, so it says nothing about the speaker's "
            "parts of speech. The variant best finds more categories."
        )
    elif round(category_count) < np.sum(table["share"] >= _MAJOR_SHARE):
        absence = TOO_FEW_CATEGORIES
    table.insert(1, "finding", np.where(is_found, "has categories", absence))
    return table


def tabulate_agreement(scores: TagScores) -> pd.DataFrame:
    mean, low, high = summarise_draws("", scores.agreement[:, 0]).values()
    permuted_mean, _, _ = summarise_draws("", scores.agreement[:, 1:].mean(1)).values()
    measures = ["homogeneity", "completeness", "v_measure"]
    return pd.DataFrame({"measure": measures, "mean": mean, "low": low, "high": high, "chance": permuted_mean})
