"""`ubpcfg validate`: a run's trees and categories against gold annotation."""

from typing import Any

import click

from ubpcfg.cli.output import json_option, print_result, run_argument


@click.command()
@run_argument
@click.option("--gold", metavar="PATH", required=True, help="CoNLL-U, bracketed trees, or CHAT with %gra tiers.")
@click.option("--child", metavar="NAME", help="Which of the gold standard's several children.")
@click.option("--speaker", metavar="CODE", help="Whose utterances to score, or 'all'.  [default: the Target_Child]")
@click.option("--age", metavar="FROM-TO", help="The child's ages, inclusive.")
@click.option("--max-words", metavar="N", type=click.IntRange(min=1), help="Leave out longer utterances.")
@click.option(
    "--span-cost",
    metavar="P",
    type=click.FloatRange(0, 1),
    default=0.5,
    show_default=True,
    help="The posterior probability that a span must exceed to be in a consensus tree.",
)
@click.option("--binarize", is_flag=True, help="Complete the consensus trees with right-branching spans.")
@click.option("--draws", metavar="N", type=click.IntRange(min=1), default=200, show_default=True, help="Draws to use.")
@click.option("--seed", metavar="N", type=click.IntRange(min=0), default=0, help="Fixes the result.")
@json_option
def validate(path: str, gold: str, as_json: bool, **options: Any) -> None:
    """Score consensus trees and categories against gold annotation, beside baseline trees.

    Utterances that the run cannot parse are counted, and left out for the baselines too. %gra tiers are a parser's
    output, so scores against them are labelled as automatic.
    """
    from ubpcfg.run import load
    from ubpcfg.validation import runs

    print_result(runs.validate(load(path), gold, **options), as_json)
