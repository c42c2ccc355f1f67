"""What a study's report says about each group."""

import math
from collections.abc import Mapping

import pandas as pd

from ubpcfg.presentation.formats import SHARES, format_with_interval, mark_unconverged
from ubpcfg.productivity.caregiver.frame_uses import summarize_frames
from ubpcfg.reporting.page import Block, Picture, Section, Table
from ubpcfg.studies.groups.figures import LABELS, PREDICTOR_NAMES, get_figure_name

_CELL_KEYS = ["child", "speaker", "band"]
_PREDICTOR_HEADINGS = {"age_months": "per month", "child_mlu": "per word of child's MLU"}
_GAINS = ("category_gain", "order_gain", "overlap")
_FIT_MEASURES = ("inserts", "mlu", "coverage", "ceiling", "signs")
_MEASURES_WITHOUT_INTERVAL = ("mlu", "ceiling")  # so that the table fits the page
_CELLS = (
    "A cell is one speaker's speech in one child's transcripts of one range. The gains are in bits per word, from "
    "samples matched on words and, unless the study file says otherwise, on utterance lengths. They come from many "
    "short chains, whose variation is part of their intervals. Each cell also has one diagnosed fit, to a sample "
    "matched on words alone. So its inserts follow the MLU, and its coverage the share of test utterances whose words "
    "are all known: read each beside the other. Overlap is at 100 tokens of the two frames."
)
_GROWTH = (
    "Each slope is that of a linear growth model with a random intercept and slope for each child, which also takes "
    "each cell's own uncertainty into account. A caregiver's slope is over the child's age or MLU, and is a control. "
    "Shares change in percentage points. The intervals are 95% credible intervals, with no correction for their number."
)
_CAPTION = (
    "Each child's cells with 95% intervals, and the children's growth line with its own (dashed). Grey dots are the "
    "caregivers' cells, and the grey band holds 95% of caregivers' lines. A cell that has not converged is hollow."
)
_INPUT_FRAMES = (
    "A frame is a word and the slot after it. A use echoes if a caregiver said the frame with the same filler in the "
    "five turns before; chance is the same at any of the child's turns in that transcript. The chance of using a frame "
    "first, which here means within the range, is the child's share of its uses. The filters may already have removed "
    "utterances coded as imitations."
)
_INPUT_MODELS = (
    "The variant best and a Kneser-Ney n-gram each learn from the child alone, and then also from earlier input, with "
    "a weight that is learned on the child's training data. Both are scored on the same later utterances of the child. "
    "A ratio below 1 favours the first-named. The grammars come from short chains that are not diagnosed."
)


def build_group_sections(tables: Mapping[str, pd.DataFrame], images: Mapping[str, bytes]) -> list[Section]:
    sections = []
    for group in tables["cells"]["group"].unique() if "cells" in tables else ():
        own = {name: table[table["group"] == group] for name, table in tables.items() if "group" in table}
        own = {name: table for name, table in own.items() if len(table)}
        figure_names = [get_figure_name(group, predictor) for predictor in PREDICTOR_NAMES]
        pictures = [Picture(images[name], _CAPTION) for name in figure_names if name in images]
        sections.append(Section(f"Growth: {group}", [_CELLS, *pictures, *_render_growth(own)]))
        sections.append(Section(f"Cells: {group}", _render_cells(own)))
        sections.append(Section(f"Child and input: {group}", _render_input(own)))
    return sections


def pivot_slopes(growth: pd.DataFrame, predictor: str) -> pd.DataFrame:
    """Make a row for each group and measure that has a slope, and a column for each speaker."""
    slopes = growth[(growth["parameter"] == "slope") & (growth["predictor"] == predictor)].dropna(subset="mean")
    lines: dict[tuple[str, str], dict[str, str]] = {}
    for row in slopes.to_dict("records"):
        scale = 100 if row["measure"] in (*SHARES, "overlap_difference") else 1
        text = _format_slope(*(scale * row[name] for name in ("mean", "low", "high")))
        keys = {"Group": row["group"], "Measure": LABELS[row["measure"]] + (", points" if scale > 1 else "")}
        line = lines.setdefault((row["group"], row["measure"]), keys)
        line[f"{row['speaker']}, {_PREDICTOR_HEADINGS[predictor]}"] = mark_unconverged(text, row["converged"])
    table = pd.DataFrame(lines.values()).fillna("-")
    return table.drop(columns="Group") if slopes["group"].nunique() == 1 else table


