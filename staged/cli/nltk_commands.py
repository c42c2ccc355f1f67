"""Commands that take a learned grammar to NLTK."""

from pathlib import Path
from typing import Any

import click

from staged.cli import options
from staged.cli.output import echo_json, echo_table, table_to_records
from staged.io import files


@click.command()
@options.saved_grammar
def export(learner: Path, **selection: Any) -> None:
    """Print the grammar as text for nltk.CFG.fromstring."""
    grammar = files.load(learner).grammar(**selection)
    from staged.export import format_cfg, to_nltk

    click.echo(format_cfg(to_nltk(grammar)).encode(), nl=False)


@click.command()
@options.saved_grammar
@click.option("--language", help="The true language (english, spanish or a TOML file), for precision and recall.")
@options.size
@click.option("--max-syllables", type=click.IntRange(1), help="Length up to which the rules' strings are counted.")
@options.as_json
def compare(
    learner: Path, language: str | None, size: int | None, max_syllables: int | None, as_json: bool, **selection: Any
) -> None:
    """Compare comprehension with NLTK's chart parsers, and the grammar with the true language."""
    if not language and (size or max_syllables):
        raise click.UsageError("--size and --max-syllables need --language")
    grammar = files.load(learner).grammar(**selection)
    true_language = files.read_language(language).resize_features(size) if language else None
    from staged import charts, truth

    tables = {}
    if true_language:
        tables["rules"] = truth.rules_against_truth(grammar, true_language, max_syllables)
        tables["frames"] = truth.frames_against_truth(grammar, true_language)
    tables["parsers"] = charts.summarise(charts.compare(grammar, charts.probe_strings(grammar, true_language)))
    if as_json:
        echo_json({name: table_to_records(table) for name, table in tables.items()})
        return
    for table in tables.values():
        echo_table(table, ".4g")
        click.echo()


COMMANDS = [export, compare]
