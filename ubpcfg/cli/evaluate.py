"""`ubpcfg evaluate`: a run's scores on held-out speech."""

from typing import Any

import click

from ubpcfg.cli.inputs import read_test_for_run
from ubpcfg.cli.output import json_option, print_result, run_argument, support_option


@click.command()
@run_argument
@click.option("--test", "test_path", metavar="PATH", help="Score these transcripts.  [default: the run's test set]")
@click.option("--speaker", metavar="CODE", multiple=True, help="With --test: whose utterances to score.")
@click.option("--child", metavar="NAME", help="With --test: which of several children.")
@click.option("--age", metavar="FROM-TO", help="With --test: the child's ages, inclusive.")
@support_option
@json_option
def evaluate(path: str, test_path: str | None, support: str, as_json: bool, **selection: Any) -> None:
    """Score held-out speech under every draw: coverage, perplexity and insert operations.

    The transcripts of --test are read with the speaker and filters that the run was fitted with.
    """
    from ubpcfg.run import load

    run = load(path)
    test = read_test_for_run(test_path, selection, run.read_options)
    print_result(run.evaluate(test, support), as_json)
