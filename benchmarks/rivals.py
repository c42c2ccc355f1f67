"""The table of every model on every task.

    python -m benchmarks.rivals PREDICTION.json VALIDATION.json RUN...

Each run is called SAMPLE.paper.nc or SAMPLE.best.nc. The two JSON files are the `--output` of `benchmarks.prediction
runs` and `benchmarks.validation runs` for the same runs. Coverage and the rivals' own measures are computed here.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

import ubpcfg
from benchmarks.tables import write_table
from ubpcfg.comparison.baselines import BASELINES
from ubpcfg.evaluation.controls import compute_controls
from ubpcfg.presentation.formats import DAGGER

DRAW_COUNT = 100
VARIANTS = ("paper", "best")
MODELS = (*VARIANTS, *BASELINES.values())
Cell = tuple[str, str, str]  # task, model and text
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def format_pair(first: float, second: float) -> str:
    return f"{100 * first:.0f}/{100 * second:.0f}"


def add_dagger(text: str, converged: bool | None) -> str:
    return text + DAGGER * (converged is False)


def iterate_coverage(runs: dict[str, ubpcfg.Run]) -> Iterator[Cell]:
    task = "Coverage/reversed"
    for variant, run in runs.items():
        measures = compute_controls(run.problem, run.draws(DRAW_COUNT), run.test.sentences, intervals=False).measures
        text = format_pair(measures["coverage"].mean, measures["reversed"].mean)
        yield task, variant, add_dagger(text, run.converged)
    for slots, name in (("free", "traceback"), ("pos", "traceback, `pos`")):
        result = ubpcfg.trace_back(run.train, run.test, slots=slots)
        yield task, name, format_pair(result.coverage.mean, result.reversed_coverage.mean)


def iterate_ranking(task: str, comparison: dict[str, Any], measure: str, scale: int) -> Iterator[Cell]:
    """The first row of a comparison is its best model, which is set in bold."""
    rows = {row["model"]: row for row in comparison["models"]}
    for name in filter(rows.__contains__, MODELS):
        text = f"{scale * rows[name][measure]:.0f}"
        text = f"**{text}**" if name == next(iter(rows)) else text
        yield task, name, add_dagger(text, rows[name]["converged"])


def iterate_cells(
    sample: str, runs: dict[str, ubpcfg.Run], prediction: dict[str, Any], validation: dict[str, Any]
) -> Iterator[Cell]:
    yield from iterate_coverage(runs)
    yield from iterate_ranking("Perplexity", prediction["prediction_with_paper"], "perplexity", 1)
    yield from iterate_ranking("Word order", prediction["order"], "accuracy", 100)
    yield "Word order", "chance", f"{100 * prediction['order']['chance']:.0f}"
    held_out = ubpcfg.learn_chunks(runs["paper"].train, test=runs["paper"].test).held_out_accuracy
    yield "Chunk order", BASELINES["chunks"], f"{100 * held_out.mean:.0f}"
    for variant in VARIANTS:
        if scores := validation.get(f"{sample}.{variant}"):
            text = format_pair(scores["model"]["f1"], scores["right_branching"]["f1"])
            yield "Bracket F1/right-branching", variant, add_dagger(text, scores["converged"])


@click.command(help=__doc__)
@click.argument("prediction_path", type=_FILE)
@click.argument("validation_path", type=_FILE)
@click.argument("run_paths", nargs=-1, required=True, type=_FILE)
def main(prediction_path: Path, validation_path: Path, run_paths: tuple[Path, ...]) -> None:
    prediction = json.loads(prediction_path.read_text(encoding="utf-8"))
    validation = json.loads(validation_path.read_text(encoding="utf-8"))
    paths = {path.stem: path for path in run_paths}
    cells = defaultdict(dict)
    for sample in dict.fromkeys(stem.rpartition(".")[0] for stem in paths):
        runs = {variant: ubpcfg.load(paths[f"{sample}.{variant}"]) for variant in VARIANTS}
        for task, model, text in iterate_cells(sample, runs, prediction[sample], validation):
            cells[task, model][sample] = text
    rows = []
    previous_task = None
    for (task, model), by_sample in cells.items():
        label = f"`{model}`" if model in VARIANTS else model
        rows.append({"Task": task if task != previous_task else "", "Model": label, **by_sample})
        previous_task = task
    errors = [100 * row["se"] for results in prediction.values() for row in results["order"]["models"]]
    write_table(
        "rivals",
        rows,
        f"Percentages, except perplexity, which is on the utterances that `paper` scores. Word order has standard "
        f"errors of {min(errors):.1f} to {max(errors):.1f}. Coverage uses {DRAW_COUNT} draws. {DAGGER} NOT CONVERGED.",
        command="python -m benchmarks.rivals prediction.json validation.json *.nc",
    )


if __name__ == "__main__":
    main()
