"""`ubpcfg diagnose`: whether a run's chains agree, and whether its grammars speak like the child."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ubpcfg.cli.output import json_option, run_argument
from ubpcfg.storage.atomic_writes import check_image_path, write_atomically

if TYPE_CHECKING:
    from ubpcfg.diagnostics.diagnosis import Diagnosis


@click.command()
@run_argument
@click.option("--max-r-hat", metavar="X", type=float, help="Largest R-hat to pass.  [default: the run's own]")
@click.option("--min-ess", metavar="X", type=float, help="Smallest bulk ESS to pass.  [default: the run's own]")
@click.option(
    "--signs", metavar="N", type=click.IntRange(min=1), default=50, show_default=True, help="Most used signs to check."
)
@click.option("--predictive", is_flag=True, help="Also compare generated speech with the child's.")
@click.option("--plot", metavar="FILE", type=Path, help="Draw trace and rank plots in a .png, .pdf or .svg file.")
@click.option("--overwrite", is_flag=True, help="Replace an existing plot.")
@json_option
def diagnose(
    path: str,
    max_r_hat: float | None,
    min_ess: float | None,
    signs: int,
    predictive: bool,
    plot: Path | None,
    overwrite: bool,
    as_json: bool,
) -> None:
    """Show whether the chains agree: R-hat, effective sample sizes, acceptance rates and disputed signs."""
    from ubpcfg.diagnostics import display
    from ubpcfg.run import load

    if plot:
        check_image_path(plot, overwrite)
    run = load(path)
    diagnosis = run.diagnose(max_r_hat, min_ess, signs)
    checks = run.predictive_checks().drop(columns="not_converged", errors="ignore") if predictive else None
    if as_json:
        extra = {} if checks is None else {"predictive": display.convert_to_records(checks.reset_index())}
        click.echo(json.dumps(diagnosis.to_dict() | extra, indent=2, allow_nan=False))
    else:
        if checks is not None:
            click.echo(f"Posterior predictive checks:\n{display.format_as_text(checks)}\n")
        click.echo(diagnosis)
    if plot:
        _save_plot(diagnosis, plot, overwrite)


def _save_plot(diagnosis: Diagnosis, path: Path, overwrite: bool) -> None:
    from matplotlib.figure import Figure

    figure = Figure()
    diagnosis.plot(figure)
    with write_atomically(path, overwrite) as temporary_path:
        figure.savefig(temporary_path, format=path.suffix[1:].lower(), dpi=120)
