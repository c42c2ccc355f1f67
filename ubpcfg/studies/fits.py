"""The fits that a study needs: which utterances each one learns from, and which it is tested on."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np

from ubpcfg.corpus import Corpus
from ubpcfg.corpus.age import describe_ages
from ubpcfg.corpus.copies import find_shared_speech
from ubpcfg.corpus.messages import format_count, format_names
from ubpcfg.corpus.records import compute_fingerprint
from ubpcfg.errors import InputError
from ubpcfg.evaluation.held_out import prepare_test_set
from ubpcfg.fitting.planning import plan_new_run
from ubpcfg.model.settings import Settings
from ubpcfg.signs.limits import check_lengths
from ubpcfg.studies.design import Development, Sampling, StudyDesign
from ubpcfg.studies.reading import DataSplit, prefix_errors

QUICK_MAIN = Sampling(chains=2, warmup=60, draws=25)
QUICK = Sampling(chains=2, warmup=20, draws=8)

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class FitSpec:
    """`test` is scored exactly as it is. `extra_columns` are further columns for the fit's rows in tables."""

    sample: str
    variant: str
    train: Corpus
    test: Corpus
    settings: Settings
    options: dict[str, Any]  # of ubpcfg.fit
    read_options: dict[str, Any]  # of ubpcfg.read
    analysis: str = "main"
    condition: str = ""
    extra_columns: dict[str, Any] = field(default_factory=dict)
    sign_prior: str | None = None  # FILE.py:FUNCTION

    @property
    def model_description(self) -> str:
        return f"{self.settings}, sign_prior={Path(self.sign_prior).name}" if self.sign_prior else str(self.settings)

    @property
    def name(self) -> str:
        """Also that of its run file."""
        return ".".join(filter(None, [self.sample, self.variant, self.condition.replace(" ", "_")]))

    @property
    def fingerprint(self) -> str:
        """Equal for fits that give the same draws and scores, whatever they are called."""
        schedule = plan_new_run(self.train.n_words, self.settings, self.options)
        parts = [self.train.digest, self.test.digest, repr(self.settings), repr(schedule)]
        return compute_fingerprint([*parts, self.sign_prior] if self.sign_prior else parts)


def plan_fits(
    design: StudyDesign, splits: dict[str, DataSplit], series: dict[str, Corpus], quick: bool
) -> list[FitSpec]:
    """List a study's fits, main fits first. Whatever cannot be done is refused here, before any fit starts."""

    def build_options(sampling: Sampling, quick_sampling: Sampling = QUICK) -> dict[str, Any]:
        return build_fit_options(quick_sampling if quick else sampling, design.seed)

    fits = [
        FitSpec(
            name,
            variant.name,
            split.train,
            split.test,
            variant.settings,
            sampling,
            design.samples[name].options,
            sign_prior=variant.sign_prior,
        )
        for variant in design.variants
        for sampling in [build_options(variant.sampling or design.sampling, QUICK_MAIN)]
        for name, split in splits.items()
    ]
    for main in fits[: len(splits)]:
        for analysis, table in design.analyses:
            if main.sample not in (table.samples or splits):
                continue
            template = replace(main, analysis=analysis, options=build_options(table.sampling))
            with prefix_errors(f"{analysis}, sample {main.sample}"):
                if analysis == "classes":
                    fits += (_plan_class_condition(template, classes) for classes in table.conditions)
                elif analysis == "cross_validation":
                    fits += _plan_folds(template, splits[main.sample], table.folds)
                elif analysis == "learning_curves":
                    fits += _plan_learning_curve(template, table.sizes)
                else:
                    fits += (_plan_grid_point(template, point) for point in table.points)
    for name, table in design.development.items():
        template = replace(fits[0], sample=name, analysis="development", options=build_options(table.sampling))
        with prefix_errors(f"development.{name}"):
            fits += _plan_windows(replace(template, read_options=table.options), series[name], table)
    return fits


def build_fit_options(sampling: Sampling, seed: int) -> dict[str, Any]:
    return sampling.model_dump(exclude_none=True) | {"seed": seed}


def _plan_class_condition(template: FitSpec, classes: list[str]) -> FitSpec:
    """The test set was fixed before, so utterances that become alike here each still count."""
    train = template.train.replace_classes(classes)
    test = template.test.replace_classes(classes)
    return replace(template, train=train, test=test, condition="+".join(classes))


def _plan_grid_point(template: FitSpec, point: dict[str, Any]) -> FitSpec:
    settings = template.settings.apply_changes(point)
    values = {key: getattr(settings, key) for key in point}
    text = " ".join(f"{key}={value}".removesuffix(".0") for key, value in values.items())
    return replace(template, settings=settings, condition=text)


