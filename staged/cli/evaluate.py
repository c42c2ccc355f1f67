"""The command that scores a learner on a user's pairs."""

import math
from pathlib import Path
from typing import Any

import click

from staged.cli import options
from staged.cli.output import echo_json, echo_table, table_to_records
from staged.evaluation.forced_choice import Memory, simulate_forced_choice
from staged.evaluation.learners import LEARNERS
from staged.evaluation.lexicon import MAX_CURVE_POINTS, LexiconEvaluation, compute_learning_curve, evaluate_lexicon
from staged.io import files

_POSITIVE = click.FloatRange(0, min_open=True)
_LISTED_UNATTESTED_COUNT = 5


@click.command()
@click.argument("pairs", type=options.PATH)
@click.option("--gold", type=options.PATH, required=True, help="A table with the columns word and object.")
@click.option(
    "--lexical-unit",
    type=click.Choice(LEARNERS, case_sensitive=False),
    default="paper",
    help="The paper's unit, the robust one (an extension), or a baseline.",
)
@options.spelling
@click.option("--seed", type=int, default=0, help="For Pursuit and the limits on memory.")
@click.option("--lexicon", "show_lexicon", is_flag=True, help="Also list the learned and the gold pairs.")
@click.option("--curve", type=click.IntRange(1, MAX_CURVE_POINTS), help="Also score this many evenly spaced epochs.")
@click.option("--forced-choice", is_flag=True, help="Also test each gold word with its object among foils.")
@click.option(
    "--capacity",
    type=_POSITIVE,
    default=math.inf,
    help="A word among n objects is retained with probability CAPACITY / n.",
)
@click.option("--half-life", type=_POSITIVE, default=math.inf, help="Trials after which half of them are forgotten.")
@click.option("--participants", type=click.IntRange(1), default=50, help="Simulated participants.")
@click.option("--choice-exponent", type=_POSITIVE, default=1.0, help="The power of the scores in retrieval.")
@options.as_json
def evaluate(
    pairs: Path,
    gold: Path,
    lexical_unit: str,
    spelling: str | None,
    seed: int,
    show_lexicon: bool,
    curve: int | None,
    forced_choice: bool,
    as_json: bool,
    **test: Any,
) -> None:
    """Learn from PAIRS, and score the lexicon against a gold one.

    PAIRS is a table with the columns words and objects, or event and description.
    """
    if not forced_choice:
        options.reject_given_options(test, "needs --forced-choice")
    memory = Memory(test["capacity"], test["half_life"])
    entries = files.read_gold(gold)
    arguments = files.read_pairs(pairs, spelling), entries, lexical_unit, seed
    evaluation = evaluate_lexicon(*arguments)
    _report_unattested(evaluation)
    summary = {"lexical_unit": lexical_unit, "pairs": len(arguments[0]), "gold_pairs": len(evaluation.gold)}
    summary |= evaluation.scores._asdict()
    tables = {}
    if show_lexicon:
        tables["lexicon"] = evaluation.build_table()
    if curve:
        tables["curve"] = compute_learning_curve(*arguments, curve)
    if forced_choice:
        items = simulate_forced_choice(*arguments, memory, test["participants"], test["choice_exponent"])
        tables["forced_choice"] = items
        summary["forced_choice_accuracy"] = float(items["accuracy"].mean())
    if as_json:
        records = {name: table_to_records(table) for name, table in tables.items()}
        echo_json(summary | {"unattested": evaluation.unattested} | records)
        return
    for name, value in summary.items():
        text = f"{value:.3f}" if isinstance(value, float) else str("-" if value is None else value)
        click.echo(f"{name:<26}{text}")
    for table in tables.values():
        click.echo()
        echo_table(table, ".3f")


def _report_unattested(evaluation: LexiconEvaluation) -> None:
    if unattested := evaluation.unattested:
        examples = ", ".join(f"{word!r} with {label!r}" for word, label in unattested[:_LISTED_UNATTESTED_COUNT])
        message = f"Gold pairs that never co-occur count against recall: {len(unattested)}, such as {examples}."
        click.echo(message, err=True)


COMMANDS = [evaluate]
