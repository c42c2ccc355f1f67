"""`ubpcfg fit`: from transcripts to a run file."""

from pathlib import Path
from typing import Any

import click

from ubpcfg.cli.inputs import Inputs, add_input_options, hold_out_option
from ubpcfg.cli.sampling import SampleOptions, sample_options
from ubpcfg.fitting import defaults

_COUNT = click.IntRange(min=1)


def _parse_settings(ctx: click.Context, param: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    settings: dict[str, str] = {}
    for pair in pairs:
        key, equals, value = (part.strip() for part in pair.partition("="))
        if not (key and equals and value):
            raise click.BadParameter(f"{pair!r} is not KEY=VALUE, as in concentration=100")
        if settings.setdefault(key.replace("-", "_"), value) != value:
            raise click.BadParameter(f"{key} is given two values")
    return settings


@click.command()
@add_input_options
@click.option("-o", "--output", metavar="RUN.nc", required=True, help="The run file to write.")
@hold_out_option
@click.option("--test", "test_path", metavar="PATH", help="Test on these transcripts instead.")
@sample_options
@click.option("--variant", metavar="NAME", default="paper", show_default=True, help="The model: paper or best.")
@click.option(
    "--set",
    "changes",
    metavar="KEY=VALUE",
    multiple=True,
    callback=_parse_settings,
    help="Change a setting of the model.",
)
@click.option("--sign-prior", metavar="FILE.py:FUNCTION", help="Run this Pyro function for the prior over signs.")
@click.option(
    "--chains", metavar="N", type=_COUNT, help=f"Chains, from dispersed starts.  [default: {defaults.CHAINS}]"
)
@click.option("--warmup", metavar="N", type=click.IntRange(min=0), help="Sweeps before the first draw.")
@click.option("--draws", metavar="N", type=_COUNT, help="Draws to keep of each chain.  [default: until converged]")
@click.option("--thin", metavar="N", type=_COUNT, help="Sweeps per draw.  [default: 1]")
@click.option("--max-sweeps", metavar="N", type=_COUNT, help="Without --draws: a chain's budget after its warm-up.")
@click.option("--max-r-hat", metavar="X", type=float, help=f"Largest R-hat to pass.  [default: {defaults.MAX_R_HAT}]")
@click.option("--min-ess", metavar="X", type=float, help=f"Smallest bulk ESS to pass.  [default: {defaults.MIN_ESS}]")
@click.option("--seed", metavar="N", type=click.IntRange(min=0), help=f"Fixes the draws.  [default: {defaults.SEED}]")
@click.option("--jobs", metavar="N", type=int, help="Processes.  [default: one a chain, up to the cores]")
@click.option("--scheduler", metavar="ADDRESS", help="Run the chains on this Dask cluster.")
@click.option("--resume", is_flag=True, help="Continue an interrupted run, or extend a finished one.")
@click.option("--overwrite", is_flag=True, help="Replace an existing run.")
def fit(
    inputs: Inputs,
    hold_out: float | None,
    test_path: str | None,
    sampling: SampleOptions,
    variant: str,
    changes: dict[str, str],
    **options: Any,
) -> None:
    """Sample the posterior over grammars, and write it to a run file.

    INPUT is one or more files, directories or zips of transcripts, as for `ubpcfg corpus`.
    Without --draws, the chains run until they agree or their budget of sweeps ends.
    """
    from ubpcfg.fitting.fit import fit as fit_run
    from ubpcfg.model.settings import Settings

    if hold_out and test_path:
        raise click.UsageError("give --hold-out or --test, not both")
    sources = {Path(path).resolve() for path in (*inputs.paths, test_path) if path}
    if options["overwrite"] and Path(options["output"]).resolve() in sources:
        raise click.UsageError(f"{options['output']}: this is also the input; give the run another name")
    settings = Settings.of(variant).apply_changes(changes)
    train = inputs.read()
    test = None
    if hold_out:
        train, test = train.hold_out(hold_out)
    elif test_path is not None:
        test = inputs.read_test(test_path)
    train = sampling.draw_sample(train, inputs)
    run = fit_run(train, test, variant=settings, read_options=inputs.options, **options)
    click.echo(run)
    click.echo(f"Wrote {options['output']}.", err=True)
    if not run.converged:
        advice = "To extend the run, repeat the command with --resume"
        if options["draws"]:
            advice += " and a larger --draws"
        elif options["max_sweeps"]:
            advice += " and a larger --max-sweeps"
        click.echo(f"{advice}.", err=True)
