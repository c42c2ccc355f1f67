"""`ubpcfg.study`: a whole study, from its file to its report."""

import logging
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ubpcfg.errors import InputError
from ubpcfg.fitting.pools import count_processes
from ubpcfg.fitting.signals import interrupt_on_termination
from ubpcfg.storage.atomic_writes import make_directory
from ubpcfg.storage.locks import lock_output
from ubpcfg.studies import running
from ubpcfg.studies.design import StudyDesign
from ubpcfg.studies.fits import FitSpec, check_fits, plan_fits
from ubpcfg.studies.groups.planning import GroupPlan, plan_groups
from ubpcfg.studies.groups.tables import list_remarks, tabulate_cells
from ubpcfg.studies.groups.tasks import run_tasks
from ubpcfg.studies.groups.trajectories import tabulate_growth
from ubpcfg.studies.reading import (
    DataSplit,
    parse_design,
    prefix_errors,
    read_sample,
    read_source,
    read_study_text,
    read_treebanks,
    resolve_sign_priors,
    sample_training_data,
)
from ubpcfg.studies.results import StudyResults, choose_results_directory, write_results
from ubpcfg.studies.tables import make_tables
from ubpcfg.validation.treebank import Treebank

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False, repr=False)
class PreparedStudy:
    """A study whose file and data have been read and checked."""

    source: str
    design: StudyDesign
    splits: dict[str, DataSplit]
    fits: list[FitSpec]
    groups: GroupPlan
    remarks: list[str]
    treebanks: dict[str, Treebank]  # by sample

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each fit."""
        rows = [
            (
                f"{fit.name}.nc",
                fit.model_description,
                len(fit.train),
                len(fit.test),
                " ".join(f"{name}={value}" for name, value in fit.options.items()),
            )
            for fit in [*self.fits, *self.groups.fits.values()]
        ]
        return pd.DataFrame(rows, columns=["file", "model", "utterances", "test_utterances", "sampling"])

    def __repr__(self) -> str:
        return f"{self.design.title}\n\n{self.to_frame().to_string(index=False)}"


def prepare_study(path: str | Path, data: str | Path | None = None, quick: bool = False) -> PreparedStudy:
    """Check a study and list its fits, without running any.

    Parameters
    ----------
    path
        The study file.
    data
        The directory that the study's paths start from; by default, that of the study file.
    quick
        Whether to list very short fits.

    Returns
    -------
    PreparedStudy
    """
    path = Path(path).expanduser()
    directory = path.parent if data is None else Path(data).expanduser()
    with prefix_errors(path):
        source = read_study_text(path)
        design = resolve_sign_priors(parse_design(source), path.parent)
    if not directory.is_dir():
        raise InputError(
            f"{directory}: no such directory; --data names the directory that the study's paths start from"
        )
    with prefix_errors(path):
        splits: dict[str, DataSplit] = {}
        series = {}
        for name, sample in design.samples.items():
            with prefix_errors(f"samples.{name}"):
                splits[name] = sample_training_data(sample, read_sample(sample, directory), splits, design.seed)
        for name, table in design.development.items():
            with prefix_errors(f"development.{name}"):
                series[name] = read_source(table, directory)
        treebanks = read_treebanks(design, directory)
        fits = plan_fits(design, splits, series, quick)
        groups = plan_groups(design, directory, quick)
        check_fits([*fits, *groups.fits.values()])
    remarks = [
        f"{name}: {note}" for name, split in splits.items() for note in (*split.train.notes, *split.held_out.notes)
    ]
    for name, corpus in series.items():
        remarks += [" ".join([f"Development of {name}: {corpus}.", *corpus.describe_changes(), *corpus.notes])]
    remarks = list(dict.fromkeys(remarks + groups.remarks))
    return PreparedStudy(source, design, splits, fits, groups, remarks, treebanks)


def study(
    path: str | Path,
    output: str | Path,
    *,
    data: str | Path | None = None,
    quick: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    progress: bool = True,
) -> StudyResults:
    """Run the study that a TOML file describes, and write its runs, tables, figures and report.

    Calling it again reuses finished fits whose input and settings are unchanged, and continues unfinished ones.

    Parameters
    ----------
    path
        The study file.
    output
        The directory to write to, which is locked meanwhile.
    data
        The directory that the study's paths start from; by default, that of the study file.
    quick
        Whether to make every fit very short, to try the study out. This replaces no run or result of a full study.
    jobs
        The number of processes; by default one a core. The results do not depend on it, or on `scheduler`.
    scheduler
        The address of a Dask scheduler to run the chains, and the whole cells of groups, on.
    overwrite
        Whether to replace files in `output` that have the names of a study's results but were not written by one.
    progress
        Whether to show the main fits' progress bars on standard error.

    Returns
    -------
    StudyResults

    Notes
    -----
    The result's `tables`, which are also the CSV files in `output`, have a row for each:

    - `samples`, `exclusions`: sample (the paper's Table 1); reason for leaving utterances out. `guessed_tags` counts
      utterances without a usable `%mor` tier.
    - `experiment1`: main fit and measure, controls included.
    - `inserts`, `perplexity`: bar of the paper's Figures 4 and 5. Figure 5 pairs each draw with a draw of the abstract
      PCFG, which is scored on all that it parses and on the same utterances. As in the paper, these perplexities are
      not conditioned on length.
    - `experiment2`: main fit, test set and measure (the paper's Table 2). A cell is empty if the grammar has learned
      from that test set's transcripts.
    - `experiment3`, `grid`, `folds`, `development`, `learning_curves`: fit and measure. Experiment 3 fixes the test
      set before replacing words. Its `gain` is over the condition before, with both scored on the same resampled
      utterances.
    - `cross_validation`: sample and measure, over the folds. Duplicates are removed within each held-out transcript,
      so that a large block is no harder than a small test set. A fold finds the candidate signs anew, and does not
      train on a second transcription of a session that it holds out.
    - `ranking`, `differences`: model, and pair of models, on each sample.
    - `order`, `order_differences`, `order_by_kind`, `order_by_length`: the same for the word-order task; model and kind
      of utterance; model and number of words.
    - `traceback`, `traceback_outcomes`, `derivations`: sample, kind of slots and measure; outcome; test utterance.
    - `chunk_scores`, `chunks`: production score of the Chunk-Based Learner, which learns from the training utterances
      alone; multiword chunk.
    - `gold_brackets`, `gold_categories`: main fit of a sample with `gold`, and row of `ubpcfg.validate`'s tables.
    - `fits`, `baselines`, `diagnostics`: fit; abstract PCFG; quantity of either.
    - `utterances`, `signs`: test utterance; category of one draw.

    A group adds these. Each cell's rows carry `group`, `child`, `speaker`, `is_child`, `band`, `age_months`, `mlu` and
    `child_mlu`.

    - `cells`, `left_out_cells`: cell, with its size, and Yang's and the observed overlap of all its tokens; cell that
      is left out, with the reason.
    - `cell_measures`: cell and measure, with `mean`, `low`, `high`, `se`, `null`, and the size of its sample in
      `words` (tokens of the frames, for overlap).
    - `growth`, `child_slopes`, `trajectories`: parameter of a growth model, with its diagnostics; child's slope; point
      on a group's line.
    - `input_frames`, `input_scores`, `input_models`: row of `compare_with_input`'s tables.

    `results.json` omits `utterances`, `signs`, `derivations`, `chunks` and `input_frames`, which quote the child.

    A fit runs until its own quantities converge. The controls, the coverage by support and the scores on other test
    sets are diagnosed afterwards by the same limits, and a row's `converged` is false if its measure or its fit fails.

    Further measures:

    - `in_order`, `reversed`, `scrambled` leave out the utterances that read the same backwards.
    - `prefers_order`: of the utterances parsed in order, the share that is more probable so than reversed; ties count
      half.
    - `coverage_rules`, `coverage_candidates`: coverage under the other two supports.
    - `predictive_perplexity`, `ngram_perplexity`: given two or more words, on the utterances that both the run and a
      Kneser-Ney n-gram can score.
    - `inserts`, `test_inserts`: filled slots per training utterance, and per parsed test utterance.
    - `mlu`: words per training utterance.

    A window of `development` learns from the `utterances` before the end of a transcript, and is tested on the
    distinct multiword utterances among the next `test_utterances`. Windows are spread evenly by age, and may overlap.

    With `quick`, a fit has two chains: a main fit has 60 sweeps of warm-up and 25 draws, and the others 20 and 8.
    The word-order task uses four draws. If
    `output` holds a full study's results, those of `quick` go to its subdirectory `quick`. Of identical fits, one runs
    and its file is copied.

    Main fits run one after another with their chains in parallel, and the other fits take a core each. With
    `scheduler`, the chains of up to 16 fits at a time run on the cluster, and so do the whole tasks of each cell: its
    fit, gains, overlap and input. A worker process runs one task at a time, so give each one thread. Reading,
    matching, the baselines, the growth models, and the alignment and final scoring of samples stay on the local
    machine.

    Figures are 7 inches wide, and the PNG files have 300 dpi. If Matplotlib's font lacks a character of a name, set
    `font.family` in `matplotlibrc`.
    """
    process_count = count_processes(jobs)
    prepared = prepare_study(path, data, quick)
    design = prepared.design
    output_directory = Path(output).expanduser()
    make_directory(output_directory)
    with lock_output(output_directory), interrupt_on_termination():
        results_directory = choose_results_directory(output_directory, quick, overwrite)
        run_directory = output_directory.resolve() / ("quick-runs" if quick else "runs")
        run_directory.mkdir(exist_ok=True)

        running.run_fits(prepared.fits, run_directory, process_count, scheduler, progress)
        effort = "quick" if quick and design.abstract == "thorough" else design.abstract
        abstracts = running.fit_abstracts(prepared.splits, effort, design.seed, run_directory, process_count)
        rivals = running.score_all_rivals(prepared.splits, design, process_count)
        tasks = running.plan_main_tasks(prepared.splits, prepared.treebanks, design.order, quick)
        scored_fits = running.score_fits(prepared.fits, tasks, run_directory, process_count)
        tables = make_tables(prepared.splits, scored_fits, abstracts, rivals)
        remarks = prepared.remarks + [remark for scored in scored_fits for remark in scored.remarks]
        if design.groups:
            cell_results = run_tasks(prepared.groups.tasks, run_directory, process_count, scheduler)
            cell_tables = tabulate_cells(prepared.groups, cell_results)
            growth_tables, growth_remarks = tabulate_growth(cell_tables["cell_measures"], design)
            for name, table in (cell_tables | growth_tables).items():
                tables[name] = pd.concat([tables[name], table], ignore_index=True) if name in tables else table
            remarks = remarks + list_remarks(cell_results) + growth_remarks
        _log.info("Writing the tables, figures and report.")
        results = StudyResults(design, prepared.source, quick, tables, remarks, results_directory)
        write_results(results)
    return results
