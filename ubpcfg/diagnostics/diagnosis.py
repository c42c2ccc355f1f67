"""Whether a run's chains agree, and where they do not."""

from __future__ import annotations

import html
import math
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ubpcfg.convergence import summarize_draws
from ubpcfg.diagnostics import display
from ubpcfg.diagnostics.agreement import diagnose_signs
from ubpcfg.errors import InputError
from ubpcfg.storage.run_data import RunData
from ubpcfg.storage.verdict import Verdict

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MAX_DISPLAYED_SIGN_ROWS = 10


class Diagnosis:
    """`quantities` has R-hat, bulk and tail ESS, MCSE and a verdict for everything that the run reports.

    Those alone decide `converged`. The tables `moves` and `signs` help to see why chains disagree.
    """

    def __init__(self, run: RunData, max_r_hat: float | None, min_ess: float | None, signs: int) -> None:
        max_r_hat = run.plan.max_r_hat if max_r_hat is None else max_r_hat
        min_ess = run.plan.min_ess if min_ess is None else min_ess
        if not (1 < max_r_hat < math.inf and 0 <= min_ess < math.inf):
            raise InputError(f"max_r_hat must be above 1 and min_ess at least 0, not {max_r_hat} and {min_ess}")
        self._run = run
        self._sign_count = signs
        self.quantities = summarize_draws(run.quantities, max_r_hat, min_ess)
        self.verdict = Verdict.from_summary(self.quantities, max_r_hat, min_ess)

    @property
    def converged(self) -> bool:
        return self.verdict.converged

    @cached_property
    def moves(self) -> pd.DataFrame:
        """For each move that was tried after the warm-up: proposals and acceptances in all chains, and their ratio."""
        chains = self._run.acceptance
        totals = {move: np.sum([chain.get(move, [0, 0]) for chain in chains], axis=0) for move in chains[0]}
        table = pd.DataFrame(totals, ["proposed", "accepted"]).T.rename_axis("move").query("proposed > 0")
        return table.assign(rate=table["accepted"] / table["proposed"])

    @cached_property
    def signs(self) -> pd.DataFrame:
        """The frequent signs, those that the chains disagree about first. `diagnose_signs` explains the columns."""
        return diagnose_signs(self._run, self._sign_count, self.verdict.max_r_hat, self.verdict.min_ess)

    def plot_trace(self, quantity: str = "log_joint", ax: Axes | None = None) -> Axes:
        """Plot each chain's values of a quantity against the sweeps.

        Parameters
        ----------
        quantity
            A variable of `Run.posterior`.
        ax
            The axes to draw on; by default, those of a new figure.

        Returns
        -------
        matplotlib.axes.Axes
        """
        from ubpcfg.diagnostics.plots import plot_trace

        return plot_trace(self._get_values(quantity), self._run.draw_sweeps, quantity, ax)

    def plot_rank(self, quantity: str = "log_joint", ax: Axes | None = None) -> Axes:
        """Plot each chain's histogram of a quantity's ranks.

        Parameters
        ----------
        quantity
            A variable of `Run.posterior`.
        ax
            The axes to draw on; by default, those of a new figure.

        Returns
        -------
        matplotlib.axes.Axes
        """
        from ubpcfg.diagnostics.plots import plot_rank

        return plot_rank(self._get_values(quantity), quantity, ax)

    def plot(self, figure: Figure | None = None) -> np.ndarray:
        """Draw the trace and rank plots of every quantity.

        Parameters
        ----------
        figure
            The figure to draw on; by default, a new one.

        Returns
        -------
        numpy.ndarray
            The axes, by quantity and kind of plot.
        """
        from ubpcfg.diagnostics.plots import plot_quantities

        return plot_quantities(self._run.quantities, self._run.draw_sweeps, self.verdict, figure)

    def to_frame(self) -> pd.DataFrame:
        """Return a copy of `quantities`."""
        return self.quantities.copy()

    def to_dict(self) -> dict[str, Any]:
        """Return the verdict and the three tables, for strict JSON."""
        return self.verdict.to_dict() | {
            "quantities": dict(zip(self.quantities.index, display.convert_to_records(self.quantities), strict=True)),
            "moves": dict(zip(self.moves.index, display.convert_to_records(self.moves), strict=True)),
            "signs": display.convert_to_records(self.signs),
        }

    def __repr__(self) -> str:
        sections = (
            title if table.empty else f"{title}\n{display.format_as_text(table)}"
            for title, table in self._list_sections()
        )
        return "\n\n".join([*sections, str(self.verdict)])

    def _repr_html_(self) -> str:
        sections = (
            f"<p>{html.escape(title)}</p>{'' if table.empty else display.format_as_html(table)}"
            for title, table in self._list_sections()
        )
        return "".join([*sections, self.verdict._repr_html_()])

    def _list_sections(self) -> Iterator[tuple[str, pd.DataFrame]]:
        yield "Quantities:", self.quantities.drop(columns="passed")
        yield "Moves, after the warm-up:", self.moves
        failed = self.signs[~self.signs["passed"]]
        title = (
            f"Of the {self.signs['sign'].nunique()} most used signs, {failed['sign'].nunique()} miss the thresholds."
        )
        columns = ["quantity", "lowest_chain", "highest_chain", "r_hat", "ess_bulk", "verdict"]
        if len(failed):
            title += " The worst:"
        yield title, failed.set_index("sign")[columns].head(_MAX_DISPLAYED_SIGN_ROWS)

    def _get_values(self, quantity: str) -> np.ndarray:
        if quantity not in self._run.quantities:
            raise InputError(f"the run has no quantity {quantity!r}; choose from {', '.join(self._run.quantities)}")
        return self._run.quantities[quantity]
