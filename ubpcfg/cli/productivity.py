"""`ubpcfg productivity`, `overlap` and `input`: how abstract a speaker's grammar is, and what it owes to the input."""

from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import click

from ubpcfg.cli.inputs import Inputs, add_input_options, repeatable_input_options
from ubpcfg.cli.output import json_option, print_result
from ubpcfg.cli.plots import save_plot
from ubpcfg.corpus import Corpus, list_speakers
from ubpcfg.corpus.filters import split_list
from ubpcfg.errors import InputError
from ubpcfg.productivity import defaults
from ubpcfg.storage.atomic_writes import check_image_path

_CAREGIVER_ROLES = ("mother", "father", "parent", "caregiver", "caretaker")
_CAREGIVER_CODES = ("MOT", "FAT")  # for inputs that give no roles

_caregiver_option = click.option(
    "--caregiver",
    metavar="CODES",
    help="The speakers who are the child's input, with commas, or 'none'.  [default: the parents, if recorded]",
)
_seed_option = click.option("--seed", metavar="N", type=click.IntRange(min=0), default=0, help="Fixes the result.")


@click.command()
@repeatable_input_options
@_caregiver_option
@click.option(
    "--words",
    metavar="N",
    type=int,
    help=f"Words in each training sample.  [default: {defaults.WORDS}, or as many as the data allow]",
)
@click.option(
    "--match",
    metavar="NAMES",
    default=",".join(defaults.MATCH),
    show_default=True,
    help=f"What the samples are matched on, from {', '.join(defaults.MATCH_CRITERIA)}.",
)
@click.option("--splits", metavar="N", type=int, default=defaults.SPLITS, show_default=True, help="Random splits.")
@_seed_option
@click.option("--jobs", metavar="N", type=int, help="Processes.  [default: one a core]")
@click.option("--plot", metavar="FILE", type=Path, help="Plot the category gain over age, as PNG, PDF or SVG.")
@click.option("--overwrite", is_flag=True, help="Replace an existing plot.")
@json_option
def productivity(
    inputs: Inputs,
    ages: tuple[str, ...],
    children: tuple[str, ...],
    caregiver: str | None,
    plot: Path | None,
    overwrite: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Measure how much word order, and then shared categories, help to predict a speaker's new utterances.

    Repeat --age, --speaker or --child to compare matched samples, as in --age "2;0-2;3" --age "2;8-2;11".
    """
    if plot:
        check_image_path(plot, overwrite)
    speech = {}
    caregivers = {}
    for child, speaker in product(children or [None], inputs.speaker or [None]):
        selection = replace(inputs, child=child, speaker=(speaker,) if speaker else ())
        name = " ".join(filter(None, [child, speaker])) or "child"
        speech[name] = selection.read(f"Read for {name}:")
        if corpus := _read_caregiver(selection, caregiver, inputs.speaker):
            caregivers[name] = corpus

    from ubpcfg.productivity.gains import measure_productivity

    result = measure_productivity(speech, caregivers, ages=ages, **options)
    print_result(result, as_json)
    if plot:
        save_plot(result.plot(), plot, overwrite)


@click.command()
@add_input_options
@click.option("--frame", "frames", metavar="FRAME", multiple=True, help='Give two, such as "a|an _" and "the _".')
@_caregiver_option
@click.option(
    "--part-of-speech", metavar="TAG", help="Count only these fillers, or 'any'.  [default: their commonest tag]"
)
@click.option("--model/--no-model", default=True, help="Fit the model of Meylan et al.  [default: fit it]")
@click.option(
    "--draws", metavar="N", type=int, default=defaults.MODEL_DRAWS, show_default=True, help="Draws of each chain."
)
@_seed_option
@json_option
def overlap(inputs: Inputs, frames: tuple[str, ...], caregiver: str | None, as_json: bool, **options: Any) -> None:
    """Measure how far two frames take the same fillers, beside what is expected and what the caregiver does."""
    if len(frames) != 2:
        raise click.UsageError('give --frame twice, as in --frame "a _" --frame "the _"')

    from ubpcfg.productivity.overlap import measure_overlap

    print_result(
        measure_overlap(inputs.read(), frames, _read_caregiver(inputs, caregiver, inputs.speaker), **options), as_json
    )


def _create_count_option(name: str, default: int, help_text: str) -> Any:
    return click.option(name, metavar="N", type=int, default=default, show_default=True, help=help_text)


@click.command("input")
@add_input_options
@_caregiver_option
@click.option(
    "--frame", "frames", metavar="FRAME", multiple=True, help="A frame; may be repeated.  [default: each 'WORD _']"
)
@_create_count_option("--min-uses", defaults.MIN_FRAME_USES, "The child's fewest uses of a default frame.")
@_create_count_option(
    "--window", defaults.ECHO_WINDOW, "The turns before a use in which the same words make it an echo."
)
@click.option("--models/--no-models", default=True, help="Fit and score grammars.  [default: fit them]")
@_create_count_option("--words", defaults.CHILD_WORDS, "The most words of the child that a model learns from.")
@_create_count_option("--input-words", defaults.INPUT_WORDS, "The same for the caregiver.")
@_seed_option
@json_option
def compare_input(
    inputs: Inputs, frames: tuple[str, ...], caregiver: str | None, as_json: bool, **options: Any
) -> None:
    """Compare a child's frames and grammar with the speech that the child heard."""
    child = inputs.read()
    heard = _read_caregiver(inputs, caregiver, inputs.speaker)
    if heard is None:
        raise InputError("there is no caregiver to compare with; give the speakers with --caregiver")

    from ubpcfg.productivity.caregiver.comparison import compare_with_input

    print_result(compare_with_input(child, heard, frames or None, **options), as_json)


def _read_caregiver(inputs: Inputs, requested: str | None, measured: tuple[str, ...]) -> Corpus | None:
    """Read the `requested` speakers or, for the target child, the parents that are not among the `measured`."""
    if requested is not None and requested.lower() == "none":
        return None
    roles = {code: role.lower() for code, role in list_speakers(inputs.paths, **inputs.options).items()}
    if requested is not None:
        if not roles:
            raise InputError("--caregiver needs an input that marks who speaks")
        codes = split_list(requested)
    elif all(code == "CHI" or roles.get(code) == "target_child" for code in _parse_codes(inputs.speaker)):
        parents = (code for code, role in roles.items() if role in _CAREGIVER_ROLES or code in _CAREGIVER_CODES)
        codes = [code for code in parents if code not in _parse_codes(measured)]
    else:
        codes = []
    if not codes:
        return None
    title = f"Read for the caregiver ({', '.join(codes)}):"
    try:
        return replace(inputs, speaker=tuple(codes)).read(title)
    except InputError:
        if requested is not None:
            raise
    # Transcripts often list the parents but hold only the child's lines.
    click.echo(f"No caregiver is shown: no speech of {', '.join(codes)} can be read; --caregiver says why.", err=True)
    return None


def _parse_codes(speakers: tuple[str, ...]) -> list[str]:
    return [code.upper() for code in split_list(speakers)]
