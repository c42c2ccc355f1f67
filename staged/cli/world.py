"""Commands for the scene game."""

from pathlib import Path
from typing import Any

import click

from staged.cli import options
from staged.cli.output import write_figure
from staged.core.pairs import Pair
from staged.errors import InputError
from staged.io import files
from staged.scenes import training_set


def generate_pairs(language: str, size: int | None, epochs: int, **settings: Any) -> list[Pair]:
    """The training set that the scene options ask for."""
    return training_set(files.read_language(language).resize_features(size), epochs, **settings)


@click.command()
@click.argument("name", type=click.Choice(list(files.LANGUAGES), case_sensitive=False), default="english")
def language(name: str) -> None:
    """Print a built-in language, as a start for your own."""
    click.echo(files.LANGUAGES[name].read_bytes(), nl=False)


@click.command()
@options.scenes
def pairs(**settings: Any) -> None:
    """Print random <event, description> pairs as CSV."""
    click.echo(files.format_pairs_csv(generate_pairs(**settings)).encode(), nl=False)


@click.command()
@click.argument("event", nargs=-1, required=True)
@click.option("-o", "--output", type=options.PATH, required=True, help="A .png, .pdf or .svg file.")
@click.option("--title", default="", help="Text above the picture, such as the description.")
@options.overwrite
def draw(event: tuple[str, ...], output: Path, title: str, overwrite: bool) -> None:
    """Draw an EVENT, such as: red:1 circle:1 pink:2 cross:2 above:0 right:0."""
    if output.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise InputError(f"{output}: the name must end in .png, .pdf or .svg")
    from staged.plots import scene

    write_figure(scene(" ".join(event), title), output, overwrite)


COMMANDS = [language, pairs, draw]
