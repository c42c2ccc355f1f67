"""Speed and memory of the staged model. Run from the project's root: python -m benchmarks.staged_speed

Times are CPU seconds. Each ratio is of two things measured in turn on the same training sets, taking the best of the
repeats for both. The pair-by-pair learner is the tests' oracle.
"""

import resource
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from time import process_time

import staged
from benchmarks.tables import write_table
from staged.core import strings
from staged.lexical import paper as paper_unit
from tests.staged import oracle

Row = dict[str, object]

SETS, REPEATS = 5, 3
ENGLISH = staged.read_language("english")
CACHES = [
    oracle.list_substrings,
    oracle.find_common_strings,
    oracle.filter_tuples,
    strings.list_splits,
    strings.index_substrings,
    paper_unit._collect_values_cached,
]


def create_row(task: str, seconds: float, note: str = "") -> Row:
    return {"`staged`": task, "Milliseconds": 1000 * seconds, "Note": note}


def clear_caches() -> None:
    """Empty both sides' caches, so that no repeat gains from an earlier one."""
    for function in CACHES:
        function.cache_clear()  # type: ignore[attr-defined]


def measure_seconds(function: Callable[[], object]) -> float:
    clear_caches()
    start = process_time()
    function()
    return process_time() - start


def learn_grammar(pairs: list[staged.Pair], lexical_unit: str = "paper") -> staged.Grammar:
    return staged.Learner(pairs, lexical_unit=lexical_unit).grammar()


def benchmark_learning() -> Row:
    """The two learners differ in how they build the store, so the pair-by-pair one is timed on that alone."""
    methods: dict[str, Callable] = {
        "pair by pair": oracle.build_store,
        "grammar": learn_grammar,
    }
    means = dict.fromkeys(methods, 0.0)
    for seed in range(SETS):
        pairs = staged.training_set(ENGLISH, 65, seed)
        if set(staged.Learner(pairs).store) != oracle.build_store(pairs):
            sys.exit("the two stores differ")
        runs = [
            {name: measure_seconds(partial(method, pairs)) for name, method in methods.items()} for _ in range(REPEATS)
        ]
        for name in methods:
            means[name] += min(run[name] for run in runs) / SETS
    ratio = means["pair by pair"] / means["grammar"]
    return create_row("Learning 65 pairs", means["grammar"], f"{ratio:.0f} times as fast as comparing pair by pair")


def benchmark_comprehension(epochs: int) -> Row:
    """Our side also works out meanings; NLTK only fills its chart."""
    from staged import charts

    totals: Counter[str] = Counter()
    count = 0
    for seed in range(SETS):
        grammar = learn_grammar(staged.training_set(ENGLISH, epochs, seed))
        probes = charts.probe_strings(grammar, ENGLISH)
        runs = []
        for _ in range(REPEATS):
            clear_caches()
            comparison = charts.compare(grammar, probes)
            if not comparison["same_meanings"].all():
                sys.exit("the parsers disagree")
            runs.append(comparison.groupby("parser", sort=False)["seconds"].sum())
        totals.update({name: min(run[name] for run in runs) for name in runs[0].index})
        count += len(probes)
    model_seconds = totals.pop(charts.MODEL)
    note = f"{min(totals.values()) / model_seconds:.0f} times as fast as NLTK's fastest chart parser"
    return create_row(f"Comprehending a string at epoch {epochs}", model_seconds / count, note)


def measure_growth(epochs: int) -> Row:
    """Run in a process of its own, whose peak memory includes the interpreter's."""
    learner = staged.Learner(staged.training_set(ENGLISH, epochs))
    time = measure_seconds(learner.grammar)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return create_row(f"Learning {epochs} pairs", time, f"{len(learner.store):,} stored pairs; {peak / 1e6:.0f} MB")


def benchmark_robust_unit() -> Iterator[Row]:
    """Linear time would make each size take as long per pair as the previous one."""
    pairs = staged.training_set(ENGLISH, 50_000, event_noise=0.1, description_noise=0.1)
    learn_grammar(pairs[:10], "robust")  # imports NumPy and SciPy
    for size in (5_000, 50_000):
        seconds = measure_seconds(partial(learn_grammar, pairs[:size], "robust"))
        yield create_row(f"Robust unit, {size:,} noisy pairs", seconds)


def main() -> None:
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        growth_rows = list(pool.map(measure_growth, (200, 650)))
    write_table(
        "staged_speed",
        [benchmark_learning(), *growth_rows, *benchmark_robust_unit(), benchmark_comprehension(65)],
        "CPU time, and peak memory with Python and pandas. "
        f"The ratios are over {SETS} training sets, each the best of {REPEATS} runs.",
    )


if __name__ == "__main__":
    main()
