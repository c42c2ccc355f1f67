"""The growth models of a study: one for each group, speaker, measure and predictor."""

import logging
from itertools import product

import numpy as np
import pandas as pd

from ubpcfg.errors import InputError
from ubpcfg.evaluation.intervals import Interval
from ubpcfg.studies.design import StudyDesign
from ubpcfg.studies.tables import Row

PREDICTORS = ("age_months", "child_mlu")
_LINE_POINTS = 11  # the interval of a line is a hyperbola, which looks smooth with so many
_log = logging.getLogger(__name__)


def tabulate_growth(cell_measures: pd.DataFrame, design: StudyDesign) -> tuple[dict[str, pd.DataFrame], list[str]]:
    """Return the tables `growth`, `child_slopes` and `trajectories`, and remarks on the missing models."""
    _log.info("Fitting the growth models.")
    rows: dict[str, list[Row]] = {"growth": [], "child_slopes": [], "trajectories": []}
    skipped: dict[str, list[str]] = {}
    for (group, speaker, is_child), table in cell_measures.groupby(["group", "speaker", "is_child"], sort=False):
        for measure, predictor in product(design.groups[str(group)].growth, PREDICTORS):
            cells = table[table["measure"] == measure]
            if (cells.empty and not is_child) or (is_child and predictor == "child_mlu" and measure == "mlu"):
                continue
            keys = {
                "group": group,
                "speaker": speaker,
                "is_child": is_child,
                "measure": measure,
                "predictor": predictor,
            }
            try:
                for name, model_rows in _tabulate_model(
                    cells.dropna(subset=["se", predictor]), keys, design.seed
                ).items():
                    rows[name] += model_rows
            except InputError as error:
                skipped.setdefault(f"{group}, {speaker}: no growth model, as {error}", []).append(measure)
                rows["growth"].append(keys | {"parameter": "slope", **Interval(np.nan)._asdict(), "converged": True})
    remarks = [f"{reason} ({', '.join(dict.fromkeys(measures))})." for reason, measures in skipped.items()]
    return {name: pd.DataFrame(table_rows) for name, table_rows in rows.items() if table_rows}, remarks


def _tabulate_model(cells: pd.DataFrame, keys: Row, seed: int) -> dict[str, list[Row]]:
    """A result has converged if the growth model and the fits of all its cells have."""
    from ubpcfg.studies.groups.growth import (
        fit_growth,
    )  # it imports PyTorch, which a study without groups does not need

    predictor = keys["predictor"]
    growth = fit_growth(cells, predictor, seed)
    unconverged_count = int((~cells["converged"]).sum())
    verdict = {"unconverged_cells": unconverged_count, "converged": growth.converged and not unconverged_count}
    sizes = {"center": growth.center, "children": cells["child"].nunique(), "cells": len(cells)}
    line = growth.predict(np.linspace(cells[predictor].min(), cells[predictor].max(), _LINE_POINTS), seed)
    return {
        "growth": [keys | row | sizes | verdict for row in growth.summary.reset_index().to_dict("records")],
        "child_slopes": [
            keys | {"child": child} | Interval.from_draws(slopes)._asdict() | verdict
            for child, slopes in growth.child_slopes.items()
        ],
        "trajectories": [keys | row | verdict for row in line.to_dict("records")],
    }
