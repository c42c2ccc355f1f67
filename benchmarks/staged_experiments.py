"""The onsets and the final scores of the staged model in the scene game: `python -m benchmarks.staged_experiments`."""

from dataclasses import replace

import staged
from benchmarks.tables import write_table
from staged.experiments import Experiment, replicate, score_comprehension

SET_COUNT = 100
DEFAULT_EXPERIMENT = Experiment(staged.read_language("english"), sets=SET_COUNT)
CONDITIONS = {
    "Default": {},
    "Spanish word order": {"language": staged.read_language("spanish")},
    "Substitution `none`": {"substitution": "none"},
    "Substitution `overlap`": {"substitution": "overlap"},
    "20 values a feature": {"size": 20},
    "10% event noise": {"event_noise": 0.1},
    "10% description noise": {"description_noise": 0.1},
    "The same, robust unit": {"description_noise": 0.1, "lexical_unit": "robust"},
}
COLUMNS = {"words_percent": "Words", "formulaic_percent": "Phrases by rule", "island_percent": "Islands"}


def write_onsets() -> None:
    onsets = replicate(DEFAULT_EXPERIMENT).onsets()
    write_table(
        "staged_onsets",
        [
            {
                "Onset": f"First {'word' if row.stage == 'word' else 'result by rule'}",
                "Mean curve": row.mean_curve,
                "Per set (SD)": f"{row.per_set_mean:.1f} ({row.per_set_sd:.1f})",
            }
            for row in onsets.itertuples()
        ],
        f"Epochs, in {SET_COUNT} training sets. The mean curve's onset is the first epoch with a mean of half a "
        "correct string.",
    )


def write_conditions() -> None:
    rows = []
    max_standard_error = 0.0
    for name, changes in CONDITIONS.items():
        experiment = replace(DEFAULT_EXPERIMENT, **changes)
        scores = score_comprehension(experiment, [experiment.epochs])[list(COLUMNS)].rename(columns=COLUMNS)
        rows.append({"Condition": name, **scores.mean().map("{:.1f}".format)})
        max_standard_error = max(max_standard_error, scores.sem().max())
    write_table(
        "staged_conditions",
        rows,
        f"Percentages at epoch {DEFAULT_EXPERIMENT.epochs}, over {SET_COUNT} sets, with standard errors of up to "
        f"{max_standard_error:.1f}. Islands are the phrases of known words that no rule gets right.",
    )


if __name__ == "__main__":
    write_onsets()
    write_conditions()
