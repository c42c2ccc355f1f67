"""Models ranked by held-out predictive log probability, with paired standard errors."""

from __future__ import annotations

import html
import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from ubpcfg.comparison.base import Ranking
from ubpcfg.convergence import compute_between_chain_error
from ubpcfg.errors import InputError
from ubpcfg.evaluation.scoring import compute_coverage, compute_perplexity
from ubpcfg.presentation.formats import format_cells
from ubpcfg.signs.inventory import Sentence
from ubpcfg.storage.verdict import Verdict

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Entry(NamedTuple):
    """One model's scores on the test utterances."""

    log_prob: np.ndarray  # by utterance: predictive, given two or more words; -inf where the model has none
    description: str = ""
    verdict: Verdict | None = None  # None for a model that is not sampled
    coverage: float = math.nan  # of a run: the paper's measure, by the signs that a draw uses
    chain_log_prob: np.ndarray | None = None  # of a sampled model, by chain and utterance
    has_intervals: bool = True  # False for one chain or one draw, whose Monte Carlo error is unknown

    @property
    def converged(self) -> bool | None:
        return self.verdict.converged if self.verdict else None


class Comparison(Ranking[Entry]):
    """The models, best first, on the utterances that all of them can score.

    `table` has a row for each model: `log_prob` and `perplexity` on those utterances; `difference` from the best
    model's log probability, with its standard error `se`; and the share of all test utterances that it `scores`.
    """

    def __init__(self, entries: Mapping[str, Entry], sentences: Sequence[Sentence]) -> None:
        super().__init__(entries)
        self.common = np.all([np.isfinite(entry.log_prob) for entry in entries.values()], axis=0)
        if not self.common.any():
            raise InputError(f"none of the {len(sentences):,} test utterances can be scored by every model")
        lengths = np.array([len(sentence) for sentence in sentences])[self.common]
        self.words = int(lengths.sum())
        self._log_probs = {name: entry.log_prob[self.common] for name, entry in entries.items()}
        names = sorted(entries, key=lambda name: -self._log_probs[name].sum())
        rows = [
            {
                "model": name,
                "log_prob": float(self._log_probs[name].sum()),
                **self.difference(name, names[0]),
                "perplexity": float(compute_perplexity(self._log_probs[name], lengths)),
                "scores": float(compute_coverage(entries[name].log_prob)),
                "coverage": entries[name].coverage,
                "converged": entries[name].converged,
                "description": entries[name].description,
            }
            for name in names
        ]
        self.table = pd.DataFrame(rows)

    def difference(self, model: str, other: str) -> dict[str, float]:
        """Compare two models' log probabilities of the shared utterances.

        Parameters
        ----------
        model, other
            Names in `table`.

        Returns
        -------
        dict
            `difference` is Σ d, where d is an utterance's log probability under `model` less that under `other`. `se`
            is √(n · var d + e² + e'²), where e is 0 for a model that has converged, and otherwise the standard error
            of its chains' totals. It is NaN if a model has one chain or one draw.
        """
        differences = self._log_probs[model] - self._log_probs[other]
        variance = len(differences) * differences.var(ddof=1) if len(differences) > 1 else math.nan
        if model != other:
            variance += self._compute_sampling_error(model) ** 2 + self._compute_sampling_error(other) ** 2
        return {"difference": float(differences.sum()), "se": math.sqrt(variance)}

    def to_dict(self) -> dict[str, Any]:
        """Return the models with their verdicts, and all pairs of them, for strict JSON."""
        sizes = {"test_utterances": len(self.common), "utterances": int(self.common.sum()), "words": self.words}
        return sizes | super().to_dict()

    @property
    def caption(self) -> str:
        return (
            f"Predictive scores given two or more words, on the {self.common.sum():,} of {len(self.common):,} test "
            f"utterances ({self.words:,} words) that every model can score."
        )

    def __repr__(self) -> str:
        table = format_cells(self.table.drop(columns="description")).to_string(index=False)
        return "\n".join([self.caption, "", table, "", *self._list_description_lines()])

    def _repr_html_(self) -> str:
        table = format_cells(self.table).to_html(index=False, border=0)
        return f"<p>{html.escape(self.caption)}</p>{table}{self._format_verdicts_as_html()}"

    def _plot_differences(self, ax: Axes) -> Axes:
        from ubpcfg.comparison.plots import plot_ranking

        return plot_ranking(self.table, ax)

    def _compute_sampling_error(self, model: str) -> float:
        entry = self._entries[model]
        if not entry.has_intervals:
            return math.nan
        if entry.chain_log_prob is None or entry.converged:
            return 0.0
        return compute_between_chain_error(entry.chain_log_prob[:, self.common].sum(axis=1))
