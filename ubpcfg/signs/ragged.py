"""Sequences of integers of unequal lengths, packed for compiled code."""

from collections.abc import Sequence
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np


class Ragged(NamedTuple):
    """Row i is `values[starts[i] : starts[i + 1]]`."""

    values: np.ndarray
    starts: np.ndarray


def pack_rows(rows: Sequence[Sequence[int]]) -> Ragged:
    return Ragged(
        np.fromiter(chain.from_iterable(rows), np.int32), compute_offsets(np.fromiter(map(len, rows), np.int64))
    )


def unpack_rows(ragged: Ragged) -> list[tuple[int, ...]]:
    values = ragged.values.tolist()
    return [tuple(values[start:end]) for start, end in pairwise(ragged.starts.tolist())]


def compute_offsets(lengths: np.ndarray) -> np.ndarray:
    """Return the start of each row, and the end of the last."""
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64)


def get_row_indices(starts: np.ndarray) -> np.ndarray:
    """Return the row index of each value."""
    return np.repeat(np.arange(len(starts) - 1, dtype=np.int32), np.diff(starts))


def group_by_key(keys: np.ndarray, values: np.ndarray, row_count: int) -> Ragged:
    """Return rows such that row k holds the values whose key is k, in their original order."""
    order = np.argsort(keys, kind="stable")
    return Ragged(values[order].astype(np.int32), compute_offsets(np.bincount(keys, minlength=row_count)))
