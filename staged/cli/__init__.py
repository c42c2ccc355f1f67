"""The `staged` command. Commands import pandas, NLTK and Matplotlib when they run, so that `--help` is instant."""

import errno
from typing import Any

import click

from staged.cli import evaluate, learning, nltk_commands, studies, world
from staged.errors import InputError


class _Group(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (InputError, OSError) as error:
            if getattr(error, "errno", None) == errno.EPIPE:
                raise  # a closed pipe is no fault, and click keeps quiet about it
            raise click.ClickException(str(error)) from None


@click.group(
    cls=_Group,
    commands=[*world.COMMANDS, *learning.COMMANDS, *evaluate.COMMANDS, *nltk_commands.COMMANDS, *studies.COMMANDS],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110, "show_default": True},
)
@click.version_option(package_name="ubpcfg")
def main() -> None:
    """Learn words and then syntax from described scenes, after Jack, Reed and Waller's "From Syllables to Syntax".

    As in that paper, "formulaic" means derived by a rule, the reverse of the usual sense.
    """
