"""Fitting a UB-PCFG: from a corpus to a run."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from tqdm import tqdm

from ubpcfg.corpus import Corpus
from ubpcfg.errors import InputError
from ubpcfg.evaluation.held_out import Utterances, convert_to_corpus, prepare_test_set
from ubpcfg.fitting import planning, worker
from ubpcfg.fitting.output import RunOutput, open_output
from ubpcfg.fitting.pools import Pool, count_processes, open_local_pool
from ubpcfg.fitting.sampling import create_run, sample_segments
from ubpcfg.model.custom import SignPriorSource, apply_priors, restore_priors
from ubpcfg.model.problem import Problem
from ubpcfg.model.settings import Settings
from ubpcfg.run import Run
from ubpcfg.storage.run_data import RunData

_DIAGNOSTICS_MODULES = ("arviz_stats",)  # importing it, with pandas, xarray and SciPy, takes seconds
_log = logging.getLogger(__name__)


def fit(
    train: Utterances,
    test: Utterances | None = None,
    *,
    variant: str | Settings = "paper",
    sign_prior: SignPriorSource | None = None,
    hyperpriors: Mapping[str, Any] | None = None,
    chains: int | None = None,
    warmup: int | None = None,
    draws: int | None = None,
    thin: int | None = None,
    seed: int | None = None,
    max_sweeps: int | None = None,
    max_r_hat: float | None = None,
    min_ess: float | None = None,
    distinct: bool = True,
    jobs: int | None = None,
    scheduler: str | None = None,
    output: str | Path | None = None,
    overwrite: bool = False,
    resume: bool = False,
    progress: bool = True,
    read_options: dict[str, Any] | None = None,
    **settings: Any,
) -> Run:
    """Sample the posterior over grammars.

    Parameters
    ----------
    train
        A corpus, or utterances as strings or sequences of words.
    test
        Data to score under every draw. A copy of training data is refused.
    variant
        The model, by name or as settings.
    sign_prior
        A Pyro function from the candidate signs' features to log P0 up to a constant, or `FILE.py:FUNCTION`. Its latent
        sites are sampled with the trees, and are variables of `Run.posterior`.
    hyperpriors
        Pyro distributions by site, such as `concentrations`, that replace the model's own.
    chains
        The number of chains, which have dispersed starts; 4 by default.
    warmup
        The number of sweeps before the first draw.
    draws
        The number of draws to keep of each chain. Without it, the chains run until they converge.
    thin
        The number of sweeps per draw; 1 by default.
    seed
        Fixes the draws, whatever `jobs` and `scheduler` are; 0 by default.
    max_sweeps
        Without `draws`: each chain's budget of sweeps after its warm-up.
    max_r_hat, min_ess
        The thresholds that every quantity of a converged run meets; 1.01 and 400 by default.
    distinct
        Whether to score only the distinct test utterances of two or more words, or all of them as they are.
    jobs
        The number of processes; by default one a chain, as far as there are cores.
    scheduler
        The address of a Dask scheduler to run the chains on.
    output
        A run file to write. It is locked during the fit, and has a checkpoint until the end.
    overwrite
        Whether to replace an existing `output`.
    resume
        Whether to continue the interrupted or finished run at `output`. Omitted sampling options are the run's own.
    progress
        Whether to show a progress bar on standard error.
    read_options
        The keywords that `train` was read with. They are stored, so that commands read test data alike.
    **settings
        Changes to the variant's settings, as in `concentration=100`.

    Returns
    -------
    Run
        The finished run, whether or not it has converged.

    Notes
    -----
    The chains start, in turn, from memorised trees with one category, fully split trees with many, memorised trees
    with many, and fully split trees with one. With `draws`, each makes `warmup + draws × thin` sweeps.

    Without `draws`, the chains are first compared 600 × `thin` sweeps after the warm-up. If they fail, the least bulk
    ESS predicts the length needed, ESS being proportional to length. The next check comes at that length, rounded up
    to one of four steps in each doubling (750, 900, 1,050, 1,200, 1,500 and so on), and at most at twice the present
    length. A check uses 300 to 480 evenly spaced draws of each chain from the last four fifths of the length: the
    thinning doubles with the length, and the first fifth counts as further warm-up. `test` is scored only under those
    draws, and only once all other quantities pass. The run stops at the first check that every quantity passes, or at
    the last step within `max_sweeps`.

    The trees stay compressed on disk, in a nameless file beside `output` or, without one, in `TMPDIR`. A checkpoint is
    written about every 20 seconds (less often if writing would take over a twentieth of the time), and on SIGINT,
    SIGTERM, SIGHUP or an error. If another file takes the name `output` during the fit or before it is resumed,
    neither that file nor the checkpoint is replaced.

    `resume` on a finished run that has not converged doubles its `draws` or, if it had none, continues for up to twice
    its length. The thresholds, `jobs` and `scheduler` may change. Other training or test utterances, another model or
    prior, `seed`, `chains`, `warmup` or `thin`, and another version of `ubpcfg` are refused.

    A cluster that has had no workers for ten minutes gives an error and leaves a checkpoint.
    """
    model = variant if isinstance(variant, Settings) and not settings else Settings.of(variant, **settings)
    all_options = {
        "chains": chains,
        "warmup": warmup,
        "draws": draws,
        "thin": thin,
        "seed": seed,
        "max_sweeps": max_sweeps,
        "max_r_hat": max_r_hat,
        "min_ess": min_ess,
    }
    options = {name: value for name, value in all_options.items() if value is not None}
    priors: dict[str, Any] = {"sign_prior": sign_prior, "hyperpriors": hyperpriors}
    process_count = count_processes(jobs)
    if resume and output is None:
        raise InputError("resume needs output, the path of the run to continue")
    with nullcontext() if output is None else open_output(Path(output), overwrite, resume) as run_output:
        train_corpus = convert_to_corpus(train, "train")
        if not train_corpus:
            raise InputError("there are no training utterances")
        test_set = None if test is None else prepare_test_set(test, train_corpus, distinct)
        run = _resume_run(run_output, train_corpus, test_set, model, priors, options) if run_output and resume else None
        plan = run.plan if run else planning.plan_new_run(train_corpus.n_words, model, options)
        process_count = min(process_count, plan.chains)
        has_local_workers = process_count > 1 and scheduler is None
        with _open_pool(process_count, scheduler) as pool:
            if run is None:
                if has_local_workers:
                    problem = worker.build_problem_in_pool(pool, train_corpus.sentences, model, test_set is not None)
                else:
                    problem = Problem.of(train_corpus.sentences, model)
                problem = apply_priors(problem, **priors)
                states = worker.initialize_chains(problem, plan.chains, plan.seed)
                directory = run_output.directory if run_output else None
                run = create_run(problem, train_corpus, test_set, plan, states, directory)
            elif has_local_workers:
                worker.compile_for_workers(model, test_set is not None)
            run = replace(run, read_options=read_options or run.read_options)
            return Run(**vars(_sample_to_completion(run, pool, run_output, progress)))


def _resume_run(
    output: RunOutput,
    train: Corpus,
    test: Corpus | None,
    model: Settings,
    priors: dict[str, Any],
    options: dict[str, Any],
) -> RunData | None:
    """Return the run at `output`, ready to continue, or None if there is none."""
    previous = output.read_previous_run()
    if previous is None:
        _log.warning(f"{output.path}: there is nothing to resume, so the fit starts from the beginning.")
        return None
    path, run = previous
    try:
        planning.check_same_inputs(run, train, test, model, version("ubpcfg"))
        problem = restore_priors(run.problem, **priors)
        plan = planning.plan_resumed_run(run, options)
        store = run.store.copy_to(output.directory)
    except InputError as error:
        raise InputError(f"{path}: cannot resume this run: {error}") from None
    finally:
        run.store.file.close()
    _log.info(f"Resuming {path} after {run.completed_sweeps:,} sweeps, warm-up included.")
    if run.verdict and (plan.max_r_hat, plan.min_ess) != (run.plan.max_r_hat, run.plan.min_ess):
        run = replace(run, next_check=run.length)  # it may meet the new thresholds already
    return replace(run, problem=problem, plan=plan, verdict=None, store=store)


@contextmanager
def _open_pool(process_count: int, scheduler: str | None) -> Iterator[Pool]:
    if scheduler is not None:
        from ubpcfg.fitting.cluster import open_cluster_pool

        with open_cluster_pool(scheduler) as pool:
            yield pool
        return
    try:
        with open_local_pool(process_count, preload=_DIAGNOSTICS_MODULES) as pool:
            yield pool
    finally:
        worker.clear_table_cache()


def _sample_to_completion(initial_run: RunData, pool: Pool, output: RunOutput | None, progress: bool) -> RunData:
    """Sample with checkpoints and a progress bar, and write the finished run."""
    run = initial_run
    plan = run.plan
    if not plan.draws:
        _log.info(f"Sampling until the chains agree, for at most {plan.max_length:,} sweeps after the warm-up.")
    bar = tqdm(
        desc=f"{plan.chains} chains",
        total=plan.warmup + plan.max_length,
        initial=run.completed_sweeps,
        unit="sweep",
        disable=not progress,
    )
    try:
        with bar, _redirect_logging() if progress and logging.root.handlers else nullcontext():
            for run in sample_segments(initial_run, pool):
                sweep_count = plan.warmup + run.length if run.length else run.completed_sweeps
                bar.update(sweep_count - bar.n)
                if output and not run.verdict:
                    output.write_checkpoint_if_due(run)
        if output:
            output.write_finished_run(run)
    except BaseException:
        if output and run is not initial_run:
            output.write_recovery_checkpoint(run)
        raise
    return run


def _redirect_logging() -> AbstractContextManager[None]:
    """Print log messages above the progress bar."""
    from tqdm.contrib.logging import logging_redirect_tqdm  # in a notebook without widgets, importing it warns

    return logging_redirect_tqdm()
