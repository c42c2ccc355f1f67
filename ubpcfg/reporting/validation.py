"""Scores against gold trees, as tables and as a section of a run's or a study's page."""

from collections.abc import Mapping

import pandas as pd

from ubpcfg.corpus.messages import format_counts
from ubpcfg.presentation.formats import format_with_interval, mark_unconverged
from ubpcfg.reporting.page import Alert, Block, Section, Table
from ubpcfg.validation.results import Validation

TABLE_NAMES = ("gold_brackets", "gold_categories")

_TITLE = "Gold trees"
_METHOD = (
    "The consensus tree of each annotated utterance is scored on its unlabelled spans, beside trees that need no "
    "learning. 'Shuffled' has the model's own trees, exchanged among utterances of one length. An utterance that is "
    "left out is so for the baselines too. Intervals are 95%, and those of brackets resample the utterances."
)
_AUTOMATIC = "The annotation is a parser's output (%gra), so these scores are agreement, not accuracy."


def tabulate_validation(validation: Validation) -> dict[str, pd.DataFrame]:
    """Return the tables of `TABLE_NAMES`, each with the numbers of utterances and a column `converged`."""
    columns = {
        "utterances": validation.utterance_count,
        "scored": len(validation.gold.trees),
        "in_training": validation.training_count,
        "left_out": format_counts(validation.gold.excluded),
        "converged": validation.verdict.converged,
    }
    return {
        name: table.drop(columns="not_converged", errors="ignore").assign(**columns)
        for name, table in zip(TABLE_NAMES, (validation.brackets, validation.categories), strict=True)
    }


def build_validation_section(tables: Mapping[str, pd.DataFrame]) -> Section:
    if (brackets := tables.get("gold_brackets")) is None:
        return Section(_TITLE, [])
    sizes = brackets.filter(["sample", "variant", "annotation", "utterances", "scored", "in_training", "left_out"])
    blocks: list[Block] = [_METHOD, Table("The annotated utterances", sizes.drop_duplicates())]
    if (brackets["annotation"] == "automatic").any():
        blocks.insert(0, Alert(_AUTOMATIC))
    for has_whole_span, rows in brackets.groupby("whole_utterance"):
        shown = _label_rows(rows, "parser")
        for name in ("precision", "recall", "crossing"):
            shown[name] = _format_intervals(rows[name], rows[name], rows[name])
        for heading, name in (("F1", "f1"), ("Model's F1 less this", "difference")):
            shown[heading] = _format_intervals(rows[name], rows[f"{name}_low"], rows[f"{name}_high"])
        caption = f"Brackets, {'with' if has_whole_span else 'without'} the span of the whole utterance"
        blocks.append(Table(caption, shown, folded=has_whole_span))
    if len(categories := tables.get("gold_categories", pd.DataFrame())):
        shown = _label_rows(categories, "measure").assign(
            model=_format_intervals(categories["mean"], categories["low"], categories["high"]),
            shuffled_tags=_format_intervals(categories["null"], categories["null_low"], categories["null_high"]),
        )
        blocks.append(Table("The categories of one-word fillers against their parts of speech", shown))
    return Section(_TITLE, blocks)


def _label_rows(table: pd.DataFrame, key: str) -> pd.DataFrame:
    labels = map(mark_unconverged, table[key].str.replace("_", "-"), table["converged"], strict=True)
    return table.filter(["sample", "variant"]).assign(**{key: list(labels)})


def _format_intervals(means: pd.Series, lows: pd.Series, highs: pd.Series) -> list[str]:
    return [format_with_interval(*values, "f1") for values in zip(means, lows, highs, strict=True)]
