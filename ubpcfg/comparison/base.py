"""What the rankings of both tasks share: pairs of models, and each model's description and verdict."""

from __future__ import annotations

import html
from abc import ABC, abstractmethod
from collections.abc import Mapping
from itertools import permutations
from typing import TYPE_CHECKING, Any, Protocol

import pandas as pd

from ubpcfg.diagnostics.display import convert_to_records
from ubpcfg.storage.verdict import Verdict

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class DescribedEntry(Protocol):
    @property
    def description(self) -> str: ...

    @property
    def verdict(self) -> Verdict | None: ...


class Ranking[Entry: DescribedEntry](ABC):
    """A `table` with a row for each model, best first."""

    table: pd.DataFrame

    def __init__(self, entries: Mapping[str, Entry]) -> None:
        self._entries = dict(entries)

    @abstractmethod
    def difference(self, model: str, other: str) -> dict[str, float]:
        """Return the `difference` of two models' scores, and its standard error `se`."""

    def pairs(self) -> pd.DataFrame:
        """Tabulate the difference of every model from every other."""
        rows = [
            {"model": model, "other": other, **self.difference(model, other)}
            for model, other in permutations(self.table["model"], 2)
        ]
        return pd.DataFrame(rows, columns=["model", "other", "difference", "se"])

    def to_frame(self) -> pd.DataFrame:
        """Return a copy of `table`, with a column `not_converged` of failed quantities if any model has some."""
        return self._mark_unconverged(self.table)

    def to_dict(self) -> dict[str, Any]:
        """Return the models with their verdicts, and all pairs of them, for strict JSON."""
        verdicts = [self._entries[name].verdict for name in self.table["model"]]
        models = [
            row | verdict.to_dict() if verdict else row
            for row, verdict in zip(convert_to_records(self.table), verdicts, strict=True)
        ]
        converged = all(verdict.converged for verdict in verdicts if verdict)
        return {"converged": converged, "models": models, "pairs": convert_to_records(self.pairs())}

    def plot(self, ax: Axes | None = None) -> Axes:
        """Plot each model's difference from the best, with one and two standard errors.

        Parameters
        ----------
        ax
            The axes to draw on; by default, those of a new figure.

        Returns
        -------
        matplotlib.axes.Axes
        """
        if ax is None:
            import matplotlib.pyplot as plt

            ax = plt.subplots(figsize=(6.5, 1.2 + 0.4 * len(self.table)), layout="constrained")[1]
        return self._plot_differences(ax)

    @abstractmethod
    def _plot_differences(self, ax: Axes) -> Axes: ...

    def _mark_unconverged(self, table: pd.DataFrame) -> pd.DataFrame:
        verdicts = [self._entries[name].verdict for name in table["model"]]
        failed = [" ".join(verdict.failed) if verdict else "" for verdict in verdicts]
        return table.assign(not_converged=failed) if any(failed) else table.copy()

    def _list_description_lines(self) -> list[str]:
        lines = []
        for name in self.table["model"]:
            entry = self._entries[name]
            if entry.description:
                lines.append(f"{name}: {entry.description}")
            if entry.verdict and not entry.verdict.converged:
                lines.append(str(entry.verdict))
        return lines

    def _format_verdicts_as_html(self) -> str:
        return "".join(
            f"<p><strong>{html.escape(f'{name}: {entry.verdict}')}</strong></p>"
            for name, entry in self._entries.items()
            if entry.verdict and not entry.verdict.converged
        )