def _plan_folds(template: FitSpec, split: DataSplit, folds: int) -> Iterator[FitSpec]:
    """Each fold holds out a block of consecutive transcripts, so that few recordings of one day are parted.

    A transcript is a test set of its own. Pooling a block's distinct utterances would make it harder than the
    main test set, since the utterances that recur, and are easy, would count only once in a much larger set.
    A fold does not train on a second transcription of a session that it holds out.
    """
    transcripts = _join_split(split).transcripts
    if len(transcripts) < folds:
        raise InputError(f"{folds} folds need as many transcripts, and there are {len(transcripts)}")
    for number, block in enumerate(np.array_split(range(len(transcripts)), folds), start=1):
        first = block[0]
        stop = block[-1] + 1
        others = transcripts[:first] + transcripts[stop:]
        leaking = {index for index, _ in find_shared_speech(others, transcripts[first:stop])}
        train = Corpus(transcript for index, transcript in enumerate(others) if index not in leaking)
        test = Corpus(
            part for transcript in transcripts[first:stop] for part in Corpus([transcript]).distinct().transcripts
        )
        extra_columns = {
            "fold": number,
            "ages": describe_ages([transcript.age for transcript in transcripts[first:stop]]),
        }
        yield replace(
            template,
            train=train,
            test=prepare_test_set(test, train, distinct=False),
            condition=f"fold-{number}",
            extra_columns=extra_columns,
        )


def _join_split(split: DataSplit) -> Corpus:
    """Training and held-out transcripts, with the one that holding out a fraction cut in two joined again."""
    train = split.train.transcripts
    held_out = split.held_out.transcripts
    head = train[-1]
    tail = held_out[0]
    if head.span and tail.span:
        return Corpus(
            [*train[:-1], replace(head, utterances=head.utterances + tail.utterances, span=None), *held_out[1:]]
        )
    return Corpus(train + held_out)


def _plan_learning_curve(template: FitSpec, sizes: list[int]) -> Iterator[FitSpec]:
    """The latest utterances, so that a small sample is no further from the test set than a large one."""
    total = len(template.train)
    if excess_sizes := [f"{size:,}" for size in sizes if size > total]:
        _log.warning(
            f"{template.sample} has {format_count(total, 'training utterance')}, "
            f"so its curve lacks {format_names(excess_sizes)}."
        )
    for size in sorted({min(size, total) for size in [*sizes, total]}):
        yield replace(
            template, train=template.train.last(size), condition=f"size-{size}", extra_columns={"utterances": size}
        )


def _plan_windows(template: FitSpec, corpus: Corpus, table: Development) -> Iterator[FitSpec]:
    """Windows spread evenly by age. Training data end, and test data begin, where a transcript does."""
    if ageless := [transcript.name for transcript in corpus.transcripts if not transcript.age]:
        raise InputError(f"{format_names(ageless)}: no age is given; leave such transcripts out by giving an age range")
    months = np.array([t.age.months for t in corpus.transcripts if t.age for _ in t.utterances])
    size = table.utterances
    test_size = table.test_utterances
    cuts = [cut for cut in accumulate(map(len, corpus.transcripts)) if size <= cut <= len(corpus) - test_size]
    if len(cuts) < 2:
        raise InputError(
            f"{corpus} are too few for two windows of {size:,} training and {test_size:,} test utterances; "
            "lower utterances or test_utterances"
        )
    ages = np.array([months[cut - size : cut].mean() for cut in cuts])
    chosen = sorted({int(np.abs(ages - age).argmin()) for age in np.linspace(ages[0], ages[-1], table.windows)})
    if len(chosen) < table.windows:
        _log.warning(f"The transcripts of {template.sample} allow {len(chosen)} of the {table.windows} windows.")
    for number, index in enumerate(chosen, start=1):
        cut = cuts[index]
        train = corpus.slice(cut - size, cut)
        held_out = corpus.slice(cut, cut + test_size)
        spans = [describe_ages([transcript.age for transcript in part.transcripts]) for part in (train, held_out)]
        extra_columns = {"months": float(ages[index]), "ages": spans[0], "test_ages": spans[1]}
        yield replace(
            template,
            train=train,
            test=prepare_test_set(held_out, train, distinct=True),
            condition=f"window-{number}",
            extra_columns=extra_columns,
        )


def check_fits(fits: list[FitSpec]) -> None:
    """Refuse fits that would share a run file, or whose utterances are too long."""
    seen = set()
    for fit in fits:
        if fit.name.casefold() in seen:
            raise InputError(f"two fits would be called {fit.name}: a sample, variant or condition is given twice")
        seen.add(fit.name.casefold())
        with prefix_errors(fit.name):
            check_lengths(fit.train.sentences)
