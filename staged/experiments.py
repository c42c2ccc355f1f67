"""The paper's two experiments, and those that it leaves for the future. "Formulaic" means derived by a rule."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import pandas as pd
from tqdm import tqdm

from staged.errors import InputError
from staged.evaluation.measures import ComprehensionTest, score_descriptions
from staged.learning.grammar import Grammar
from staged.learning.learner import MAX_PAIRS, Learner, check_lexical_unit
from staged.scenes import check_noise, generate_scenes, training_set
from staged.syntax.substitution import DEFAULT_LEVEL, check_level
from staged.world.language import Language

SETTINGS = ("substitution", "event_noise", "description_noise", "size", "lexical_unit")
ONSETS = {"word": "non_formulaic", "formulaic": "formulaic"}
BAND_QUANTILES = (0.1, 0.9)
ONSET_THRESHOLD = 0.5
"""The mean number of correct strings at which a stage begins: one, after rounding."""


@dataclass(frozen=True)
class Experiment:
    """Random training sets from one world. Set number n has the seed f"{seed}/{n}"."""

    language: Language
    sets: int = 10
    epochs: int = 65
    seed: int = 0
    substitution: str = DEFAULT_LEVEL
    event_noise: float = 0
    description_noise: float = 0
    size: int | None = None
    """Values for each feature; by default the language's own."""
    progress: bool = False
    lexical_unit: str = "paper"

    def __post_init__(self) -> None:
        max_epochs = MAX_PAIRS[check_lexical_unit(self.lexical_unit)]
        if self.sets < 1 or not 1 <= self.epochs <= max_epochs:
            raise InputError(f"an experiment needs at least one set, and from 1 to {max_epochs:,} epochs")
        check_level(self.substitution)
        check_noise(self.event_noise, self.description_noise)
        self.build_language()

    def build_language(self) -> Language:
        """The language at this experiment's size."""
        return self.language.resize_features(self.size)

    def iterate_grammars(self, at: Iterable[int]) -> Iterator[tuple[int, int, Grammar]]:
        """(set, epoch, grammar) for each training set at each of these epochs."""
        language = self.build_language()
        epochs = sorted(set(at))
        for set_number in tqdm(
            range(1, self.sets + 1), unit="set", leave=False, disable=None if self.progress else True
        ):
            pairs = training_set(
                language, self.epochs, f"{self.seed}/{set_number}", self.event_noise, self.description_noise
            )
            learner = Learner(pairs, self.substitution, self.lexical_unit)
            for epoch in epochs:
                yield set_number, epoch, learner.grammar(epoch)


@dataclass(frozen=True)
class Replication:
    """The scores of each training set at each epoch. See `ComprehensionTest.score_grammar` for the columns."""

    scores: pd.DataFrame

    def compute_curves(self) -> pd.DataFrame:
        """By epoch, each measure's mean over sets, and as `_low` and `_high` its 10th and 90th percentiles."""
        epochs = self.scores.drop(columns="set").groupby("epoch")
        low, high = (epochs.quantile(quantile) for quantile in BAND_QUANTILES)
        curves = pd.concat([epochs.mean(), low.add_suffix("_low"), high.add_suffix("_high")], axis="columns")
        return curves.sort_index(axis="columns").reset_index()

    def onsets(self) -> pd.DataFrame:
        """Compute the epoch at which each stage begins, by two definitions.

        Returns
        -------
        pandas.DataFrame
            `mean_curve` is the first epoch with a mean of half a correct string. `per_set_mean` and `per_set_sd`
            describe each set's first epoch with a correct string, over the `sets_reached` sets that had one.
        """
        curves = self.compute_curves()
        rows = []
        for stage, measure in ONSETS.items():
            first_epochs = self.scores[self.scores[measure] > 0].groupby("set")["epoch"].min()
            onset = curves.loc[curves[measure] >= ONSET_THRESHOLD, "epoch"].min()
            rows.append((stage, onset, first_epochs.mean(), first_epochs.std(), len(first_epochs)))
        columns = ["stage", "mean_curve", "per_set_mean", "per_set_sd", "sets_reached"]
        return pd.DataFrame(rows, columns=columns).astype({"mean_curve": "Int64"})


def replicate(experiment: Experiment) -> Replication:
    """Run the experiments of the paper's Figures 2 and 3: test comprehension after every epoch.

    Parameters
    ----------
    experiment
        The language, training sets and learner settings.

    Returns
    -------
    Replication
    """
    return Replication(score_comprehension(experiment, range(1, experiment.epochs + 1)))


def score_comprehension(experiment: Experiment, at: Iterable[int]) -> pd.DataFrame:
    """The paper's comprehension test, with one row for each set at each of these epochs."""
    test = ComprehensionTest(experiment.build_language())
    return pd.DataFrame(
        {"set": set_number, "epoch": epoch} | test.score_grammar(grammar)
        for set_number, epoch, grammar in experiment.iterate_grammars(at)
    )


def vary(experiment: Experiment, setting: str, values: Iterable[Any]) -> pd.DataFrame:
    """Score the last epoch for several values of one setting, all with the same seeds.

    Parameters
    ----------
    experiment
        The language, training sets and learner settings.
    setting
        One of `SETTINGS`.
    values
        The values of the setting.

    Returns
    -------
    pandas.DataFrame
        For each value, mean percentages and their standard errors.
    """
    if setting not in SETTINGS:
        raise InputError(f"the settings to vary are {', '.join(SETTINGS)}; there is no {setting!r}")
    variants = {value: replace(experiment, **{setting: value}) for value in values}
    scores = [
        score_comprehension(variant, [variant.epochs]).assign(**{setting: value}) for value, variant in variants.items()
    ]
    return _average_percentages(pd.concat(scores), setting)


def descriptions(experiment: Experiment, at: Iterable[int] | None = None, scenes: int = 100) -> pd.DataFrame:
    """Test whole descriptions of novel scenes.

    Parameters
    ----------
    experiment
        The language, training sets and learner settings.
    at
        The epochs to test; by default the last.
    scenes
        The number of scenes drawn for each training set.

    Returns
    -------
    pandas.DataFrame
        For each epoch, the means and standard errors of the percentages of `score_descriptions`.
    """
    language = experiment.build_language()
    rows = []
    for set_number, epoch, grammar in experiment.iterate_grammars([experiment.epochs] if at is None else at):
        novel = islice(generate_scenes(language, f"{experiment.seed}/{set_number}/test"), scenes)
        rows.append({"epoch": epoch} | score_descriptions(grammar, language, novel))
    return _average_percentages(pd.DataFrame(rows), "epoch")


def _average_percentages(scores: pd.DataFrame, by: str) -> pd.DataFrame:
    """Each percentage's mean over training sets, and as `_se` its standard error."""
    groups = scores.set_index(by).filter(like="_percent").groupby(by, sort=False)
    means = groups.mean()
    errors = groups.sem().add_suffix("_se")
    order = [column for name in means for column in (name, f"{name}_se")]
    return means.join(errors)[order].reset_index()
