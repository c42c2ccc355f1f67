"""What a study measures on a sample without its fits: the baselines, traceback and the Chunk-Based Learner."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from ubpcfg.comparison.baselines import BASELINES, PREDICTIVE_BASELINES, fit_baseline
from ubpcfg.comparison.order.entries import OrderEntry
from ubpcfg.comparison.ranking import Entry
from ubpcfg.reporting.rivals import tabulate_rivals
from ubpcfg.studies.reading import DataSplit


class RivalScores(NamedTuple):
    entries: dict[str, Entry]  # by the baseline's name
    order_entries: dict[str, OrderEntry]
    tables: dict[str, pd.DataFrame]


def score_rivals(split: DataSplit, baselines: Sequence[str], has_order_task: bool, seed: int) -> RivalScores:
    """Fit each of `baselines`, which are keys of `BASELINES`, once for both tasks."""
    scores = RivalScores({}, {}, tabulate_rivals(split.train, split.test))
    for key in baselines:
        baseline = fit_baseline(key, split.train.sentences, seed=seed)
        if key in PREDICTIVE_BASELINES:
            scores.entries[BASELINES[key]] = baseline.make_entry(split.test.sentences)
        if has_order_task:
            scores.order_entries[BASELINES[key]] = baseline.make_order_entry(split.test.sentences)
    return scores
