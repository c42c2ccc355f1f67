"""Doing a study's fits and scoring them, in parallel."""

import logging
from itertools import product
from pathlib import Path

import joblib

from ubpcfg.comparison.order.entries import DRAW_COUNT
from ubpcfg.corpus import check_disjoint
from ubpcfg.corpus.messages import format_count
from ubpcfg.errors import InputError
from ubpcfg.fitting import worker
from ubpcfg.fitting.pools import open_local_pool
from ubpcfg.signs.inventory import Sentence
from ubpcfg.studies import storage
from ubpcfg.studies.abstract import AbstractScores, load_or_fit_abstract
from ubpcfg.studies.design import StudyDesign
from ubpcfg.studies.fits import FitSpec
from ubpcfg.studies.reading import DataSplit
from ubpcfg.studies.rivals import RivalScores, score_rivals
from ubpcfg.studies.scoring import ExtraTasks, ScoredFit, score_fit
from ubpcfg.validation.treebank import Treebank

_MAX_CONCURRENT_CLUSTER_FITS = 16  # each holds its candidate signs in this process
_QUICK_ORDER_DRAW_COUNT = 4  # the search for word orders would otherwise take longer than a quick fit
_log = logging.getLogger(__name__)


def run_fits(fits: list[FitSpec], directory: Path, process_count: int, scheduler: str | None, progress: bool) -> None:
    """Finish all fits. Of identical ones, one runs and the others get a copy of its file."""
    if not fits:
        return
    is_finished = {fit.name: storage.is_finished(fit, directory) for fit in fits}
    finished = [fit for fit in fits if is_finished[fit.name]]
    unfinished = [fit for fit in fits if not is_finished[fit.name]]
    originals: dict[str, FitSpec] = {}
    sources = {fit.name: originals.setdefault(fit.fingerprint, fit) for fit in finished + unfinished}
    pending = [fit for fit in unfinished if sources[fit.name] is fit]
    _log.info(f"The study has {format_count(len(fits), 'fit')}, of which {len(fits) - len(pending):,} can be reused.")
    _complete_fits(pending, directory, process_count, scheduler, progress)
    for fit in unfinished:
        if sources[fit.name] is not fit:
            storage.copy_run(sources[fit.name], fit, directory)


def _complete_fits(
    pending: list[FitSpec], directory: Path, process_count: int, scheduler: str | None, progress: bool
) -> None:
    """The few main fits spread their chains over the cores, and the many others take a core each."""
    if scheduler is not None:
        # Threads only hand out chains. The first fit goes alone, so that a wrong address gives one error.
        for fit in pending[-1:]:
            storage.complete_fit(fit, directory, scheduler=scheduler)
        calls = (joblib.delayed(storage.complete_fit)(fit, directory, scheduler=scheduler) for fit in pending[:-1])
        joblib.Parallel(_MAX_CONCURRENT_CLUSTER_FITS, backend="threading", batch_size=1)(calls)
        return
    for analysis in dict.fromkeys(fit.analysis for fit in pending):
        group = [fit for fit in pending if fit.analysis == analysis]
        if analysis == "main":
            for fit in group:
                _log.info(f"Fitting {fit.name}.")
                storage.complete_fit(fit, directory, process_count, progress=progress)
            continue
        _log.info(f"Fitting {format_count(len(group), 'run')} for {analysis.replace('_', ' ')}.")
        if process_count > 1:
            worker.compile_for_workers(group[0].settings, has_test_set=True)
        with open_local_pool(process_count) as pool:
            pool(storage.complete_fit, [(fit, directory) for fit in sorted(group, key=lambda fit: -fit.train.n_words)])


def plan_main_tasks(
    splits: dict[str, DataSplit], treebanks: dict[str, Treebank], has_order_task: bool, quick: bool
) -> dict[str, ExtraTasks]:
    """Return, by sample, what its main fits are scored on and its other fits are not."""
    draw_count = (_QUICK_ORDER_DRAW_COUNT if quick else DRAW_COUNT) if has_order_task else 0
    return {name: ExtraTasks(_select_other_test_sets(name, splits), draw_count, treebanks.get(name)) for name in splits}


def score_fits(
    fits: list[FitSpec], main_tasks: dict[str, ExtraTasks], directory: Path, process_count: int
) -> list[ScoredFit]:
    if not fits:
        return []
    _log.info("Scoring the runs.")
    calls = [(fit, directory, main_tasks[fit.sample] if fit.analysis == "main" else ExtraTasks({})) for fit in fits]
    with open_local_pool(process_count) as pool:
        return pool(score_fit, calls)


def score_all_rivals(splits: dict[str, DataSplit], design: StudyDesign, process_count: int) -> dict[str, RivalScores]:
    if not splits:
        return {}
    _log.info("Running traceback, the Chunk-Based Learner and the baselines.")
    calls = [(split, design.baselines, design.order, design.seed) for split in splits.values()]
    with open_local_pool(process_count) as pool:
        return dict(zip(splits, pool(score_rivals, calls), strict=True))


def fit_abstracts(
    splits: dict[str, DataSplit], effort: str, seed: int, directory: Path, process_count: int
) -> dict[tuple[str, bool], AbstractScores]:
    """Return the abstract PCFGs' scores by sample, and by whether it was chosen for single draws."""
    if effort == "none" or not splits:
        return {}
    _log.info("Choosing and fitting the abstract PCFGs.")
    keys = list(product(splits, (True, False)))
    calls = [(name, splits[name].train, splits[name].test, effort, by_draw, seed, directory) for name, by_draw in keys]
    with open_local_pool(process_count) as pool:
        return dict(zip(keys, pool(load_or_fit_abstract, calls), strict=True))


def _select_other_test_sets(name: str, splits: dict[str, DataSplit]) -> dict[str, list[Sentence]]:
    """Return the other samples' test sets, without any that this sample's grammars have learned from."""
    tests = {}
    for other, split in splits.items():
        if other != name:
            try:
                check_disjoint(splits[name].train, split.held_out)
            except InputError:
                _log.warning(f"The grammars of {name} are not tested on {other}, whose test data they learn from.")
            else:
                tests[other] = split.test.sentences
    return tests
