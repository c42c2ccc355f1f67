"""The result of `measure_productivity`, as tables, text, JSON and a plot."""

from __future__ import annotations

import html
import math
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

import pandas as pd

from ubpcfg.errors import InputError
from ubpcfg.presentation.formats import LABELS
from ubpcfg.productivity.estimates import Gain
from ubpcfg.productivity.serialization import convert_for_json
from ubpcfg.productivity.summaries import SampleSummary

if TYPE_CHECKING:
    from matplotlib.axes import Axes

GAIN_LABELS = {name: LABELS[name] for name in ("order_gain", "category_gain", "beyond_input_gain")}
_SHOWN_GROUPS = 8  # parts of speech and frames, in text


@dataclass(frozen=True, eq=False, repr=False)
class Productivity:
    """Gains in bits per word, each with a 95% confidence interval and its null. docs/productivity.md defines them.

    Attributes
    ----------
    samples
        One summary for each speaker at each age.
    words, match, splits, seed
        As used by `measure_productivity`.
    notes
        What was changed or left out because of the amount of data.
    """

    samples: list[SampleSummary]
    words: int
    match: tuple[str, ...]
    splits: int
    seed: int
    notes: list[str]

    @property
    def order_gain(self) -> Gain:
        """That of the first sample."""
        return self.samples[0].order_gain

    @property
    def category_gain(self) -> Gain:
        """That of the first sample."""
        return self.samples[0].category_gain

    @property
    def by_part_of_speech(self) -> pd.DataFrame:
        """The category gain on the words of each frequent part of speech. It is empty without tags."""
        return self._concatenate_tables("by_part_of_speech")

    @property
    def by_frame(self) -> pd.DataFrame:
        """The category gain on the word that follows each frequent word."""
        return self._concatenate_tables("by_frame")

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each sample. Each gain has the columns NAME, NAME_low, NAME_high and NAME_null."""
        rows = []
        for sample in self.samples:
            row: dict[str, Any] = {}
            for field in fields(sample):
                value = getattr(sample, field.name)
                if isinstance(value, Gain):
                    suffixes = ("", "_low", "_high", "_null")
                    row |= {field.name + suffix: number for suffix, number in zip(suffixes, value, strict=True)}
                elif not isinstance(value, pd.DataFrame):
                    row[field.name] = value
            rows.append(row)
        return pd.DataFrame(rows)

    def to_dict(self) -> dict[str, Any]:
        """Return everything, for strict JSON. The gains at the top level are those of the first sample."""
        return convert_for_json(
            {"order_gain": self.order_gain, "category_gain": self.category_gain}
            | vars(self)
            | {"samples": [vars(sample) for sample in self.samples]}
        )

    def plot(self, ax: Axes | None = None, gain: str = "category_gain") -> Axes:
        """Plot a gain and its null over age, with a line for each speaker.

        Parameters
        ----------
        ax
            By default, those of a new figure.
        gain
            `category_gain`, `order_gain` or `beyond_input_gain`.

        Returns
        -------
        matplotlib.axes.Axes
        """
        from ubpcfg.productivity.plots import plot_gain

        if gain not in GAIN_LABELS:
            raise InputError(f"there is no gain {gain!r}; choose from {', '.join(GAIN_LABELS)}")
        return plot_gain(self.to_frame(), gain, GAIN_LABELS[gain], ax)

    @property
    def caption(self) -> str:
        matched = f", matched on {', '.join(self.match)}" if len(self.samples) > 1 else ""
        return (
            f"Bits per word (95% interval), from {self.splits} splits with {self.words:,} training words{matched}. "
            "The null is the gain on the same utterances with their words shuffled."
        )

    def format_tables(self) -> dict[str, pd.DataFrame]:
        """Return the main results as tables of text, by title."""
        gains = [
            (_format_label(sample), label, *_format_gain(gain))
            for name, label in GAIN_LABELS.items()
            for sample in self.samples
            if not math.isnan((gain := getattr(sample, name)).mean)
        ]
        sizes = [
            (_format_label(each), f"{each.mlu:.2f}", f"{each.training_length:.2f}", f"{each.vocabulary:,.0f}")
            for each in self.samples
        ]
        tables = {
            "Gains": pd.DataFrame(gains, columns=["Sample", "Measure", "Gain", "Null"]),
            "Samples": pd.DataFrame(sizes, columns=["Sample", "MLU", "Training length", "Training vocabulary"]),
        }
        for key, heading in (("part_of_speech", "Part of speech"), ("frame", "Frame")):
            rows = [
                (_format_label(sample), group, f"{uses:,.0f}", *_format_gain(Gain(*gain)))
                for sample in self.samples
                for group, uses, *gain in getattr(sample, f"by_{key}").head(_SHOWN_GROUPS).to_numpy()
            ]
            if rows:
                columns = ["Sample", heading, "Uses", "Gain", "Null"]
                tables[f"Category gain by {heading.lower()}"] = pd.DataFrame(rows, columns=columns)
        return tables

    def _concatenate_tables(self, name: str) -> pd.DataFrame:
        tables = [getattr(sample, name).assign(speaker=sample.speaker, age=sample.age) for sample in self.samples]
        table = pd.concat(tables, ignore_index=True)
        return table[["speaker", "age", *table.columns[:-2]]]

    def __repr__(self) -> str:
        tables = (f"{title}\n{table.to_string(index=False)}" for title, table in self.format_tables().items())
        return "\n\n".join([self.caption, *tables, *self.notes])

    def _repr_html_(self) -> str:
        text = "".join(f"<p>{html.escape(line)}</p>" for line in (self.caption, *self.notes))
        return text + self.format_tables()["Gains"].to_html(index=False, border=0)


def _format_label(sample: SampleSummary) -> str:
    return f"{sample.speaker}, {sample.age}" if sample.age else sample.speaker


def _format_gain(gain: Gain) -> tuple[str, str]:
    interval = "" if math.isnan(gain.low) else f" ({gain.low:z.3f} to {gain.high:z.3f})"
    return f"{gain.mean:z.3f}{interval}", "-" if math.isnan(gain.null) else f"{gain.null:z.3f}"
