"""Perplexity and word-order accuracy of `best`, beside those of the baselines.

python -m benchmarks.prediction runs SAMPLE.VARIANT.nc...    finished runs and every baseline, on the runs' test sets
python -m benchmarks.prediction ingredients DATA             what each ingredient buys, on a split of the training data
"""

import json
import math
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import click
import joblib
import numpy as np

import ubpcfg
from benchmarks.tables import write_table
from ubpcfg.baselines.abstract import choose_abstract
from ubpcfg.baselines.ngram import KneserNey
from ubpcfg.baselines.sentences import Sentences, perplexity, split_validation_set
from ubpcfg.comparison.baselines import BASELINES, PREDICTIVE_BASELINES, fit_baseline, wrap_abstract
from ubpcfg.comparison.entries import score_fit
from ubpcfg.comparison.order.entries import OrderEntry, make_run_order_entry
from ubpcfg.comparison.order.ranking import OrderComparison
from ubpcfg.comparison.ranking import Comparison, Entry
from ubpcfg.evaluation.measures import evaluate
from ubpcfg.model.draw import Draw
from ubpcfg.model.problem import Problem
from ubpcfg.model.settings import Settings
from ubpcfg.presentation.formats import UNCONVERGED, mark_unconverged
from ubpcfg.sampler.chain import Chain, get_draw
from ubpcfg.sampler.core.tables import SamplerTables
from ubpcfg.sampler.starts import Start, create_initial_draw
from ubpcfg.sampler.warmup import run_warmup

SAMPLES = ("thomas-2", "thomas-3", "eleanor-2", "eleanor-3")
_NEVER_REUSED = 1e9  # a concentration under which a level passes every customer on
INGREDIENTS = {
    "One category": Settings.of("best", max_categories=1),
    "No slot level": Settings.of("best", slot_concentration=_NEVER_REUSED),
    "No neighbour level": Settings.of("best", neighbour_concentration=_NEVER_REUSED),
}


class Measurement(NamedTuple):
    """One model on one sample."""

    prediction: Entry | None
    order: OrderEntry
    order_seconds: float


class SampleResults(NamedTuple):
    prediction: Comparison  # without `paper`, which cannot score all the utterances of known words
    prediction_with_paper: Comparison
    order: OrderComparison
    order_seconds: dict[str, float]


def read_sentences(data: Path, name: str) -> list[tuple[str, ...]]:
    return [tuple(line.split()) for line in (data / "text" / f"{name}.txt").read_text(encoding="utf-8").splitlines()]


def score_best_ngram(train: Sentences, test: Sentences) -> np.ndarray:
    """The order is chosen on `test`, in the n-gram's favour."""
    return max((KneserNey(train, order).log_prob(test, given_two_or_more=True) for order in (2, 3, 4)), key=np.sum)


def sample_short_chains(problem: Problem) -> list[Draw]:
    """Two chains of 90 sweeps from fully split trees, with 12 draws from the last 60 of each."""
    tables = SamplerTables(problem)
    draws = []
    for seed in range(2):
        rng = np.random.default_rng(seed)
        draw = create_initial_draw(problem, Start(split=True, many=True), rng)
        chain = Chain(tables, run_warmup(tables, draw, rng, 30), rng)
        trace = chain.run(12, 5)
        draws += [get_draw(trace, index) for index in range(12)]
    return draws


def score_ingredients(train: Sentences, test: Sentences) -> dict[str, np.ndarray]:
    def score_problem(problem: Problem, draws: Sequence[Draw] | None = None) -> np.ndarray:
        return evaluate(problem, draws or sample_short_chains(problem), test, "candidates").predictive.log_prob

    best = Problem.of(train, Settings.of("best"))
    draws = sample_short_chains(best)
    words = best.inventory.sum_over_words(np.ones(len(best.inventory.words)))
    return {
        "`best`": score_problem(best, draws),
        "No recall": score_problem(replace(best, settings=Settings.of("best", recall=0)), draws),
        "No multiword signs": score_problem(replace(best, log_base=np.where(words > 1, -1e4, 0.0))),
    } | {name: score_problem(Problem.of(train, settings)) for name, settings in INGREDIENTS.items()}


def measure_baseline(key: str, train: Sentences, test: Sentences) -> Measurement:
    baseline = wrap_abstract(choose_abstract(train, "thorough")) if key == "abstract" else fit_baseline(key, train)
    prediction = baseline.make_entry(test) if key in PREDICTIVE_BASELINES else None
    start = time.process_time()
    return Measurement(prediction, baseline.make_order_entry(test), time.process_time() - start)


def measure_run(path: Path, modification_time: float) -> Measurement:
    """`modification_time` is only a part of the cache's key."""
    run = ubpcfg.load(path)
    prediction = score_fit(run, run.test.sentences)
    start = time.process_time()
    return Measurement(prediction, make_run_order_entry(run, run.test.sentences), time.process_time() - start)


