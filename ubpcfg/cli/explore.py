"""`ubpcfg signs`, `parse`, `generate` and `export`: questions about a run."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from ubpcfg.cli.output import json_option, print_result, run_argument, support_option
from ubpcfg.cli.plots import save_plot
from ubpcfg.storage.atomic_writes import check_image_path

if TYPE_CHECKING:
    import pandas as pd

    from ubpcfg.run import Run

_csv_option = click.option("--csv", "as_csv", is_flag=True, help="Print the table as CSV.")
_seed_option = click.option("--seed", metavar="N", type=click.IntRange(min=0), default=0, help="Fixes the result.")
_DEFAULT_ROWS = 30


@click.command()
@run_argument
@click.argument("pattern", nargs=-1)
@click.option("--frames", is_flag=True, help="Only the signs with slots.")
@click.option("--slots", "view", flag_value="slots", help="Show each slot's fillers and productivity.")
@click.option("--fillers", "view", flag_value="fillers", help="Show all that fills the sign PATTERN.")
@click.option("--examples", "view", flag_value="examples", help="Show utterances with the sign PATTERN.")
@click.option("--timeline", "view", flag_value="timeline", help="Show the uses of the sign PATTERN by transcript.")
@click.option("--onset", "view", flag_value="onset", help="Show the first use of the sign PATTERN.")
@click.option("--turns", metavar="N", type=int, default=2, help="With --examples: preceding turns.  [default: 2]")
@click.option("--transcripts", metavar="PATH", help="With --examples: the transcripts, if they have been moved.")
@click.option(
    "--min-probability", metavar="P", type=click.FloatRange(0, 1), default=0, help="Leave out less probable signs."
)
@click.option(
    "-n",
    metavar="N",
    type=click.IntRange(min=0),
    help=f"Rows; 0 for all.  [default: {_DEFAULT_ROWS}; all in CSV and JSON]",
)
@_csv_option
@json_option
def signs(
    path: str,
    pattern: tuple[str, ...],
    frames: bool,
    view: str | None,
    min_probability: float,
    n: int | None,
    as_csv: bool,
    as_json: bool,
    **example_options: Any,
) -> None:
    """List the grammar's signs, most used first, with each one's probability.

    PATTERN is words that a sign contains: "want", "want _" with a slot, "*ing", or "^want" at the start.
    """
    text = " ".join(pattern) or None
    run = _load_run(path)
    if n is None:
        n = 0 if as_csv or as_json or view in ("timeline", "onset") else _DEFAULT_ROWS
    limit = n or None
    if view in ("fillers", "examples", "timeline", "onset"):
        if text is None:
            raise click.UsageError(f'--{view} needs a sign, such as "i want _"')
        table = run.examples(text, limit, **example_options) if view == "examples" else getattr(run, view)(text)
        if view == "fillers":
            table = table[table["probability"] >= min_probability]
    elif view == "slots":
        table = run.slots(text, n=limit, min_probability=min_probability)
    else:
        table = run.signs(text, frames=frames or None, min_probability=min_probability)
    shown = table
    if limit and view != "slots":
        shown = table.groupby("slot").head(limit) if view == "fillers" else table.head(limit)
    _show_table(shown, run, view or "signs", as_csv, as_json)
    if table.empty:
        click.echo("Nothing was found.", err=True)
    elif len(shown) < len(table):
        click.echo(f"These are {len(shown):,} of {len(table):,} rows; -n 0 shows all.", err=True)


@click.command()
@run_argument
@click.argument("utterance", nargs=-1, required=True)
@click.option("-n", metavar="N", type=click.IntRange(min=1), default=3, show_default=True, help="Analyses to show.")
@click.option("--plot", metavar="FILE", type=Path, help="Also draw the best three into a PNG, PDF or SVG file.")
@click.option("--overwrite", is_flag=True, help="Replace an existing picture.")
@support_option
@_seed_option
@json_option
def parse(
    path: str, utterance: tuple[str, ...], plot: Path | None, overwrite: bool, as_json: bool, **options: Any
) -> None:
    """Show one utterance's most probable analyses across the posterior, or why it has none.

    Under the variant best, an utterance that the signs in use cannot parse is analysed with unused ones, and marked.
    """
    if plot:
        check_image_path(plot, overwrite)
    if click.get_current_context().get_parameter_source("support") is ParameterSource.DEFAULT:
        options["support"] = None
    analyses = _load_run(path).parse(" ".join(utterance), **options)
    print_result(analyses, as_json)
    if plot:
        save_plot(analyses.plot()[0], plot, overwrite)


@click.command()
@run_argument
@click.option("-n", metavar="N", type=click.IntRange(min=1), default=20, show_default=True, help="Utterances.")
@click.option("--max-words", metavar="N", type=int, default=30, show_default=True, help="Draw longer ones again.")
@support_option
@_seed_option
@_csv_option
@json_option
def generate(path: str, as_csv: bool, as_json: bool, **options: Any) -> None:
    """Generate utterances from the posterior, each marked as attested in the training data or new."""
    run = _load_run(path)
    table = run.generate(**options)
    _show_table(table, run, "utterances", as_csv, as_json)
    if redraws := table.attrs["redraws"]:
        click.echo(f"Drawn again for passing {options['max_words']} words: {redraws:,}.", err=True)
    if unbound_count := table.attrs.get("unbound"):
        click.echo(f"Drawn again for an affix without a stem: {unbound_count:,}.", err=True)


@click.command()
@run_argument
@click.option("-o", "--output", "folder", metavar="DIR", required=True, help="The output directory.")
@click.option("--only", metavar="NAME", multiple=True, help="Write just this file; may be repeated.")
@click.option("--chain", metavar="N", type=int, default=0, help="The chain of the draw to export.  [default: 0]")
@click.option("--draw", metavar="N", type=int, default=-1, help="The draw to export, from 0.  [default: the last]")
@support_option
@click.option("--overwrite", is_flag=True, help="Replace existing files.")
def export(path: str, **options: Any) -> None:
    """Write a run's tables as CSV, and one draw's grammar for NLTK.

    Of the whole posterior: signs, slots, categories, parts_of_speech, surprisal and draws. Of one draw: rules, trees
    and grammar.
    """
    run = _load_run(path)
    for written in run.export(**options):
        click.echo(written)
    if not run.converged:
        click.echo(run.verdict, err=True)


def _load_run(path: str) -> Run:
    from ubpcfg.run import load

    return load(path)


def _show_table(table: pd.DataFrame, run: Run, name: str, as_csv: bool, as_json: bool) -> None:
    from ubpcfg.diagnostics.display import convert_to_records
    from ubpcfg.exploration.display import format_as_text, format_concordance
    from ubpcfg.tables import format_csv

    if as_csv and as_json:
        raise click.UsageError("give --csv or --json, not both")
    if as_json:
        rows = convert_to_records(table.drop(columns="not_converged", errors="ignore"))
        click.echo(json.dumps({name: rows} | table.attrs | run.verdict.to_dict(), indent=2, allow_nan=False))
    else:
        format_text = format_concordance if name == "examples" else format_as_text
        click.echo(format_csv(table).encode() if as_csv else format_text(table, run.verdict) + "\n", nl=False)