def _format_slope(mean: float, low: float, high: float) -> str:
    """Round to two significant digits of the interval's width."""
    decimals = max(1 - math.floor(math.log10(high - low)), 0)
    return f"{mean:z.{decimals}f} ({low:z.{decimals}f} to {high:z.{decimals}f})"


def _render_growth(tables: Mapping[str, pd.DataFrame]) -> list[Block]:
    growth = tables["growth"].dropna(subset="mean")
    if growth.empty:
        return ["There is no growth model; the remarks on the data say why."]
    slopes = {name: pivot_slopes(growth, predictor) for predictor, name in PREDICTOR_NAMES.items()}
    columns = ["speaker", "measure", "predictor", "parameter", "mean", "low", "high", "r_hat", "ess_bulk", "converged"]
    return [
        _GROWTH,
        *(Table(f"Slopes by {name.replace('mlu', 'MLU')}", table) for name, table in slopes.items() if len(table)),
        Table("Every parameter, with its diagnostics", growth[columns], folded=True),
    ]


def _render_cells(tables: Mapping[str, pd.DataFrame]) -> list[Block]:
    measures = tables["cell_measures"]
    sizes = [*_CELL_KEYS, "age_months", "mlu", "transcripts", "utterances", "words", "fit_words", "converged"]
    gain_words = measures.loc[measures["measure"] == "order_gain", "words"].max()
    blocks: list[Block] = []
    if "left_out_cells" in tables:
        blocks.append(Table("Cells that are left out", tables["left_out_cells"][[*_CELL_KEYS, "words", "reason"]]))
    return [
        *blocks,
        Table(f"Gains at {gain_words:,} training words, and overlap", _pivot_cells(measures, _GAINS, has_nulls=True)),
        Table("The paper's measures, beside what they follow", _pivot_cells(measures, _FIT_MEASURES, has_nulls=False)),
        Table("The size of each cell", tables["cells"][sizes], folded=True),
    ]


def _pivot_cells(table: pd.DataFrame, measures: tuple[str, ...], has_nulls: bool) -> pd.DataFrame:
    lines = []
    for keys, rows in table.groupby(_CELL_KEYS, sort=False):
        line = dict(zip(_CELL_KEYS, keys, strict=True))
        by_measure = {row["measure"]: row for row in rows.to_dict("records")}
        for measure in filter(by_measure.__contains__, measures):
            row = by_measure[measure]
            low, high = (0, 0) if measure in _MEASURES_WITHOUT_INTERVAL else (row["low"], row["high"])
            text = format_with_interval(row["mean"], low, high, measure)
            line[LABELS[measure]] = mark_unconverged(text, row["converged"])
            if has_nulls:
                line[f"{LABELS[measure]}, null"] = format_with_interval(row["null"], 0, 0, measure)
        lines.append(line)
    return pd.DataFrame(lines).fillna("-")


def _render_input(tables: Mapping[str, pd.DataFrame]) -> list[Block]:
    from_child = ["child", "band"]
    blocks: list[Block] = []
    if "input_frames" in tables:
        summaries = [
            {"child": child, "band": band, **summarize_frames(frames)}
            for (child, band), frames in tables["input_frames"].groupby(from_child, sort=False)
        ]
        blocks += [_INPUT_FRAMES, Table("The child's frames; input_frames.csv has each", pd.DataFrame(summaries))]
    if "input_models" in tables:
        models = tables["input_models"]
        ratios = models.dropna(subset="ratio")
        texts = [format_with_interval(row.ratio, row.low, row.high, "ratio") for row in ratios.itertuples()]
        names = [f"{row.model} ÷ {row.baseline}" for row in ratios.itertuples()]
        wide = ratios.assign(text=texts, name=names).pivot_table("text", from_child, "name", "first", sort=False)
        model_columns = [*from_child, "model", "words", "input_words", "input_weight", "utterances", "perplexity"]
        score_columns = [*from_child, "grammar", "test", "words", "ceiling", "utterances", "perplexity"]
        blocks += [
            _INPUT_MODELS,
            Table("Ratios of perplexity, with 95% intervals", wide.reset_index()),
            Table("Each model", models[model_columns].drop_duplicates(), folded=True),
            Table("Each speaker's grammar on each speaker", tables["input_scores"][score_columns], folded=True),
        ]
    return blocks
