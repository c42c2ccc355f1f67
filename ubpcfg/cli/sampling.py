"""The options with which commands take a matched random sample of their input."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Any

import click

from ubpcfg.cli.inputs import Inputs
from ubpcfg.corpus import Corpus

_COUNT = click.IntRange(min=1)


@dataclass(frozen=True)
class SampleOptions:
    """The values of `sample_options`, which are those of `Corpus.sample`."""

    utterances: int | None = None
    words: int | None = None
    lengths: str | None = None  # a path
    vocabulary: int | None = None
    seed: int | None = None

    def draw_sample(self, corpus: Corpus, inputs: Inputs) -> Corpus:
        """Return the sample, or `corpus` itself if no option is given. `lengths` is read with the same filters."""
        if self == SampleOptions():
            return corpus
        reference = None
        if self.lengths is not None:
            reference_inputs = replace(inputs, paths=(self.lengths,), speaker=(), age=None, child=None)
            reference = reference_inputs.read("Read for its utterance lengths")
        sample = corpus.sample(
            self.utterances, words=self.words, lengths=reference, vocabulary=self.vocabulary, seed=self.seed or 0
        )
        click.echo(f"Sampled {sample}.", err=True)
        return sample


_OPTIONS = (
    click.option("--sample-utterances", metavar="N", type=_COUNT, help="Train on a random sample of N utterances."),
    click.option("--sample-words", metavar="N", type=_COUNT, help="Train on a random sample of N words."),
    click.option("--sample-lengths", metavar="PATH", help="Match the sample to the utterance lengths of this input."),
    click.option("--sample-vocabulary", metavar="N", type=_COUNT, help="Give the sample N distinct words."),
    click.option("--sample-seed", metavar="N", type=click.IntRange(min=0), help="Fixes the sample.  [default: 0]"),
)


def sample_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the --sample-* options to a command, which gets them as one argument, `sampling`."""

    @functools.wraps(command)
    def invoke_with_sampling(*args: Any, **values: Any) -> Any:
        sampling = SampleOptions(**{field.name: values.pop(f"sample_{field.name}") for field in fields(SampleOptions)})
        return command(*args, sampling=sampling, **values)

    for option in reversed(_OPTIONS):
        invoke_with_sampling = option(invoke_with_sampling)  # type: ignore[assignment]
    return invoke_with_sampling
