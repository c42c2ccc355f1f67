"""`ubpcfg report`: one page about one run."""

from pathlib import Path
from typing import Any

import click

from ubpcfg.cli.output import run_argument


@click.command()
@run_argument
@click.option("-o", "--output", metavar="PAGE.html", type=Path, help="The page to write.  [default: RUN.html]")
@click.option("--title", metavar="TEXT", help="The page's heading.")
@click.option("--cite", "citations", metavar="TEXT", multiple=True, help="A reference that the corpus requires.")
@click.option("--productivity", is_flag=True, help="Also measure order gain and category gain; takes up to a minute.")
@click.option("--order", is_flag=True, help="Also rank the run on the word-order task; takes up to a minute.")
@click.option("--gold", metavar="PATH", help="Also score the run's trees against these gold trees.")
@click.option("--child", metavar="NAME", help="With --gold: which of several children.")
@click.option("--baselines", metavar="NAMES", help="As for compare, or 'all' or 'none'.  [default: the quick ones]")
@click.option("--jobs", metavar="N", type=int, help="Processes that score a long run.  [default: up to two]")
@click.option("--overwrite", is_flag=True, help="Replace an existing page.")
def report(path: str, output: Path | None, **options: Any) -> None:
    """Write a self-contained HTML page on a run: its grammars, scores, controls, rivals, convergence and data."""
    from ubpcfg.reporting.run_page import report as write_report

    output = output or Path(path).parent / f"{Path(path).stem}.html"
    if output.resolve() == Path(path).resolve():
        raise click.UsageError(f"{output} is the run itself; give the page another name with -o")
    write_report(path, output, **options)
    click.echo(f"Wrote {output}.", err=True)
