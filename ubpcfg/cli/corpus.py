"""`ubpcfg corpus`: what would be used and what is left out."""

import json
from typing import Any

import click

from ubpcfg.cli.inputs import Inputs, add_input_options, hold_out_option
from ubpcfg.cli.sampling import SampleOptions, sample_options
from ubpcfg.corpus import Corpus
from ubpcfg.corpus.messages import format_count, format_names


@click.command()
@add_input_options
@hold_out_option
@sample_options
@click.option("--json", "as_json", is_flag=True, help="Print the counts as JSON.")
@click.option(
    "--text", "as_text", is_flag=True, help="Print the utterances, one a line; training only, with --hold-out."
)
def corpus(inputs: Inputs, hold_out: float | None, sampling: SampleOptions, as_json: bool, as_text: bool) -> None:
    """Show which utterances would be used, and what is left out.

    INPUT is one or more CHAT, ELAN or CoNLL-U files, CSV or Excel tables, text files with one utterance a line,
    or directories or zips of them.
    """
    if as_json and as_text:
        raise click.UsageError("give --json or --text, not both")
    full_corpus = inputs.read(allow_empty=True)
    split = None
    if hold_out:
        train, test = full_corpus.hold_out(hold_out)
        split = (sampling.draw_sample(train, inputs), test)
    else:
        full_corpus = sampling.draw_sample(full_corpus, inputs)
    if as_json:
        click.echo(json.dumps(_collect_counts(full_corpus, split), indent=2, allow_nan=False))
    elif as_text:
        lines = (" ".join(words) + "\n" for words in (split[0] if split else full_corpus).sentences)
        click.echo("".join(lines).encode(), nl=False)  # as UTF-8 whatever the locale, so that it can be read back
    else:
        click.echo(
            "\n".join(
                [
                    *_format_table(full_corpus),
                    "",
                    f"In all: {full_corpus}.",
                    *(_describe_split(*split) if split else []),
                ]
            )
        )


def _count_sizes(part: Corpus) -> dict[str, Any]:
    return {"transcripts": len(part.transcripts), "utterances": len(part), "words": part.n_words}


def _collect_counts(full_corpus: Corpus, split: tuple[Corpus, Corpus] | None) -> dict[str, Any]:
    counts = _count_sizes(full_corpus) | {
        "excluded": full_corpus.excluded,
        "replaced": full_corpus.replaced,
        "guessed": full_corpus.guessed,
        "mlu_morphemes": full_corpus.mlu_morphemes,
        "notes": full_corpus.notes,
    }
    if split:
        train, test = split
        counts |= {"train": _count_sizes(train), "held_out": _count_sizes(test), "test": _count_sizes(test.distinct())}
    return counts | {"by_transcript": full_corpus.list_summary_rows()}


def _format_table(full_corpus: Corpus) -> list[str]:
    width = max(map(len, ["transcript", *(transcript.name for transcript in full_corpus.transcripts)]))
    layout = "{:{width}}  {:8}  {:>10}  {:>5}  {:>6}  {:>7}" + ("  {:>16}" if full_corpus.mlu_morphemes else "")
    rows = [
        (
            row["transcript"],
            row["age"] or "-",
            row["utterances"],
            f"{row['mlu']:.2f}",
            row["types"],
            row["tokens"],
            f"{row['mlu_morphemes']:.2f}" if row["mlu_morphemes"] else "-",
        )
        for row in full_corpus.list_summary_rows()
    ]
    heading = ("transcript", "age", "utterances", "MLU", "types", "tokens", "MLU in morphemes")
    return [layout.format(*row, width=width) for row in [heading, *rows]]


def _describe_split(train: Corpus, test: Corpus) -> list[str]:
    test_set = test.distinct()
    utterance_count = format_count(len(test_set), "distinct utterance")
    return [
        f"Training: {train}.",
        f"Held out: {test} ({format_names([transcript.name for transcript in test.transcripts])}).",
        f"Test set: {utterance_count} of two or more words, {format_count(test_set.n_words, 'word')}.",
    ]
