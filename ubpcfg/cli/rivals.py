"""`ubpcfg traceback` and `chunks`: the field's rival accounts of the same transcripts."""

from dataclasses import replace
from pathlib import Path

import click

from ubpcfg.cli.inputs import Inputs, add_input_options, hold_out_option
from ubpcfg.cli.output import json_option, print_result
from ubpcfg.corpus import Corpus, list_speakers
from ubpcfg.errors import InputError
from ubpcfg.storage.atomic_writes import check_writable

_test_option = click.option("--test", "test_path", metavar="PATH", help="Test on these transcripts instead.")
_overwrite_option = click.option("--overwrite", is_flag=True, help="Replace an existing table.")


@click.command()
@add_input_options
@hold_out_option
@_test_option
@click.option(
    "--slots",
    type=click.Choice(["free", "pos"]),
    default="free",
    show_default=True,
    help="Let a slot take any unit, or only one whose part of speech it had before.",
)
@click.option(
    "--min-count",
    metavar="N",
    type=click.IntRange(min=1),
    default=2,
    show_default=True,
    help="The earlier utterances that make a unit.",
)
@click.option("--explain", is_flag=True, help="Show each step, with the earlier utterances that attest its unit.")
@click.option("-o", "--output", metavar="FILE.csv", type=Path, help="Write the derivations as a table.")
@_overwrite_option
@json_option
def traceback(
    inputs: Inputs,
    hold_out: float | None,
    test_path: str | None,
    slots: str,
    min_count: int,
    explain: bool,
    output: Path | None,
    overwrite: bool,
    as_json: bool,
) -> None:
    """Derive the last sessions' utterances from the fixed strings and frames of earlier ones.

    In a derivation, a filler is in brackets and an added unit follows or precedes a plus: want [more [juice]] + mummy.
    """
    if output:
        check_writable(output, overwrite)
    train, test = _read_train_and_test(inputs, hold_out, test_path)
    if test is None:
        raise click.UsageError("give the utterances to derive with --hold-out N or --test PATH")

    from ubpcfg.rivals.traceback.analysis import trace_back
    from ubpcfg.tables import write_csv

    result = trace_back(train, test, slots=slots, min_count=min_count)
    if output:
        write_csv(result.to_frame(), output, overwrite)
    if not as_json:
        click.echo((result.explain() if explain else result.format_derivations()) + "\n")
    print_result(result, as_json)


@click.command()
@add_input_options
@click.option(
    "--caregiver",
    metavar="CODES",
    help="The other speakers to learn from, with commas, or 'none'.  [default: all who are recorded]",
)
@hold_out_option
@_test_option
@click.option("-o", "--output", metavar="FILE.csv", type=Path, help="Write the chunk inventory as a table.")
@_overwrite_option
@json_option
def chunks(
    inputs: Inputs,
    caregiver: str | None,
    hold_out: float | None,
    test_path: str | None,
    output: Path | None,
    overwrite: bool,
    as_json: bool,
) -> None:
    """Run the Chunk-Based Learner, and score its production of the child's multiword utterances."""
    if output:
        check_writable(output, overwrite)
    child, test = _read_train_and_test(inputs, hold_out, test_path)
    heard = _read_heard_speech(inputs, caregiver)

    from ubpcfg.rivals.chunks.simulation import learn_chunks
    from ubpcfg.tables import write_csv

    result = learn_chunks(child, heard, test=test)
    if output:
        write_csv(result.chunks(), output, overwrite)
    print_result(result, as_json)


def _read_train_and_test(inputs: Inputs, hold_out: float | None, test_path: str | None) -> tuple[Corpus, Corpus | None]:
    if hold_out and test_path:
        raise click.UsageError("give --hold-out or --test, not both")
    corpus = inputs.read()
    if hold_out:
        return corpus.hold_out(hold_out)
    return corpus, inputs.read_test(test_path, corpus) if test_path else None


def _read_heard_speech(inputs: Inputs, caregiver: str | None) -> Corpus | None:
    if caregiver and caregiver.strip().lower() == "none":
        return None
    if list_speakers(inputs.paths, **inputs.options):
        return replace(inputs, speaker=(caregiver or "all",)).read(f"Read for {caregiver or 'all speakers'}:")
    if caregiver:
        raise InputError("--caregiver needs an input that marks who speaks")
    return None
