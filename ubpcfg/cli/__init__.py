"""The `ubpcfg` command: a thin layer over the Python interface.

Command modules import the heavy libraries inside their functions, so that `--help` is instant.
"""

import atexit
import gc
import logging
from typing import Any

import click

from ubpcfg.cli.compare import compare
from ubpcfg.cli.corpus import corpus
from ubpcfg.cli.demo import demo
from ubpcfg.cli.diagnose import diagnose
from ubpcfg.cli.evaluate import evaluate
from ubpcfg.cli.explore import export, generate, parse, signs
from ubpcfg.cli.fit import fit
from ubpcfg.cli.output import configure_output_streams
from ubpcfg.cli.productivity import compare_input, overlap, productivity
from ubpcfg.cli.report import report
from ubpcfg.cli.rivals import chunks, traceback
from ubpcfg.cli.study import study
from ubpcfg.cli.validate import validate
from ubpcfg.errors import InputError

_COLLECTION_THRESHOLD = 200_000  # new objects between collections; imports and reading make many, and little garbage


class _ErrorReportingGroup(click.Group):
    """Turns the errors that a user can cause into one message without a traceback."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when a reader such as `head` stops reading
        except (InputError, OSError) as error:
            raise click.ClickException(str(error)) from error


@click.group(
    cls=_ErrorReportingGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(package_name="ubpcfg")
def main() -> None:
    """Turn transcripts of a child's speech into a posterior over usage-based grammars."""
    gc.set_threshold(_COLLECTION_THRESHOLD)
    atexit.register(gc.freeze)  # the interpreter would otherwise traverse every imported module before it exits
    configure_output_streams()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("ubpcfg").setLevel(logging.INFO)


main.add_command(demo)
main.add_command(corpus)
main.add_command(fit)
main.add_command(evaluate)
main.add_command(diagnose)
main.add_command(signs)
main.add_command(parse)
main.add_command(generate)
main.add_command(export)
main.add_command(productivity)
main.add_command(overlap)
main.add_command(compare_input)
main.add_command(traceback)
main.add_command(chunks)
main.add_command(compare)
main.add_command(validate)
main.add_command(report)
main.add_command(study)
