"""Options that several commands share."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from staged.core.spelling import SPELLINGS
from staged.learning.learner import LEXICAL_UNITS, MAX_PAIRS
from staged.syntax.substitution import DEFAULT_LEVEL, LEVELS

PATH = click.Path(path_type=Path)
EPOCHS = click.IntRange(1, max(MAX_PAIRS.values()))
LEXICAL_UNIT = click.Choice(LEXICAL_UNITS, case_sensitive=False)
LEVEL = click.Choice(list(LEVELS), case_sensitive=False)


def _combine_decorators(*decorators: Callable) -> Callable:
    def apply_decorators(command: Callable) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply_decorators


def reject_given_options(names: Iterable[str], reason: str) -> None:
    """Raise a usage error if the user gave one of the options `names`, which would have no effect."""
    for name in names:
        if click.get_current_context().get_parameter_source(name) is not ParameterSource.DEFAULT:
            raise click.UsageError(f"--{name.replace('_', '-')} {reason}")


lexical_unit = click.option(
    "--lexical-unit", type=LEXICAL_UNIT, default="paper", help="robust is an extension for noisy and natural speech."
)
spelling = click.option(
    "--spelling", type=click.Choice(SPELLINGS), help="Drop (plain) or keep (exact) case and punctuation."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
overwrite = click.option("--overwrite", is_flag=True, help="Replace output files that exist.")
substitution = click.option("--substitution", type=LEVEL, default=DEFAULT_LEVEL, help="Level of substitution.")
size = click.option("--size", type=click.IntRange(1), help="Values for each feature.  [default: the language's]")
scenes = _combine_decorators(
    click.option("--language", default="english", help="english, spanish or a TOML file."),
    click.option("--epochs", type=EPOCHS, default=65, help="Training pairs."),
    click.option("--seed", type=int, default=0),
    size,
    click.option("--event-noise", type=float, default=0.0, help="Probability that a value is replaced."),
    click.option("--description-noise", type=float, default=0.0, help="Probability that a syllable is replaced."),
)
experiment = _combine_decorators(
    click.option("--sets", type=click.IntRange(1), default=10, help="Random training sets."),
    scenes,
    substitution,
    lexical_unit,
)
saved_grammar = _combine_decorators(
    click.argument("learner", type=PATH),
    click.option("--epoch", type=click.IntRange(0), help="Use the grammar after this many pairs.  [default: all]"),
    click.option("--substitution", type=LEVEL, help="Level of substitution.  [default: the learner's]"),
)
