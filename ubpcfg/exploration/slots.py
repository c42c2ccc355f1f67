"""What fills a frame's slots, and how varied that is. A filler is the string of words in a slot."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from ubpcfg._numba import jit
from ubpcfg.errors import InputError
from ubpcfg.exploration.filled_slots import SubstringIndex, find_filled_slots
from ubpcfg.exploration.intervals import summarise_draws
from ubpcfg.exploration.posterior_view import PosteriorView, count_draws, iterate_blocks
from ubpcfg.exploration.queries import find_sign
from ubpcfg.signs.ragged import compute_offsets

_SHOWN_FILLERS = 5  # of each slot


class FillerSums(NamedTuple):
    """By draw and slot: sums over the slot's distinct fillers, each of which is used c times."""

    distinct: np.ndarray  # Σ 1
    singletons: np.ndarray  # Σ [c = 1]
    uses: np.ndarray  # Σ c
    c_log_c: np.ndarray  # Σ c log₂ c


_SUM_COUNT = len(FillerSums._fields)


@dataclass(frozen=True, eq=False)
class FrameSlots:
    """The slots of some frames, indexed frame by frame. A pair's id is slot · len(substrings) + filler."""

    run: PosteriorView
    frames: np.ndarray
    substrings: SubstringIndex

    @classmethod
    def from_run(cls, run: PosteriorView, frames: np.ndarray) -> FrameSlots:
        return cls(run, frames, SubstringIndex.from_problem(run.problem))

    @property
    def slot_offsets(self) -> np.ndarray:
        """Frame i has the slots slot_offsets[i] to slot_offsets[i + 1] - 1."""
        return compute_offsets(self.run.problem.inventory.slots[self.frames])

    def iterate_uses(self) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray, int]]:
        """For each block: by use its pair, its draw in the block and its first word; and the number of draws."""
        first_slots = np.full(len(self.run.problem.inventory), -1)
        first_slots[self.frames] = self.slot_offsets[:-1]
        for block in iterate_blocks(self.run):
            filled = find_filled_slots(self.run.problem, block, first_slots >= 0)
            slots = first_slots[filled.frame] + filled.slot
            pairs = slots * len(self.substrings) + self.substrings.get_ids(filled.start, filled.length)
            yield pairs, filled.draw, filled.start, len(block)

    def list_uses(self) -> pd.DataFrame:
        """A row for each use in any draw, with its `pair`, its `draw` and the `word` at which the filler starts."""
        tables = []
        first_draw = 0
        for pairs, draws, words, draw_count in self.iterate_uses():
            tables.append(pd.DataFrame({"pair": pairs, "draw": first_draw + draws.astype(np.int64), "word": words}))
            first_draw += draw_count
        return pd.concat(tables, ignore_index=True)

    def count_fillers(self) -> tuple[FillerSums, pd.Series]:
        """The sums, and the mean uses by pair."""
        results = [
            _sum_fillers(np.sort(pairs * draw_count + draws), draw_count, self.slot_offsets[-1], len(self.substrings))
            for pairs, draws, _, draw_count in self.iterate_uses()
        ]
        sums, pair_ids, totals = zip(*results, strict=True)
        mean_uses = pd.Series(np.concatenate(totals)).groupby(np.concatenate(pair_ids)).sum() / count_draws(self.run)
        return FillerSums(*np.concatenate(sums, axis=1)), mean_uses


def tabulate_slots(run: PosteriorView, frames: pd.DataFrame) -> pd.DataFrame:
    """A row for each slot of `frames`, which are rows of `tabulate_signs`."""
    slots = FrameSlots.from_run(run, frames.index.to_numpy())
    sums, mean_uses = slots.count_fillers()
    table = frames.loc[frames.index.repeat(frames["slots"]), ["sign", "probability", "uses"]]
    table.insert(1, "slot", table.groupby(level=0).cumcount().to_numpy() + 1)
    uses = np.where(sums.uses > 0, sums.uses, np.nan)
    return table.reset_index(drop=True).assign(
        commonest=_list_commonest_fillers(slots, mean_uses),
        **summarise_draws("fillers", np.where(sums.uses > 0, sums.distinct, np.nan)),
        **summarise_draws("entropy", np.where(sums.distinct == 1, 0, np.log2(uses) - sums.c_log_c / uses)),
        **summarise_draws("new_filler", sums.singletons / uses),
    )


def tabulate_fillers(run: PosteriorView, sign: str) -> pd.DataFrame:
    sign_index = find_sign(run.problem.inventory, sign)
    if not run.problem.inventory.slots[sign_index]:
        raise InputError(f"{sign!r} has no slot; write _ for one, as in 'i want _'")
    slots = FrameSlots.from_run(run, np.array([sign_index]))
    found = slots.list_uses()
    rows, pairs = pd.factorize(found["pair"].to_numpy(), sort=True)
    shape = (count_draws(run), len(pairs))
    uses = np.bincount(found["draw"].to_numpy() * len(pairs) + rows, minlength=np.prod(shape)).reshape(shape)
    slot, filler = np.divmod(pairs, len(slots.substrings))
    table = pd.DataFrame(
        {"slot": slot + 1, "filler": slots.substrings.get_texts(filler), "probability": (uses > 0).mean(0)}
        | summarise_draws("uses", uses)
    )
    table["share"] = table["uses"] / table.groupby("slot")["uses"].transform("sum")
    return table.sort_values(["slot", "uses"], ascending=[True, False], kind="stable", ignore_index=True)


def _list_commonest_fillers(slots: FrameSlots, mean_uses: pd.Series) -> list[str]:
    slot, filler = np.divmod(mean_uses.index.to_numpy(), len(slots.substrings))
    order = np.lexsort((-mean_uses.to_numpy(), slot))
    bounds = np.searchsorted(slot, np.arange(slots.slot_offsets[-1] + 1)).tolist()
    top_rows = (order[start:stop][:_SHOWN_FILLERS] for start, stop in pairwise(bounds))
    return [", ".join(slots.substrings.get_texts(filler[rows])) for rows in top_rows]


@jit
def _sum_fillers(
    keys: np.ndarray, draw_count: int, slot_count: int, substring_count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From sorted keys, pair · draw_count + draw: the fields of `FillerSums`, the distinct pairs, and their uses."""
    sums = np.zeros((slot_count, draw_count, _SUM_COUNT))
    pairs = np.empty(len(keys), np.int64)
    totals = np.zeros(len(keys), np.int64)
    pair_count = 0
    start = 0
    slot = 0
    first_key = -draw_count  # of the current pair
    for stop in range(1, len(keys) + 1):
        if stop < len(keys) and keys[stop] == keys[start]:
            continue
        if keys[start] >= first_key + draw_count:
            pairs[pair_count] = keys[start] // draw_count
            first_key = pairs[pair_count] * draw_count
            slot = pairs[pair_count] // substring_count
            pair_count += 1
        use_count = stop - start
        totals[pair_count - 1] += use_count
        draw_sums = sums[slot, keys[start] - first_key]
        draw_sums[0] += 1
        draw_sums[1] += use_count == 1
        draw_sums[2] += use_count
        draw_sums[3] += use_count * np.log2(use_count)
        start = stop
    return sums.T, pairs[:pair_count].copy(), totals[:pair_count].copy()
