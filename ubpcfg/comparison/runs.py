"""`ubpcfg.compare`: a fair comparison of runs, or a refusal."""

from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path

from ubpcfg.comparison.baselines import BASELINES, DEFAULT_BASELINES, fit_baseline, select_baselines
from ubpcfg.comparison.entries import score_fit
from ubpcfg.comparison.order.entries import make_run_order_entry
from ubpcfg.comparison.order.ranking import OrderComparison
from ubpcfg.comparison.ranking import Comparison
from ubpcfg.corpus import Corpus
from ubpcfg.errors import InputError
from ubpcfg.evaluation.held_out import Utterances, convert_to_corpus, prepare_test_set
from ubpcfg.fitting.variational import VariationalFit
from ubpcfg.run import Run, load

Fit = Run | VariationalFit
RunSource = Fit | str | Path
_EFFORTS = ("quick", "thorough")


def compare(
    runs: RunSource | Iterable[RunSource] | Mapping[str, RunSource],
    test: Utterances | None = None,
    *,
    task: str = "prediction",
    baselines: str | Iterable[str] | None = None,
    effort: str = "quick",
    seed: int = 0,
) -> Comparison | OrderComparison:
    """Rank runs and baselines on held-out utterances.

    Parameters
    ----------
    runs
        Runs, run files or variational fits of the same training utterances, or a mapping from names to them.
    test
        Its distinct utterances of two or more words are scored. By default, the test set that the runs share.
    task
        "prediction" ranks by predictive log probability, on the utterances that all the models can score. "order"
        ranks by how often a model's most probable order of an utterance's words is the true one.
    baselines
        Any of "ngram", "kneser-ney", "abstract", "lstm" and, for word order, "chunks" and "traceback"; or "all" or
        "none". They are chosen and fitted on the runs' training data. The default omits those that take a minute or
        so: "lstm", and for word order "abstract".
    effort
        "quick" or "thorough": how hard to search for the abstract PCFG's settings, and for the best word orders.
    seed
        For the abstract PCFG and the LSTM.

    Returns
    -------
    Comparison or OrderComparison
        The latter for word order, where a file is named by its stem.
    """
    if task not in DEFAULT_BASELINES:
        raise InputError(f"the task must be {' or '.join(DEFAULT_BASELINES)}, not {task!r}")
    if effort not in _EFFORTS:
        raise InputError(f"the effort must be {' or '.join(_EFFORTS)}, not {effort!r}")
    keys = select_baselines(baselines, task)
    named = _load_named_runs(runs, use_stems=task == "order")
    if not named or (task == "prediction" and len(named) + len(keys) < 2):
        raise InputError("there is nothing to compare: give two runs, or a run and a baseline")
    if conflicts := named.keys() & {BASELINES[key] for key in keys}:
        raise InputError(f"{min(conflicts)!r} is the name of a baseline; call the run something else")
    _check_same_utterances({name: run.train for name, run in named.items()}, "were fitted to different utterances")
    sentences = _select_test_set(named, test).sentences
    train = next(iter(named.values())).train.sentences

    fitted = {BASELINES[key]: fit_baseline(key, train, effort, seed) for key in keys}
    if task == "order":
        order_entries = {name: make_run_order_entry(run, sentences, effort) for name, run in named.items()}
        order_entries |= {name: baseline.make_order_entry(sentences) for name, baseline in fitted.items()}
        return OrderComparison(order_entries, sentences, train)
    entries = {name: score_fit(run, sentences) for name, run in named.items()}
    entries |= {name: baseline.make_entry(sentences) for name, baseline in fitted.items()}
    return Comparison(entries, sentences)


def _load_named_runs(
    runs: RunSource | Iterable[RunSource] | Mapping[str, RunSource], use_stems: bool
) -> dict[str, Fit]:
    """A file is named by its path, or its stem if no other has it, and a run by its model; a repeat gets a number."""
    if isinstance(runs, Mapping):
        return {str(name): run if isinstance(run, Fit) else load(run) for name, run in runs.items()}
    named = {}
    seen = Counter[str]()
    sources = [runs] if isinstance(runs, RunSource) else list(runs)
    stem_counts = Counter(Path(source).stem for source in sources if not isinstance(source, Fit))
    for source in sources:
        if isinstance(source, Fit):
            run = source
            name = source.description
        else:
            run = load(source)
            stem = Path(source).stem
            name = stem if use_stems and stem_counts[stem] == 1 else str(source)
        seen[name] += 1
        named[name if seen[name] == 1 else f"{name} ({seen[name]})"] = run
    return named


def _select_test_set(runs: dict[str, Fit], test: Utterances | None) -> Corpus:
    if test is not None:
        corpus = convert_to_corpus(test, "test")
        test_sets = [prepare_test_set(corpus, run.train, distinct=True) for run in runs.values()]
        return test_sets[0]
    own = {name: run.test for name, run in runs.items() if run.test is not None}
    if missing := [name for name in runs if name not in own]:
        raise InputError(f"{missing[0]} has no test set of its own; give one with --test")
    _check_same_utterances(own, "have different test data (give one test set with --test)")
    return next(iter(own.values()))


def _check_same_utterances(corpora: dict[str, Corpus], mismatch: str) -> None:
    (first, reference), *others = corpora.items()
    for name, corpus in others:
        expected = Counter(reference.sentences)
        actual = Counter(corpus.sentences)
        if expected != actual:
            example = " ".join(next(iter((expected - actual) + (actual - expected))))
            raise InputError(
                f"{first} ({reference}) and {name} ({corpus}) {mismatch}, so their scores cannot be compared; "
                f'they differ in "{example}", for one'
            )
