"""`ubpcfg study`: many runs, with tables, figures and a report."""

from typing import Any

import click

from ubpcfg.cli.output import json_option, print_result


@click.command()
@click.argument("path", metavar="STUDY.toml", type=click.Path(readable=False))
@click.option("--data", metavar="DIR", help="The directory that the study's paths start from.  [default: the file's]")
@click.option("-o", "--output", metavar="OUT", help="The directory for the runs, tables, figures and report.")
@click.option("--quick", is_flag=True, help="Make every fit very short, to try the study out.")
@click.option("--check", is_flag=True, help="Only check the file and the data, and list the fits.")
@click.option("--jobs", metavar="N", type=int, help="Processes.  [default: one a core]")
@click.option("--scheduler", metavar="ADDRESS", help="Run the chains and cells on this Dask cluster.")
@click.option("--overwrite", is_flag=True, help="Replace files in OUT that a study did not write.")
@json_option
def study(path: str, output: str | None, check: bool, as_json: bool, **options: Any) -> None:
    """Run the samples, models and analyses that a study file describes.

    Repeating the command reuses finished fits whose input and settings are unchanged, and continues the others.
    """
    if check and as_json:
        raise click.UsageError("give --check or --json, not both")
    if not check and not output:
        raise click.UsageError("give a directory for the results with -o")

    from ubpcfg.studies import study as studies

    if check or not output:
        click.echo(studies.prepare_study(path, options["data"], options["quick"]))
        return
    results = studies.study(path, output, **options)
    print_result(results, as_json)
    click.echo(f"Wrote {results.folder / 'report.html'}.", err=True)
