"""Whether a run has converged, in the forms that every result made from it carries."""

from __future__ import annotations

import html
import inspect
from dataclasses import dataclass
from functools import wraps
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Verdict:
    """The quantities that failed the diagnostics, and the thresholds that they were held to."""

    failed: tuple[str, ...]
    max_r_hat: float
    min_ess: float

    @classmethod
    def from_summary(cls, summary: pd.DataFrame, max_r_hat: float, min_ess: float) -> Verdict:
        """Make the verdict from a table that `summarize_draws` made with these thresholds.

        If no draw parses any test utterance there is no perplexity, and so none to disagree about.
        """
        return cls(tuple(summary.index[~summary["passed"] & summary["mean"].notna()]), max_r_hat, min_ess)

    @property
    def converged(self) -> bool:
        return not self.failed

    def to_dict(self) -> dict[str, Any]:
        """Return the keys to add to a JSON result."""
        thresholds = {"max_r_hat": self.max_r_hat, "min_ess": self.min_ess}
        return {"converged": self.converged, "not_converged": list(self.failed), "thresholds": thresholds}

    def mark_table(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return the table, with the failed quantities in a column `not_converged` if there are any."""
        return table if self.converged else table.assign(not_converged=" ".join(self.failed))

    def __str__(self) -> str:
        thresholds = f"R-hat <= {self.max_r_hat:g} and bulk ESS >= {self.min_ess:g}"
        if self.converged:
            return f"Converged: every quantity meets {thresholds}."
        return f"NOT CONVERGED by {thresholds}: {', '.join(self.failed)}."

    def _repr_html_(self) -> str:
        text = html.escape(str(self))
        return f"<p>{text}</p>" if self.converged else f"<p><strong>{text}</strong></p>"


class ResultWithVerdict[Result]:
    """A result with the verdict on the run that it came from. It has the result's attributes, and marks its tables."""

    def __init__(self, result: Result, verdict: Verdict) -> None:
        self.result: Any = result
        self.verdict = verdict

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        attribute = getattr(self.result, name)
        if not inspect.ismethod(attribute):
            return attribute

        @wraps(attribute)
        def call_and_mark(*args: Any, **keywords: Any) -> Any:
            import pandas as pd

            value = attribute(*args, **keywords)
            return self.verdict.mark_table(value) if isinstance(value, pd.DataFrame) else value

        return call_and_mark

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *dir(self.result)})

    def to_dict(self) -> dict[str, Any]:
        return self.result.to_dict() | self.verdict.to_dict()

    def __repr__(self) -> str:
        return f"{self.result}\n\n{self.verdict}"

    def _repr_html_(self) -> str:
        return self.result._repr_html_() + self.verdict._repr_html_()
