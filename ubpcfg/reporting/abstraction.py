"""The sections of a run's page on how abstract the grammar is: categories, frames and productivity."""

import pandas as pd

from ubpcfg.exploration.parts_of_speech import NO_CATEGORIES
from ubpcfg.presentation import style
from ubpcfg.presentation.formats import format_number, format_with_interval
from ubpcfg.productivity.results import Productivity
from ubpcfg.reporting.page import Alert, Block, Picture, Section, Table
from ubpcfg.run import Run

_FRAME_COUNT = 5  # each takes two passes over the draws

_PARTS_OF_SPEECH = (
    "A part of speech is given all the categories in which it has over half of the one-word fillers. Informedness is "
    "the share of its uses in those categories, less the share of the other words' uses. Chance is the same with "
    "the tags permuted, and the probability is the share of draws that exceed every permutation."
)
_PRODUCTIVITY = (
    "Order gain is how much better an item-based model predicts new utterances than word frequencies do. Category "
    "gain is how much better still a model with shared categories does. They describe the speech, not the mind: a "
    "child who repeated adult phrases would inherit the adults' categories."
)


def build_category_section(run: Run) -> Section:
    members = run.list_distinctive_members().drop(columns="not_converged", errors="ignore")
    blocks: list[Block] = [Table("The slot categories of one draw, with the signs that set each apart", members)]
    if not run.train.has_reliable_tags:
        return Section(
            "Categories", [*blocks, "The transcripts have no parts of speech to compare the categories with."]
        )
    classes = run.parts_of_speech()
    if (classes["finding"] == NO_CATEGORIES).any():
        blocks.append(Alert("The model finds no categories, so it says nothing about the speaker's parts of speech."))
    rows = [
        (
            row.part_of_speech,
            row.finding,
            f"{row.probability:.2f}",
            format_with_interval(row.informedness, row.informedness_low, row.informedness_high, "informedness"),
            format_number(row.chance, "informedness"),
            *(format_number(value, "share") for value in (row.precision, row.recall, row.share)),
        )
        for row in classes.itertuples()
    ]
    columns = ["Part of speech", "Finding", "Probability", "Informedness", "Chance", "Precision", "Recall", "Share"]
    blocks += [Table("Categories and parts of speech", pd.DataFrame(rows, columns=columns)), _PARTS_OF_SPEECH]
    return Section("Categories", blocks)


def build_frame_section(run: Run) -> Section:
    """The onsets of the most used frames. It is empty for a single transcript."""
    if len(run.train.transcripts) < 2:
        return Section("Frames", [])
    rows = []
    for frame in run.signs(frames=True).head(_FRAME_COUNT).itertuples():
        onsets = run.onset(frame.sign)
        onset = onsets.loc[onsets["probability"].idxmax()]
        first_use = _describe_onset(onset["status"], onset["age"], onset["transcript"])
        productive_use = _describe_onset(*onset[["productive_status", "productive_age", "productive_transcript"]])
        rows.append((frame.sign, format_number(frame.uses, "signs"), first_use, productive_use))
    table = pd.DataFrame(rows, columns=["Frame", "Uses", "First recorded use", "Three distinct fillers"])
    return Section("Frames", [Table("The most used frames", table)] if rows else [])


def _describe_onset(status: str, age: str | None, transcript: str | None) -> str:
    return status if pd.isna(transcript) else f"{transcript if pd.isna(age) else age}: {status}"


def build_productivity_section(result: Productivity | None) -> Section:
    if result is None:
        return Section("Productivity", ["To add order gain and category gain, make this page with --productivity."])
    blocks: list[Block] = [_PRODUCTIVITY, result.caption, *result.notes]
    for title, table in result.format_tables().items():
        blocks.append(Table(title, table, folded=title != "Gains"))
    if len(result.samples) > 1:
        figure = style.create_figure(3)
        result.plot(figure.subplots())
        blocks.append(Picture(style.render_figure(figure), "Category gain with its 95% interval, and its null."))
    return Section("Productivity", blocks)
