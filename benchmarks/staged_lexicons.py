"""Accuracy of the word learners of `staged`. From the project's root:

python -m benchmarks.staged_lexicons settings       each prior of the robust unit, on simulated speech
python -m benchmarks.staged_lexicons simulated      all learners, on simulated speech with other seeds
python -m benchmarks.staged_lexicons rollins DIR    all learners, on rollins_corpus.csv and rollins_gold.csv
python -m benchmarks.staged_lexicons people DIR     all learners, against people's accuracy in DIR/experiments
"""

import math
from collections import Counter, defaultdict
from itertools import product
from pathlib import Path
from statistics import fmean

import click
import numpy as np
import pandas as pd

import staged
from benchmarks.tables import write_table
from staged.core.gold import GoldEntry
from staged.evaluation.forced_choice import complete_foils, compute_accuracies, simulate_participant
from staged.evaluation.learners import LEARNERS
from staged.evaluation.lexicon import score_lexicon
from staged.lexical.robust.settings import DEFAULT_SETTINGS
from staged.lexical.robust.unit import learn_robust

PURSUIT_SEED_COUNT = 100
PARTICIPANT_COUNT = 30
MEMORIES = [staged.Memory(*limits) for limits in product((0.25, 0.5, 0.75, 1, 1.5, 2, 3, math.inf), (45, math.inf))]
CHOICE_EXPONENTS = (0.5, 1, 2, 4)
BOOTSTRAP_SAMPLE_COUNT = 2_000
COLUMNS = {
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F",
    "best_threshold_f1": "F, best threshold",
    "xslmodels_f1": "By XSLmodels' convention",
}
DIRECTORY = click.Path(exists=True, file_okay=False, path_type=Path)


@click.group()
def main() -> None:
    """Accuracy of the word learners of `staged`."""


@main.command()
def settings() -> None:
    """Scale each prior in turn, on the seeds with which the defaults were selected."""
    corpora = [staged.simulate_caregiver_speech(600, 22, seed) for seed in range(30)]
    corpora += [staged.simulate_caregiver_speech(4_000, 30, seed) for seed in range(100, 112)]
    changes = [{name: value * scale} for name, value in DEFAULT_SETTINGS._asdict().items() for scale in (0.5, 1.5)]
    for change in [{}, *changes, {"variant_share": 0}, {"context_weight": 0}, {"repeat_discount": 0}]:
        changed = DEFAULT_SETTINGS._replace(**change)
        scores = [score_lexicon(learn_robust(pairs, settings=changed), frozenset(gold)) for pairs, gold in corpora]
        print(change or "defaults", pd.DataFrame(scores)[["f1", "best_threshold_f1"]].mean().round(3).tolist())


@main.command()
def simulated() -> None:
    """Mean F over 30 corpora of 600 utterances."""
    corpora = [staged.simulate_caregiver_speech(600, 22, seed) for seed in range(1_000, 1_030)]
    for learner in LEARNERS:
        scores = pd.DataFrame(staged.evaluate_lexicon(*corpus, learner).scores for corpus in corpora)
        print(learner, scores[["f1", "best_threshold_f1"]].agg(["mean", "sem"]).round(3).to_dict("list"))


def score_as_xslmodels(scores: dict[tuple[str, str], float], gold: frozenset[tuple[str, str]]) -> float:
    """Compute best-threshold F by the convention of Kachergis's XSLmodels.

    Each word's scores are normalised to sum to 1. False positives are counted among gold words and gold objects only,
    with one column for each gold entry, so an object with several names is counted several times.
    """
    totals: dict[str, float] = defaultdict(float)
    for (word, _), score in scores.items():
        totals[word] += score
    row_counts = Counter(word for word, _ in gold)
    column_counts = Counter(label for _, label in gold)
    f_scores = []
    for threshold in np.arange(1, 101) / 100:
        selected = {edge for edge, score in scores.items() if score / totals[edge[0]] >= threshold}
        selected_count = sum(row_counts[word] * column_counts[label] for word, label in selected)
        f_scores.append(2 * len(selected & gold) / (selected_count + len(gold)))
    return max(f_scores)


