"""From a finished `pyro.infer.MCMC` to a run."""

from dataclasses import replace
from typing import Any

from ubpcfg.corpus import Corpus
from ubpcfg.errors import InputError
from ubpcfg.evaluation.held_out import Utterances, convert_to_corpus, prepare_test_set
from ubpcfg.fitting import planning, worker
from ubpcfg.fitting.pools import open_local_pool
from ubpcfg.fitting.sampling import add_segment, create_run, sample_segments
from ubpcfg.run import Run
from ubpcfg.sampler.kernel import GibbsKernel


def convert_to_run(mcmc: Any, test: Utterances | None = None, *, train: Corpus | None = None) -> Run:
    """Return the draws of a finished `MCMC` as a run, which can be explored, compared and saved.

    Parameters
    ----------
    mcmc
        A `pyro.infer.MCMC` with a `GibbsKernel`, after its `run`.
    test
        Data to score under every draw, as in `ubpcfg.fit`.
    train
        The corpus of the kernel's utterances, if the run is to have its transcripts, ages and tags.

    Returns
    -------
    Run
    """
    kernel = mcmc.kernel
    diagnostics = mcmc._diagnostics  # the public method would compute R-hat too, and fail on fewer than four draws
    if not isinstance(kernel, GibbsKernel) or not all(diagnostics):
        raise InputError("convert_to_run needs an MCMC with a GibbsKernel, after MCMC.run() has finished")
    problem = kernel.problem
    train = convert_to_corpus(problem.sentences, "train") if train is None else train
    if list(train.sentences) != list(problem.sentences):
        raise InputError("train must have exactly the utterances of the kernel's problem, in the same order")
    records = [chain_diagnostics["record"] for chain_diagnostics in diagnostics]
    options = {
        "chains": len(records),
        "seed": records[0].seed,
        "warmup": mcmc.warmup_steps * kernel.thin,
        "draws": mcmc.num_samples,
        "thin": kernel.thin,
    }
    plan = planning.plan_new_run(train.n_words, problem.settings, options)
    test_set = None if test is None else prepare_test_set(test, train, distinct=True)
    run = create_run(problem, train, test_set, plan, [record.warmup_state for record in records], directory=None)
    run = replace(run, completed_sweeps=plan.warmup)
    for results in zip(*(record.results for record in records), strict=True):
        segment = plan.plan_segment(run.completed_sweeps)
        if not segment.truncated:  # a truncated one is sampled again below, for its acceptance counts
            run = add_segment(run, segment, results)
    try:
        with open_local_pool(process_count=1) as pool:
            *_, finished_run = sample_segments(run, pool)
    finally:
        worker.clear_table_cache()
    return Run(**vars(finished_run))
