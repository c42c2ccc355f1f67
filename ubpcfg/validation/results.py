"""The result of a validation, as tables, text and JSON."""

from __future__ import annotations

import json
from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING, Any

import pandas as pd

from ubpcfg.corpus.messages import format_count, format_counts
from ubpcfg.validation.brackets import MEASURES, PARSERS

if TYPE_CHECKING:
    from ubpcfg.exploration.consensus import ConsensusTree
    from ubpcfg.signs.inventory import Sentence
    from ubpcfg.storage.verdict import Verdict
    from ubpcfg.validation.treebank import Treebank

_AUTOMATIC_NOTE = "AUTOMATIC annotation: %gra tiers are a parser's output, so these scores are agreement, not accuracy."
_LABELS = {"f1": "F1", "v_measure": "V-measure", "difference": "Model's F1 less this"}


@dataclass(frozen=True, eq=False, repr=False)
class Validation:
    """A run's consensus trees and categories, scored against gold annotation.

    Parameters
    ----------
    gold
        The scored gold trees, over the run's words. Its `excluded` counts all other utterances, by reason.
    consensus
        The consensus tree of each distinct scored utterance.
    training_count
        The number of scored utterances that the training data have too.
    span_cost, is_binarized
        Of the consensus trees.
    brackets
        By `parser` and `whole_utterance`, as `score_brackets` returns it, with the column `annotation`.
    categories
        By `measure`, as `score_categories` returns it, with the column `annotation`.
    filler_count
        The mean number of tagged one-word fillers in a draw.
    verdict
        Whether the run has converged.
    """

    gold: Treebank
    consensus: dict[Sentence, ConsensusTree]
    training_count: int
    span_cost: float
    is_binarized: bool
    brackets: pd.DataFrame
    categories: pd.DataFrame
    filler_count: float
    verdict: Verdict

    @property
    def utterance_count(self) -> int:
        """The number of selected gold utterances, scored or not."""
        return len(self.gold.trees) + sum(self.gold.excluded.values())

    def to_dict(self) -> dict[str, Any]:
        """Return everything but the trees, for strict JSON. A parser's own keys omit the whole utterance's span."""
        without_span, with_span = (_convert_to_dict(self._select_brackets(flag), "parser") for flag in (False, True))
        return {
            "annotation": self.gold.annotation,
            "automatic": self.gold.is_automatic,
            "utterances": self.utterance_count,
            "scored": len(self.gold.trees),
            "in_training": self.training_count,
            "excluded": self.gold.excluded,
            "span_cost": self.span_cost,
            "binarized": self.is_binarized,
            **{name: without_span[name] | {"with_whole_utterance": with_span[name]} for name in PARSERS},
            "fillers": self.filler_count,
            "categories": _convert_to_dict(self.categories, "measure") or None,
        } | self.verdict.to_dict()

    def _select_brackets(self, whole_utterance: bool) -> pd.DataFrame:
        return self.brackets[self.brackets["whole_utterance"] == whole_utterance]

    def _format_remarks(self) -> list[str]:
        remarks = [
            f"{self.gold.name} ({self.gold.annotation}): scored {len(self.gold.trees):,} of "
            f"{format_count(self.utterance_count, 'utterance')}, {self.training_count:,} of them in the training data."
        ]
        if self.gold.excluded:
            remarks.append(f"Left out, for the baselines too: {format_counts(self.gold.excluded)}.")
        if self.is_binarized:
            remarks.append("The model's trees are completed with right-branching spans.")
        return [*remarks, _AUTOMATIC_NOTE] if self.gold.is_automatic else remarks

    def _format_tables(self) -> dict[str, pd.DataFrame]:
        """Return the tables with text in their cells, by title."""
        tables = {}
        for whole_utterance in (False, True):
            rows = self._select_brackets(whole_utterance).set_index("parser")
            columns = {name: rows[name].map(_format_score) for name in MEASURES}
            for name in ("f1", "difference"):
                columns[name] = _format_intervals(rows, name, f"{name}_low", f"{name}_high")
            columns["difference"]["model"] = ""
            title = f"Brackets {'with' if whole_utterance else 'without'} the whole utterance (95% bootstrap intervals)"
            tables[title] = pd.DataFrame(columns)
        if len(self.categories):
            rows = self.categories.set_index("measure")
            tables[f"Categories of {self.filler_count:,.0f} one-word fillers a draw"] = pd.DataFrame(
                {
                    "model": _format_intervals(rows, "mean", "low", "high"),
                    "shuffled_tags": _format_intervals(rows, "null", "null_low", "null_high"),
                }
            )
        return {
            title: table.rename(index=_format_label, columns=_format_label).rename_axis(None)
            for title, table in tables.items()
        }

    def __repr__(self) -> str:
        sections = ["\n".join(self._format_remarks())]
        sections += (f"{title}\n{table.to_string()}" for title, table in self._format_tables().items())
        return "\n\n".join([*sections, str(self.verdict)])

    def _repr_html_(self) -> str:
        tables = (f"<p>{title}</p>{table.to_html()}" for title, table in self._format_tables().items())
        return f"<p>{'<br>'.join(map(escape, self._format_remarks()))}</p>{''.join(tables)}{self.verdict._repr_html_()}"


def _convert_to_dict(table: pd.DataFrame, key: str) -> dict[str, dict[str, float | None]]:
    return json.loads(table.set_index(key).select_dtypes("number").to_json(orient="index", double_precision=15))


def _format_label(name: str) -> str:
    return _LABELS.get(name) or name.replace("_tags", " tags").replace("_", "-").capitalize()


def _format_score(value: float) -> str:
    return "-" if pd.isna(value) else f"{value:z.3f}"


def _format_intervals(table: pd.DataFrame, estimate: str, low: str, high: str) -> pd.Series:
    intervals = " (" + table[low].map(_format_score) + " to " + table[high].map(_format_score) + ")"
    return table[estimate].map(_format_score) + intervals.where(table[low].notna(), "")
