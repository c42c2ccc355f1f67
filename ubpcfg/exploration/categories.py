"""Categories that survive label switching: which signs go together, and one partition that sums that up."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.cluster import hierarchy

from ubpcfg.corpus.messages import format_count
from ubpcfg.corpus.sampling import check_count
from ubpcfg.errors import InputError
from ubpcfg.exploration import display
from ubpcfg.exploration.intervals import clear_intervals, divide_or_nan, summarise_draws
from ubpcfg.exploration.posterior_view import PosteriorView, count_draws, iterate_blocks
from ubpcfg.model.draw import EMPTY, ROOT

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ubpcfg.storage.verdict import Verdict

MAX_SIGNS = 1000
_SHOWN_MEMBERS = 8  # of each group
_MIN_MEAN_USES = 0.5  # a rarer sign is missing from most draws
_DRAWS_PER_CHUNK = 100  # bounds the memory of a double-precision copy
_MAX_DISTANCE = 0.5 - 1e-9  # groups that are as likely apart as together stay apart


@dataclass(frozen=True, eq=False, repr=False)
class Categories:
    """The signs that fill slots most often, and on average at least once in two draws.

    In a draw, a sign's main category is the one that has most of its uses.
    """

    signs: list[str]
    uses: np.ndarray  # by sign: the mean number of slots that it fills
    main: np.ndarray  # by draw, sign and category: 1 for the main one, shared equally in a tie; all 0 if it is unused
    verdict: Verdict
    has_intervals: bool

    @classmethod
    def from_run(cls, run: PosteriorView, n: int) -> Categories:
        check_count("n", n)
        if n > MAX_SIGNS:
            raise InputError(f"n must be at most {MAX_SIGNS:,}, not {n:,}")
        inventory = run.problem.inventory
        blocks = []
        category_count = 1
        total_uses = np.zeros(len(inventory))
        for signs, categories in zip(iterate_blocks(run), iterate_blocks(run, "category"), strict=True):
            is_filler = (categories > ROOT) & (signs != EMPTY)
            fillers = signs[is_filler]
            blocks.append((np.count_nonzero(is_filler, axis=1), fillers, categories[is_filler]))
            total_uses += np.bincount(fillers, minlength=len(inventory))
            category_count = max(category_count, int(categories.max()) + 1)
        mean_uses = total_uses / count_draws(run)
        sign_count = min(n, int(np.count_nonzero(mean_uses >= _MIN_MEAN_USES)))
        top_signs = np.argsort(-mean_uses, kind="stable")[:sign_count]
        rows = np.full(len(inventory), sign_count)  # one last row takes all other signs
        rows[top_signs] = np.arange(sign_count)
        main = [
            _find_main_categories(filler_counts, rows[fillers], categories, sign_count, category_count)
            for filler_counts, fillers, categories in blocks
        ]
        texts = [inventory.text(sign) for sign in top_signs]
        return cls(texts, mean_uses[top_signs], np.concatenate(main), run.verdict, run.has_intervals)

    @property
    def together(self) -> pd.DataFrame:
        """By sign and sign, in the order of `members`: the probability that they have the same main category.

        It is taken over the draws in which both fill a slot, and is missing if there is none.
        """
        order = self._order
        names = pd.Index(np.array(self.signs, object)[order], name="sign")
        return self.verdict.mark_table(pd.DataFrame(self._together[np.ix_(order, order)], names, names.rename(None)))

    @property
    def members(self) -> pd.DataFrame:
        """A row for each sign. `certainty` is its mean probability of being with another member of its group."""
        is_peer = (self._group[:, None] == self._group) & ~np.eye(len(self.signs), dtype=bool)
        is_peer &= ~np.isnan(self._together)
        certainty = divide_or_nan(self._together.sum(1, where=is_peer), is_peer.sum(1))
        table = pd.DataFrame({"group": self._group, "sign": self.signs, "uses": self.uses, "certainty": certainty})
        return self.verdict.mark_table(table.iloc[self._order].reset_index(drop=True))

    @property
    def groups(self) -> pd.DataFrame:
        """A row for each group of the consensus partition.

        `cohesion` is the share of its pairs of members that a draw puts together, and `overlap` the share of the pairs
        of a member and another sign.
        """
        membership = (self._group == np.arange(1, self._group.max(initial=0) + 1)[:, None]).astype(np.float32)
        counts = (membership @ self.main).astype(float)  # by draw, group and category
        sizes = counts.sum(2).round()
        squares = (counts**2).sum(2)
        self_pairs = (self.main**2).sum(2) @ membership.T
        inner_pairs = np.maximum(squares - self_pairs, 0)
        outer_pairs = (counts * counts.sum(1, keepdims=True)).sum(2) - squares
        outer_sizes = sizes.sum(1, keepdims=True) - sizes
        names = np.array(self.signs, object)
        table = pd.DataFrame(
            {
                "group": np.arange(1, len(membership) + 1),
                "signs": membership.sum(1).astype(int),
                "uses": membership @ self.uses,
                **summarise_draws("cohesion", divide_or_nan(inner_pairs, sizes * (sizes - 1))),
                **summarise_draws("overlap", divide_or_nan(outer_pairs, sizes * outer_sizes)),
                "commonest": [", ".join(names[row > 0][:_SHOWN_MEMBERS]) for row in membership],
            }
        )
        return self.verdict.mark_table(table if self.has_intervals else clear_intervals(table))

    def plot(self, ax: Axes | None = None, n: int = 50) -> Axes:
        """A heat map of `together` for the `n` most used signs, with a line between groups."""
        from ubpcfg.exploration.plots import plot_coassignment

        check_count("n", n)
        if not self.signs:
            raise InputError("the draws hardly fill any slot, so there are no categories to plot")
        shown = self._order[self._order < n]
        names = [self.signs[sign] for sign in shown]
        return plot_coassignment(self._together[np.ix_(shown, shown)], names, self._group[shown], self.verdict, ax)

    @cached_property
    def _together(self) -> np.ndarray:
        same_category, both_used = np.zeros((2, len(self.signs), len(self.signs)))
        for start in range(0, len(self.main), _DRAWS_PER_CHUNK):
            main = self.main[start : start + _DRAWS_PER_CHUNK].astype(float)
            is_used = main.sum(2).round()
            same_category += np.tensordot(main, main, ([0, 2], [0, 2]))
            both_used += is_used.T @ is_used
        np.fill_diagonal(same_category, both_used.diagonal())
        return divide_or_nan(same_category, both_used).round(6)  # so that the order of the sums cannot break a tie

    @cached_property
    def _group(self) -> np.ndarray:
        """By sign, from 1 for the most used group.

        Groups are joined while their members are, on average, more likely together than apart. Each such step lowers
        the expected number of wrongly joined or parted pairs (Binder's loss).
        """
        if len(self.signs) < 2:
            return np.ones(len(self.signs), int)
        distances = 1 - np.nan_to_num(self._together, nan=0.5)[np.triu_indices(len(self.signs), 1)]
        clusters = hierarchy.fcluster(hierarchy.linkage(distances, "average"), _MAX_DISTANCE, "distance")
        group, _ = pd.factorize(clusters)
        return np.argsort(-np.bincount(group, self.uses), kind="stable").argsort()[group] + 1

    @property
    def _order(self) -> np.ndarray:
        return np.argsort(self._group, kind="stable")

    def _prepare_display(self) -> tuple[str, pd.DataFrame]:
        groups = self.groups
        is_singleton = groups["signs"] == 1
        title = f"Consensus categories of the {format_count(len(self.signs), 'sign')} that fill slots most often."
        if is_singleton.any():
            title += f" Not shown, as they are in no group with another: {is_singleton.sum():,}."
        return title, groups[~is_singleton]

    def __repr__(self) -> str:
        title, groups = self._prepare_display()
        return f"{title}\n{display.format_as_text(groups, self.verdict)}"

    def _repr_html_(self) -> str:
        title, groups = self._prepare_display()
        return f"<p>{title}</p>{display.format_as_html(groups, self.verdict)}"


def _find_main_categories(
    filler_counts: np.ndarray, rows: np.ndarray, categories: np.ndarray, sign_count: int, category_count: int
) -> np.ndarray:
    """`Categories.main` for a block, from each draw's number of fillers and their rows and categories."""
    shape = (len(filler_counts), sign_count + 1, category_count)
    draws = np.repeat(np.arange(len(filler_counts)), filler_counts)
    cells = (draws * shape[1] + rows) * category_count + categories
    counts = np.bincount(cells, minlength=np.prod(shape)).reshape(shape)[:, :-1]
    is_main = (counts == counts.max(2, keepdims=True)) & (counts > 0)
    return (is_main / np.maximum(is_main.sum(2, keepdims=True), 1)).astype(np.float32)
