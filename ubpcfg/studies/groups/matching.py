"""Matched samples of a group's cells. A cell that cannot supply one is left out, with the reason."""

import statistics
from typing import NamedTuple
from zlib import crc32

import numpy as np

from ubpcfg.corpus import Corpus
from ubpcfg.corpus.sampling import count_words
from ubpcfg.errors import InputError
from ubpcfg.evaluation.held_out import prepare_test_set
from ubpcfg.productivity.defaults import MIN_WORDS
from ubpcfg.productivity.splits import (
    MIN_TEST_UTTERANCES,
    LengthQuota,
    Split,
    compute_max_training_words,
    draw_splits,
    plan_length_quotas,
)
from ubpcfg.studies.design import Group
from ubpcfg.studies.groups.cells import Cell

DEFAULT_WORDS = 3000
"""Three months of weekly recording of a two-year-old supply so many."""

_HELD_OUT_SHARE = (
    0.15  # less than the share that the splits leave for testing, so a cell that allows those allows a fit
)
_TEST_UTTERANCES = 150  # coverage then has a standard error of at most 4 points


class MatchedCell(NamedTuple):
    cell: Cell
    seed: int
    words: int  # of each split's training utterances
    splits: list[Split]  # for the gains
    train: Corpus  # for the fit
    test: Corpus


class MatchedGroup(NamedTuple):
    cells: list[MatchedCell]
    left_out: dict[Cell, str]  # the reason


def match_cells(cells: list[Cell], group: Group, seed: int) -> MatchedGroup:
    """Draw every cell's samples. Raise `InputError` if no cell of a child is left."""
    required_words = group.words or _choose_required_words(cells)
    left_out: dict[Cell, str] = {}
    kept: list[Cell] = []
    for cell in _sort_by_compatibility(cells):
        if reason := _explain_shortage(cell, kept, required_words, group.match_lengths):
            left_out[cell] = reason
        else:
            kept.append(cell)
    kept = [cell for cell in cells if cell not in left_out]
    matched = []
    if kept:
        words = group.words or min(DEFAULT_WORDS, _count_allowed_words(kept, group.match_lengths))
        samples = [cell.sample for cell in kept]
        quotas = plan_length_quotas(samples, words, group.match_lengths, np.random.default_rng(seed))
        for cell, quota in zip(kept, quotas, strict=True):
            try:
                matched.append(_draw_samples(cell, group, words, quota, seed))
            except InputError as error:
                left_out[cell] = str(error).removeprefix(f"{cell.sample.label}: ").partition("; give")[0]
    if not any(each.cell.is_child for each in matched):
        largest = max((cell for cell in cells if cell.is_child), key=lambda cell: cell.corpus.n_words)
        raise InputError(
            f"no child's cell has enough speech. The largest is {largest.label}: {left_out[largest]}. "
            "Give wider ranges, fewer words, or match_lengths = false"
        )
    return MatchedGroup(matched, {cell: left_out[cell] for cell in cells if cell in left_out})


def _count_allowed_words(cells: list[Cell], match_lengths: bool) -> int:
    return compute_max_training_words([cell.sample for cell in cells], match_lengths)


def _sort_by_compatibility(cells: list[Cell]) -> list[Cell]:
    """The cells that share most utterance lengths with the others come first, so an odd one cannot displace several."""
    counts = np.array([cell.sample.length_counts for cell in cells])
    shared_words = [count_words(np.minimum(row, counts).sum(0)) for row in counts]
    return [cells[index] for index in np.argsort(np.negative(shared_words), kind="stable")]


def _choose_required_words(cells: list[Cell]) -> int:
    """A small cell may at most halve the size that a child's typical cell allows."""
    sizes = [_count_allowed_words([cell], False) for cell in cells if cell.is_child and cell.corpus]
    return max(min(DEFAULT_WORDS, statistics.median_low(sizes or [0])) // 2, MIN_WORDS)


def _explain_shortage(cell: Cell, kept: list[Cell], words: int, match_lengths: bool) -> str:
    """Return why `cell` cannot supply `words` training words beside the `kept` cells, or "" if it can."""
    if not cell.corpus:
        return "no speech in this range"
    if (limit := _count_allowed_words([cell], False)) < words:
        available = count_words(cell.sample.length_counts)
        return f"its {available:,} words in distinct multiword utterances allow {limit:,} of {words:,} training words"
    if (limit := _count_allowed_words([*kept, cell], match_lengths)) < words:
        return f"matching its utterance lengths with the other cells' allows {limit:,} of {words:,} training words"
    return ""


def _draw_samples(cell: Cell, group: Group, words: int, quota: LengthQuota, study_seed: int) -> MatchedCell:
    """The seed depends on the cell's label, and not on its index among the cells."""
    seed = int(np.random.SeedSequence([study_seed, crc32(cell.label.encode())]).generate_state(1)[0])
    rng = np.random.default_rng(seed)
    splits = [draw_splits([cell.sample], [quota], False, rng)[0] for _ in range(group.splits)]
    train, test = _draw_fit_data(cell.corpus, group.fit_words or words, seed)
    return MatchedCell(cell, seed, words, splits, train, test)


def _draw_fit_data(corpus: Corpus, words: int, seed: int) -> tuple[Corpus, Corpus]:
    """Sample `words` training words, and take the first distinct multiword utterances of the held-out end."""
    earlier, held_out = corpus.hold_out(_HELD_OUT_SHARE)
    train = earlier.sample(words=words, seed=seed)
    test = prepare_test_set(held_out, train, distinct=True)
    if len(test) < MIN_TEST_UTTERANCES:
        raise InputError(
            f"only {len(test)} distinct multiword utterances are held out, of {MIN_TEST_UTTERANCES} needed"
        )
    return train, test.first(min(len(test), _TEST_UTTERANCES))
