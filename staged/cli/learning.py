"""Commands that make and use a saved learner."""

from pathlib import Path
from typing import Any

import click

from staged.cli import options
from staged.cli.output import echo_json
from staged.cli.world import generate_pairs
from staged.core.pairs import make_string
from staged.io import files
from staged.learning.grammar import PARTS, Grammar
from staged.learning.learner import Learner
from staged.syntax.interpretation import Interpretation
from staged.syntax.notation import format_meaning


@click.command()
@click.argument("pairs", type=options.PATH, required=False)
@click.option("-o", "--output", type=options.PATH, required=True, help="Where to save the learner (JSON).")
@options.spelling
@options.scenes
@options.substitution
@options.lexical_unit
@options.overwrite
def train(
    pairs: Path | None,
    output: Path,
    spelling: str | None,
    substitution: str,
    lexical_unit: str,
    overwrite: bool,
    **scenes: Any,
) -> None:
    """Train on a CSV or TSV file of PAIRS, or else on random scenes."""
    if pairs:
        options.reject_given_options(scenes, "is for random scenes, not for a file of pairs")
    files.check_writable(output, overwrite)
    learner = Learner(
        files.read_pairs(pairs, spelling) if pairs else generate_pairs(**scenes), substitution, lexical_unit
    )
    grammar = learner.grammar()
    files.save(learner, output, overwrite)
    click.echo(grammar)


@click.command()
@options.saved_grammar
@click.argument("part", type=click.Choice(PARTS, case_sensitive=False), default="lexicon")
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
def inspect(learner: Path, part: str, as_csv: bool, **selection: Any) -> None:
    """Print a part of a learner's grammar in the paper's notation."""
    grammar = files.load(learner).grammar(**selection)
    if as_csv:
        click.echo(files.format_table_csv(grammar.table(part)).encode(), nl=False)
    elif text := grammar.show(part):
        click.echo(text)
    else:
        click.echo(f"No {part} at epoch {len(grammar.pairs)}.", err=True)


@click.command()
@options.saved_grammar
@click.argument("string", nargs=-1, required=True)
@click.option("--frames", is_flag=True, help="Use sentence frames, an extension for whole descriptions.")
@options.as_json
def comprehend(learner: Path, string: tuple[str, ...], frames: bool, as_json: bool, **selection: Any) -> None:
    """Interpret a STRING of syllables, such as: red dia mond."""
    grammar = files.load(learner).grammar(**selection)
    text = make_string(" ".join(string))
    found = grammar.frames.comprehend(text) if frames else grammar.comprehend(text)
    _echo_interpretations(found, as_json, "" if found else _explain_failure(grammar, text, frames))


def _explain_failure(grammar: Grammar, string: str, used_frames: bool) -> str:
    attested = {syllable for pair in grammar.pairs for syllable in pair.description.split()}
    if unattested := [syllable for syllable in string.split() if syllable not in attested]:
        hint = f"The learner has never heard the syllable {unattested[0]!r}. "
    else:
        hint = "" if used_frames else "For a whole description, try --frames. "
    lines = [f"{hint}Its parts:"]
    for part in grammar.find_known_parts(string):
        meaning = f"= {format_meaning(part.interpretations[0].meaning)}" if part.interpretations else "is unknown"
        lines.append(f'  "{part.string}" {meaning}')
    return "\n".join(lines)


@click.command()
@options.saved_grammar
@click.argument("event", nargs=-1, required=True)
@options.as_json
def produce(learner: Path, event: tuple[str, ...], as_json: bool, **selection: Any) -> None:
    """Describe an EVENT by sentence frames (an extension).

    For example: red:1 circle:1 pink:2 cross:2 above:0 right:0
    """
    found = files.load(learner).grammar(**selection).frames.produce(" ".join(event))
    _echo_interpretations(found, as_json, "No frame has fillers for exactly these feature tuples.")


def _echo_interpretations(found: list[Interpretation], as_json: bool, hint: str) -> None:
    if as_json:
        echo_json([_serialize_interpretation(interpretation) for interpretation in found])
    elif found:
        click.echo("\n\n".join(map(repr, found)))
    if not found:
        click.echo(f"No result. {hint}".strip(), err=True)


def _serialize_interpretation(found: Interpretation) -> dict[str, object]:
    return {
        "string": found.string,
        "meaning": sorted(found.meaning),
        "formulaic": found.formulaic,
        "rule": found.rule,
        "parts": [_serialize_interpretation(part) for part in found.parts],
    }


COMMANDS = [train, inspect, comprehend, produce]
