"""The results of a study's groups as tidy tables. `ubpcfg.study` lists them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ubpcfg.presentation.formats import SHARES
from ubpcfg.studies.groups.cells import Cell
from ubpcfg.studies.groups.measures import INTERVAL_HALF_WIDTH, CellMeasure, estimate_mean_length
from ubpcfg.studies.groups.planning import GroupPlan
from ubpcfg.studies.tables import Row, describe_fit

CellResults = dict[Cell, list[dict[str, Any]]]

_DETAIL_TABLES = ("input_frames", "input_scores", "input_models")  # a task's result has their rows under these keys
TABLE_NAMES = ("cells", "left_out_cells", "cell_measures", "growth", "child_slopes", "trajectories", *_DETAIL_TABLES)


def tabulate_cells(plan: GroupPlan, results: CellResults) -> dict[str, pd.DataFrame]:
    """Return the tables that have rows, by name. `fits` and `diagnostics` continue the study's tables of that name."""
    rows: dict[str, list[Row]] = {
        name: [] for name in ("cells", "cell_measures", "fits", "diagnostics", *_DETAIL_TABLES)
    }
    for cell, cell_results in results.items():
        fit = plan.fits[cell]
        merged = {key: value for result in cell_results for key, value in result.items()}
        converged = {"converged": merged["sampling"]["converged"]}
        sizes = {"fit_words": fit.train.n_words, "test_utterances": len(fit.test)}
        rows["cells"].append(_describe_cell(cell) | sizes | merged.get("columns", {}) | converged)
        rows["cell_measures"] += _tabulate_measures(cell, cell_results, len(fit.test))
        rows["fits"].append(describe_fit(fit) | merged["sampling"])
        rows["diagnostics"] += ({"fit": fit.name, **row} for row in merged["diagnostics"])
        for name in _DETAIL_TABLES:
            rows[name] += (cell.columns | row for row in merged.get(name, ()))
    rows["left_out_cells"] = [_describe_cell(cell) | {"reason": reason} for cell, reason in plan.left_out.items()]
    return {name: pd.DataFrame(map(_restore_nans, table_rows)) for name, table_rows in rows.items() if table_rows}


def list_remarks(results: CellResults) -> list[str]:
    """Name the measures that a cell lacks."""
    return [
        f"{cell.group}: {cell.label} has {result['remark']}."
        for cell, cell_results in results.items()
        for result in cell_results
        if "remark" in result
    ]


def compute_standard_error(name: str, measure: CellMeasure, test_count: int) -> float:
    """Derive it from the interval. That of a share collapses at 0 and 1, where the cell would outweigh all others."""
    standard_error = (measure.high - measure.low) / (2 * INTERVAL_HALF_WIDTH)
    is_at_bound = name in SHARES and (measure.low <= 0 or measure.high >= 1)
    if not (is_at_bound or name == "overlap_difference"):
        return standard_error
    sample_size = measure.words if name.startswith("overlap") else test_count
    return float(np.maximum(standard_error, np.sqrt(2) / (sample_size + 4)))  # Agresti and Coull's, for a count of 0


def _restore_nans(row: Row) -> Row:
    """JSON has None for a missing number."""
    return {key: np.nan if value is None else value for key, value in row.items()}


def _describe_cell(cell: Cell) -> Row:
    corpus = cell.corpus
    return cell.columns | {"transcripts": len(corpus.transcripts), "utterances": len(corpus), "words": corpus.n_words}


def _tabulate_measures(cell: Cell, cell_results: list[dict[str, Any]], test_count: int) -> Iterator[Row]:
    utterances = cell.corpus.utterances
    measures = {"mlu": estimate_mean_length([len(each.words) for each in utterances], cell.corpus.n_words)}
    if cell.corpus.mlu_morphemes is not None:
        morpheme_counts = [each.morpheme_count for each in utterances if each.morpheme_count]
        measures["mlu_morphemes"] = estimate_mean_length(morpheme_counts, cell.corpus.n_words)
    for result in cell_results:
        for name, fields in result.get("measures", {}).items():
            measures[name] = CellMeasure(**_restore_nans(fields))
    for name, measure in measures.items():
        if np.isfinite(measure.mean):
            standard_error = compute_standard_error(name, measure, test_count)
            yield cell.columns | {"measure": name} | measure._asdict() | {"se": standard_error}
