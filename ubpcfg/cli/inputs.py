"""The options with which commands name and filter their input."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import click

from ubpcfg.corpus import DEFAULT_POSTCODES, Corpus, check_disjoint, read
from ubpcfg.corpus.filters import FORMS, TOKENS
from ubpcfg.corpus.messages import format_names
from ubpcfg.errors import InputError


@dataclass(frozen=True)
class Inputs:
    """The values of `add_input_options`: the paths, and the keyword arguments of `ubpcfg.read`."""

    paths: tuple[str, ...] = ()
    speaker: tuple[str, ...] = ()
    age: str | None = None
    child: str | None = None
    pool: bool = False
    exclude: tuple[str, ...] = ()
    language: str | None = None
    columns: tuple[str, ...] = ()
    keep_unintelligible: bool = False
    keep_incomplete: bool = False
    postcodes: str = ",".join(DEFAULT_POSTCODES)
    forms: str = "target"
    max_words: int | None = None
    tokens: str = "words"

    @property
    def options(self) -> dict[str, Any]:
        """The fields other than `paths`, as JSON-serializable keyword arguments of `Inputs`."""
        return {field.name: getattr(self, field.name) for field in fields(self) if field.name != "paths"}

    def read(self, title: str = "Read", allow_empty: bool = False) -> Corpus:
        """Read the input, and tell the user on standard error what was left out."""
        corpus = read(self.paths, **self.options)
        if not corpus and not allow_empty:
            raise InputError(
                " ".join([f"{format_names(self.paths, 3)}: no usable utterances.", *corpus.describe_changes()])
            )
        click.echo("\n".join([f"{title} {corpus}.", *corpus.describe_changes()]), err=True)
        return corpus

    def read_test(self, path: str, train: Corpus | None = None) -> Corpus:
        """Read test data of any age with the same speaker and filters, and refuse any that is also in `train`."""
        test = replace(self, paths=(str(path),), age=None).read("Read as test data")
        if train is not None:
            check_disjoint(train, test)
        return test


def read_test_for_run(path: str | None, selection: dict[str, Any], fitted_with: dict[str, Any]) -> Corpus | None:
    """Read the transcripts of --test, if any, with the options `fitted_with` except the age, updated by `selection`."""
    overrides = {name: value for name, value in selection.items() if value}
    if path is None:
        if overrides:
            raise click.UsageError(f"--{min(overrides)} selects from the transcripts of --test")
        return None
    options: dict[str, Any] = {**fitted_with, "age": None, **overrides}
    return Inputs((path,), **options).read("Read as test data")


_AGE_HELP = "The child's ages, inclusive: '2;0-2;3', or 24-27 in months."
_CHILD_HELP = "Of several children, the one with this name, directory or corpus."
_SINGLE_SELECTION = (
    click.option("--age", metavar="FROM-TO", help=_AGE_HELP),
    click.option("--child", metavar="NAME", help=_CHILD_HELP),
)
_REPEATABLE_SELECTION = (
    click.option("--age", "ages", metavar="FROM-TO", multiple=True, help=_AGE_HELP),
    click.option("--child", "children", metavar="NAME", multiple=True, help=_CHILD_HELP),
)
_OPTIONS = (
    click.argument("paths", metavar="INPUT...", nargs=-1, required=True, type=click.Path(readable=False)),
    click.option(
        "--speaker",
        metavar="CODE",
        multiple=True,
        help="Whose utterances to use: a code, several with commas, or 'all'.  [default: the Target_Child]",
    ),
    click.option("--pool", is_flag=True, help="Treat several children or directories as one child."),
    click.option(
        "--exclude",
        metavar="PATTERN",
        multiple=True,
        help="Do not read files or subdirectories with this name or glob pattern, also inside a zip.",
    ),
    click.option(
        "--language",
        metavar="CODE",
        help="The language to use, such as spa, several with commas, or 'all'.  [default: the main language]",
    ),
    click.option(
        "--column",
        "columns",
        metavar="FIELD=COLUMN",
        multiple=True,
        help="The table column that holds a field, as in speaker=who; ignore=COLUMN leaves a column unused.",
    ),
    click.option("--keep-unintelligible", is_flag=True, help="Keep utterances with xxx, yyy or www."),
    click.option("--keep-incomplete", is_flag=True, help="Keep utterances that trail off or are interrupted."),
    click.option(
        "--postcodes",
        metavar="CODES",
        default=Inputs.postcodes,
        show_default=True,
        help="Leave out utterances with these postcodes, or 'none'.",
    ),
    click.option(
        "--forms",
        type=click.Choice(FORMS),
        default=Inputs.forms,
        show_default=True,
        help="Read wo [: what's] as its target form or as spoken.",
    ),
    click.option("--max-words", metavar="N", type=click.IntRange(min=1), help="Leave out longer utterances."),
    click.option(
        "--tokens",
        type=click.Choice(TOKENS),
        default=Inputs.tokens,
        show_default=True,
        help="What an utterance consists of. Morphemes and lemmas come from the %mor tier.",
    ),
)


def add_input_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add INPUT... and the selection and filter options to a command, which gets them as one argument, `inputs`."""
    return _add_input_options(command, (*_SINGLE_SELECTION, *_OPTIONS))


def repeatable_input_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Like `add_input_options`, but --age and --child may be repeated, and are passed as `ages` and `children`."""
    return _add_input_options(command, (*_REPEATABLE_SELECTION, *_OPTIONS))


def _add_input_options(command: Callable[..., Any], options: Sequence[Callable[..., Any]]) -> Callable[..., Any]:
    @functools.wraps(command)
    def invoke_with_inputs(*args: Any, **values: Any) -> Any:
        inputs = Inputs(**{field.name: values.pop(field.name) for field in fields(Inputs) if field.name in values})
        return command(*args, inputs=inputs, **values)

    for option in reversed(options):
        invoke_with_inputs = option(invoke_with_inputs)
    return invoke_with_inputs


class HoldOutType(click.ParamType):
    """A whole number of transcripts, or a fraction of the utterances."""

    name = "N"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        text = str(value).strip()
        try:
            amount = int(text) if text.isdecimal() else float(text)
        except ValueError:
            amount = 0
        if not (amount > 0 and (isinstance(amount, int) or amount < 1)):
            self.fail(f"{text!r} is neither a number of transcripts (2) nor a fraction (0.05)", param, ctx)
        return amount


HOLD_OUT = HoldOutType()

hold_out_option = click.option(
    "--hold-out", type=HOLD_OUT, help="Test on the last N transcripts, or on a last fraction of the utterances (0.05)."
)