def measure_sample(paths: dict[str, Path], memory: joblib.Memory) -> SampleResults:
    """`paths` are the sample's runs, by variant."""
    run, *others = map(ubpcfg.load, paths.values())
    train = run.train.sentences
    test = run.test.sentences
    if any(other.train.sentences != train or other.test.sentences != test for other in others):
        raise click.ClickException(f"the runs {', '.join(map(str, paths.values()))} have different utterances")
    measurements = {name: memory.cache(measure_run)(path, path.stat().st_mtime) for name, path in paths.items()}
    measurements |= {name: memory.cache(measure_baseline)(key, train, test) for key, name in BASELINES.items()}
    entries = {name: result.prediction for name, result in measurements.items() if result.prediction}
    return SampleResults(
        Comparison({name: entry for name, entry in entries.items() if name != "paper"}, test),
        Comparison(entries, test),
        OrderComparison({name: result.order for name, result in measurements.items()}, test, train),
        {name: result.order_seconds for name, result in measurements.items()},
    )


def list_perplexities(comparison: Comparison) -> dict[str, str]:
    rows = comparison.table.set_index("model")
    column = {
        name: mark_unconverged(f"{rows.perplexity[name]:.1f}", rows.converged[name])
        for name in [*PREDICTIVE_BASELINES.values(), "best"]
    }
    difference = comparison.difference("best", rows.index.drop("best")[0])
    ratio = math.exp(-difference["difference"] / comparison.words)
    return column | {"Ratio to the strongest": f"{ratio:.2f} ± {ratio * difference['se'] / comparison.words:.2f}"}


def list_accuracies(results: SampleResults) -> dict[str, str]:
    rows = results.order.table.set_index("model")
    column = {"chance": f"{100 * results.order.chance:.1f}"}
    for name in [*BASELINES.values(), "paper", "best"]:
        column[name] = mark_unconverged(f"{100 * rows.accuracy[name]:.1f}", rows.converged[name])
    difference = results.order.difference("best", rows.index.drop("best")[0])
    return column | {
        "Less the strongest": f"{100 * difference['difference']:+.1f} ± {100 * difference['se']:.1f}",
        "CPU seconds for `best`": f"{results.order_seconds['best']:.0f}",
    }


def write_columns(name: str, columns: dict[str, dict[str, str]], method: str, command: str | None = None) -> None:
    labels = {"paper": "`paper`", "best": "`best`"}
    rows = [
        {"Model": labels.get(row, row), **{sample: column[row] for sample, column in columns.items()}}
        for row in next(iter(columns.values()))
    ]
    write_table(name, rows, method, command=command)


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
def ingredients(data: Path) -> None:
    columns = {}
    for sample in SAMPLES:
        train, test = split_validation_set(read_sentences(data, f"{sample}.train"))
        baseline = perplexity(score_best_ngram(train, test), test)
        log_probs = score_ingredients(train, test)
        columns[sample] = {row: f"{perplexity(values, test) / baseline:.2f}" for row, values in log_probs.items()}
    method = (
        "Predictive perplexity over that of a plain Kneser-Ney n-gram, which is not the strongest baseline, on the "
        "last tenth of the training data. The settings were chosen partly on that split. The chains are short, so "
        "differences of 0.01 are noise."
    )
    write_columns("ingredients", columns, method)


@main.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--output", type=Path, help="Write all the figures to this JSON file.")
@click.option("--cache", type=Path, help="Keep each model's results in this directory. Empty it when the code changes.")
def runs(paths: tuple[Path, ...], output: Path | None, cache: Path | None) -> None:
    """Each sample needs a run of `paper` and one of `best`."""
    sample_paths: dict[str, dict[str, Path]] = defaultdict(dict)
    for path in paths:
        sample, _, variant = path.stem.rpartition(".")
        sample_paths[sample][variant] = path
    if incomplete := [sample for sample, variants in sample_paths.items() if variants.keys() != {"paper", "best"}]:
        raise click.UsageError(f"give exactly the runs {incomplete[0]}.paper.nc and {incomplete[0]}.best.nc")
    memory = joblib.Memory(cache, verbose=0)
    samples = {sample: measure_sample(variant_paths, memory) for sample, variant_paths in sample_paths.items()}
    if output:
        tasks = ("prediction", "prediction_with_paper", "order")
        content = {
            sample: {task: getattr(results, task).to_dict() for task in tasks} | {"seconds": results.order_seconds}
            for sample, results in samples.items()
        }
        output.write_text(json.dumps(content, indent=2, allow_nan=False), encoding="utf-8")
    command = "python -m benchmarks.prediction runs SAMPLE.VARIANT.nc..."
    write_columns(
        "perplexity",
        {sample: list_perplexities(results.prediction) for sample, results in samples.items()},
        f"Perplexity of the test utterances of known words, with one standard error. {UNCONVERGED}",
        command,
    )
    write_columns(
        "word_order",
        {sample: list_accuracies(results) for sample, results in samples.items()},
        "Percentage of all test utterances put in order, with one paired standard error.",
        command,
    )


if __name__ == "__main__":
    main()
