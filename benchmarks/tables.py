"""Write a benchmark's table into the page of the manual that shows it.

The page marks the table's position with two lines, and everything between them is replaced::

    <!-- table: NAME -->
    <!-- /table -->
"""

import os
import platform
import re
import shlex
import sys
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import pandas as pd

PROJECT_DIRECTORY = Path(__file__).parents[1]
DOCS_DIRECTORY = PROJECT_DIRECTORY / "docs"

# A column whose cells all start like a number, or are empty, is aligned to the right.
_NUMERIC_CELL = re.compile(r"[*_]*[-+−]?\.?\d|$")


def format_table(rows: pd.DataFrame | Iterable[Mapping[str, object]]) -> str:
    """Return `rows` as a Markdown table. A float gets three significant digits, or all of its integer digits."""
    frame = rows if isinstance(rows, pd.DataFrame) else pd.DataFrame(list(rows), dtype=object)
    cells = frame.astype(object).map(_format_cell)
    alignments = ["--:" if column.str.match(_NUMERIC_CELL).all() else "---" for _, column in cells.items()]
    header, *body = ("| " + " | ".join(row) + " |" for row in [map(_format_cell, frame.columns), *cells.to_numpy()])
    return "\n".join([header, "|" + "|".join(alignments) + "|", *body])


def _format_cell(value: object) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 99.95 else f"{value:#.3g}"
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    return str(value).replace("|", r"\|")


def format_command(arguments: Sequence[str]) -> str:
    """Return the command line of the interpreter's `arguments`, with each path reduced to its last component."""
    return shlex.join(["python", *map(_remove_directory, arguments)])


def _remove_directory(argument: str) -> str:
    option, separator, value = argument.partition("=") if argument.startswith("--") else ("", "", argument)
    return option + separator + (Path(value).name if os.sep in value else value)


def describe_environment() -> str:
    """Return the project's version, Python's and the hardware, as one phrase."""
    project = tomllib.loads((PROJECT_DIRECTORY / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    processor = platform.processor() or platform.machine()
    if sys.platform == "linux":  # where `platform.processor` does not give the model
        models = re.findall(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
        processor = models[0] if models else processor
    python_version = ".".join(platform.python_version_tuple()[:2])
    return f"version {project['version']}, Python {python_version}, {os.process_cpu_count()} cores of {processor}"


def write_table(
    name: str,
    rows: pd.DataFrame | Iterable[Mapping[str, object]],
    method: str,
    *,
    command: str | None = None,
    docs_directory: Path = DOCS_DIRECTORY,
) -> Path:
    """Print a table with its method, command and hardware, and replace the manual's block `name` by that text.

    Parameters
    ----------
    name
        The name in the block's opening marker. Exactly one page must have that block.
    rows
        A data frame, whose index is left out, or one mapping from column name to cell for each row.
    method
        A sentence or two of Markdown that say what was measured.
    command
        By default the command line of this process, with each path reduced to its last component.
    docs_directory
        The directory of the pages.

    Returns
    -------
    Path
        The page that was changed.
    """
    command = command or format_command(sys.orig_argv[1:])
    text = f"{format_table(rows)}\n\n{method.strip()}\nFrom `{command}` ({describe_environment()})."
    print(text)  # First, so that a missing block does not lose a long measurement.

    opening = f"<!-- table: {name} -->"
    block = re.compile(rf"{re.escape(opening)}(?:(?!<!-- table:).)*?<!-- /table -->", re.DOTALL)
    contents = {page: page.read_text(encoding="utf-8") for page in sorted(docs_directory.glob("*.md"))}
    pages = [page for page, content in contents.items() for _ in block.finditer(content)]
    if len(pages) != 1:
        raise LookupError(f"Expected one block `{opening}` ... `<!-- /table -->` in the manual, found {len(pages)}.")
    [page] = pages
    page.write_text(block.sub(lambda _: f"{opening}\n\n{text}\n<!-- /table -->", contents[page]), encoding="utf-8")
    return page
