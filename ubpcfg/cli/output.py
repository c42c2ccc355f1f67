"""Printing results, and the options that several commands share."""

import io
import json
import os
import sys
from typing import Any

import click

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
run_argument = click.argument("path", metavar="RUN.nc", type=click.Path(readable=False))
support_option = click.option(
    "--support",
    type=click.Choice(["signs", "rules", "candidates"]),
    default="signs",
    show_default=True,
    help="What a draw's grammar keeps: its signs, its pairs of category and sign, or every candidate.",
)


def configure_output_streams() -> None:
    """Make printing safe for words in any script.

    A pipe or file gets UTF-8, like every file that the package writes. A terminal keeps its encoding, and so does any
    stream if PYTHONIOENCODING is set; a character that the encoding lacks is then printed as a backslash escape.
    """
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            keeps_encoding = stream.isatty() or os.environ.get("PYTHONIOENCODING")
            stream.reconfigure(encoding=stream.encoding if keeps_encoding else "utf-8", errors="backslashreplace")


def print_result(result: Any, as_json: bool) -> None:
    """Print a result as text or, through its `to_dict`, as strict JSON."""
    click.echo(json.dumps(result.to_dict(), indent=2, allow_nan=False) if as_json else str(result))
