"""`ubpcfg demo`: the whole job on simulated transcripts."""

from typing import Any

import click


@click.command()
@click.option("-o", "--output", metavar="DIR", help="The folder to write to.  [default: a new temporary one]")
@click.option("--jobs", metavar="N", type=int, help="Processes.  [default: one a chain, up to the cores]")
@click.option("--overwrite", is_flag=True, help="Replace the files of an earlier demo.")
def demo(**options: Any) -> None:
    """Fit simulated transcripts, show the true grammar beside the recovered one, and write a report."""
    from ubpcfg.demonstration import demo as run_demo

    click.echo(run_demo(**options))