@main.command()
@click.argument("directory", type=DIRECTORY)
def rollins(directory: Path) -> None:
    """Score all learners with their default settings. Pursuit is averaged over seeds."""
    pairs = staged.read_pairs(directory / "rollins_corpus.csv")
    gold = staged.read_gold(directory / "rollins_gold.csv")
    rows = []
    for learner in LEARNERS:
        scores = []
        for seed in range(PURSUIT_SEED_COUNT if learner == "pursuit" else 1):
            result = staged.evaluate_lexicon(pairs, gold, learner, seed)
            convention_f1 = score_as_xslmodels(result.associations.scores, result.gold)
            scores.append(result.scores._asdict() | {"xslmodels_f1": convention_f1})
        means = pd.DataFrame(scores).mean()
        rows.append({"Learner": f"`{learner}`"} | {title: f"{means[name]:.2f}" for name, title in COLUMNS.items()})
    write_table(
        "rollins",
        rows,
        f"{len(pairs)} caregiver utterances with {len(gold)} gold pairs (Rollins 2003; Frank, Goodman & Tenenbaum "
        f"2009), to which no setting is fitted. `pursuit` is the mean of {PURSUIT_SEED_COUNT} seeds.",
    )


def read_conditions(directory: Path) -> list[tuple[list[staged.Pair], list[GoldEntry], float]]:
    """Read each condition's trials, its test items, and people's mean accuracy."""
    trials, accuracy, alternatives = (
        pd.read_csv(directory / f"{name}.csv", dtype=str) for name in ("trials", "accuracy", "test_alternatives")
    )
    foils = alternatives.groupby(["label", "item"])["object"].agg(tuple).to_dict()
    conditions = []
    for label, items in accuracy.groupby("label"):
        pairs = [
            staged.make_pair([(name, 1) for name in row.objects.split(",")], row.words.replace(",", " "))
            for row in trials[trials["label"] == label].itertuples()
        ]
        entries = [
            GoldEntry(row.word, row.correct_object, foils.get((label, row.item), ())) for row in items.itertuples()
        ]
        conditions.append((pairs, complete_foils(entries, pairs), items["accuracy"].astype(float).mean()))
    return conditions


def predict_accuracy(pairs: list[staged.Pair], items: list[GoldEntry], learner: str, seed: int) -> list[float]:
    """Predict a condition's mean accuracy for each memory and each choice exponent."""
    predictions = []
    for memory in MEMORIES:
        participants = [
            simulate_participant(pairs, learner, memory, f"{seed}/{index}") for index in range(PARTICIPANT_COUNT)
        ]
        for exponent in CHOICE_EXPONENTS:
            predictions.append(fmean(fmean(compute_accuracies(learned, items, exponent)) for learned in participants))
    return predictions


def cross_validate(predictions: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """Predict each condition (row) with the parameters (column) that have least squared error on all the others."""
    errors = (predictions - observed[:, np.newaxis]) ** 2
    return predictions[np.arange(len(observed)), (errors.sum(axis=0) - errors).argmin(axis=1)]


@main.command()
@click.argument("directory", type=DIRECTORY)
def people(directory: Path) -> None:
    """Correlate each learner's accuracy with people's across conditions, by leave-one-condition-out validation."""
    conditions = read_conditions(directory / "experiments")
    observed = np.array([accuracy for _, _, accuracy in conditions])
    parameters = list(product(MEMORIES, CHOICE_EXPONENTS))
    samples = np.random.default_rng(0).integers(len(observed), size=(BOOTSTRAP_SAMPLE_COUNT, len(observed)))
    bootstrap = {}
    correlations = {}
    for learner in sorted(LEARNERS, key=lambda name: name != "robust"):
        predictions = np.array([predict_accuracy(*row[:2], learner, seed) for seed, row in enumerate(conditions)])
        held_out = cross_validate(predictions, observed)
        unfitted = predictions[:, parameters.index((staged.Memory(), 1))]
        bootstrap[learner] = np.array([np.corrcoef(held_out[sample], observed[sample])[0, 1] for sample in samples])
        correlations[learner] = np.corrcoef(held_out, observed)[0, 1]
        lead_interval = np.quantile(bootstrap["robust"] - bootstrap[learner], [0.025, 0.975])
        print(
            f"{learner}: r = {correlations[learner]:.3f},",
            f"RMSE = {np.sqrt(np.mean((held_out - observed) ** 2)):.3f};",
            f"unfitted r = {np.corrcoef(unfitted, observed)[0, 1]:.3f};",
            f"95% interval of robust's lead {lead_interval.round(3)};",
            f"best on all conditions {parameters[((predictions.T - observed) ** 2).sum(axis=1).argmin()]}",
            flush=True,
        )
    write_table(
        "people",
        [{f"`{learner}`": f"{correlation:.2f}" for learner, correlation in correlations.items()}],
        f"Correlation with people's mean accuracy in XSLmodels' {len(conditions)} conditions, with the memory's "
        "parameters fitted leaving one condition out.",
    )


if __name__ == "__main__":
    main()
