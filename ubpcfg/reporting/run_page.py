"""`ubpcfg.report`: one page about one run."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, cast

import pandas as pd

from ubpcfg.comparison.baselines import PREDICTIVE_BASELINES, fit_baseline, select_baselines
from ubpcfg.comparison.entries import make_run_entry
from ubpcfg.comparison.order.ranking import OrderComparison
from ubpcfg.comparison.ranking import Comparison
from ubpcfg.comparison.runs import compare
from ubpcfg.corpus import Corpus
from ubpcfg.diagnostics import display
from ubpcfg.errors import InputError
from ubpcfg.evaluation.measures import Evaluation
from ubpcfg.exploration.posterior_view import count_draws
from ubpcfg.fitting.pools import count_processes, start_in_background
from ubpcfg.presentation import style
from ubpcfg.presentation.formats import LABELS, format_interval, format_number, mark_unconverged
from ubpcfg.productivity.gains import measure_productivity
from ubpcfg.productivity.results import Productivity
from ubpcfg.reporting import page, word_order
from ubpcfg.reporting.abstraction import build_category_section, build_frame_section, build_productivity_section
from ubpcfg.reporting.page import Alert, Block, Items, Picture, Section, Table
from ubpcfg.reporting.plots import plot_outcomes
from ubpcfg.reporting.rivals import build_rival_section, tabulate_rivals
from ubpcfg.reporting.scoring import MIN_BACKGROUND_DRAWS, list_scoring_calls
from ubpcfg.reporting.summaries import compute_outcome_shares, tabulate_likeliest_signs
from ubpcfg.reporting.validation import build_validation_section, tabulate_validation
from ubpcfg.run import Run, load
from ubpcfg.storage.atomic_writes import check_writable, write_atomically
from ubpcfg.validation.results import Validation
from ubpcfg.validation.runs import validate

_EXAMPLE_COUNT = 15  # parsed test utterances
_RUN_NAME = "this run"


def report(
    run: Run | str | Path,
    output: str | Path | None = None,
    *,
    title: str | None = None,
    citations: Sequence[str] = (),
    productivity: Productivity | bool = False,
    order: OrderComparison | bool = False,
    gold: Validation | str | Path | None = None,
    child: str | None = None,
    baselines: str | Sequence[str] | None = None,
    overwrite: bool = False,
    jobs: int | None = None,
) -> str:
    """Make a self-contained HTML page on a run: its grammars, scores, controls, rival accounts, convergence and data.

    Parameters
    ----------
    run
        A run, or the path of a run file.
    output
        Where to write the page, if anywhere.
    title
        The page's heading.
    citations
        The references that the corpus requires.
    productivity
        A result of `ubpcfg.measure_productivity` to show, or True to measure the run's training utterances.
    order
        A result of `ubpcfg.compare` with `task="order"` to show, or True to run that task on the run's test set.
    gold
        A result of `ubpcfg.validate` to show, or the path of gold trees to validate the run against.
    child
        Of several children in the file `gold`, the one to use.
    baselines
        As in `ubpcfg.compare`, for both tasks. By default, those that take a few seconds.
    overwrite
        Whether to replace an existing file.
    jobs
        The most workers that score the test set of a long run's file while the page is drawn; 1 starts none.

    Returns
    -------
    str
        The page.
    """
    if output is not None:
        check_writable(Path(output), overwrite)
    if child is not None and not isinstance(gold, str | Path):
        raise InputError("child (--child) selects from the file of gold (--gold), and none is given")
    keys = select_baselines(baselines, "order")
    process_count = count_processes(jobs)
    source = run if isinstance(run, Run) else Path(run).resolve()
    if not isinstance(run, Run):
        title = title or f"A usage-based grammar: {Path(run).name}"
        run = load(run)
    if isinstance(gold, str | Path):
        gold = validate(run, gold, child=child, seed=run.plan.seed)
    if order is True:
        order = cast(OrderComparison, compare({_RUN_NAME: run}, task="order", baselines=keys, seed=run.plan.seed))
    if productivity is True:
        productivity = measure_productivity(run.train, seed=run.plan.seed)
    verdict: Block = str(run.verdict) if run.converged else Alert(f"{run.verdict} Treat every figure as provisional.")
    if isinstance(source, Run) or process_count == 1 or count_draws(run) < MIN_BACKGROUND_DRAWS:
        source = run
        process_count = 1
    calls = list_scoring_calls(source) if run.test else []
    with style.use_style(), start_in_background(calls, min(process_count, len(calls) or 1)) as test_scores:
        first_sections = [
            _build_grammar_section(run),
            build_category_section(run),
            build_frame_section(run),
            build_productivity_section(productivity or None),
        ]
        last_sections = [
            _build_order_section(run, order or None),
            build_rival_section(tabulate_rivals(run.train, run.test) if run.test else {}),
            build_validation_section(tabulate_validation(gold) if gold else {}),
            _build_convergence_section(run),
            _build_data_section(run),
            _build_settings_section(run),
        ]
        test_sections = _build_test_sections(run, test_scores, [key for key in keys if key in PREDICTIVE_BASELINES])
    sections = [*first_sections, *test_sections, *last_sections]
    sections.append(page.build_citation_section([citations] if isinstance(citations, str) else citations))
    text = page.render_page(title or "A usage-based grammar", [Items(display.describe_run(run)), verdict], sections)
    if output is not None:
        with write_atomically(Path(output), overwrite) as temporary_path:
            temporary_path.write_text(text, encoding="utf-8")
    return text


def _build_grammar_section(run: Run) -> Section:
    summary = run.summary()[["mean", "low", "high"]].drop(["coverage", "perplexity"], errors="ignore")
    rows = []
    for name, mean, low, high in summary.itertuples():
        label = mark_unconverged(LABELS.get(name, name), name not in run.failed)
        rows.append((label, format_number(mean, name), format_interval(low, high, name)))
        if name == "inserts":
            rows.append((f"{LABELS['mlu']} (MLU)", format_number(run.train.n_words / len(run.train), "mlu"), "-"))
    return Section(
        "Grammars",
        [
            "A sign is a sequence of words and slots, written _. Each slot takes a sign of some category. Inserts "
            "follow the length of the utterances, so they are no measure of productivity.",
            Table("Over all draws", pd.DataFrame(rows, columns=["Quantity", "Mean", "95% of draws"])),
            Table(
                "The likeliest signs in one draw. Category numbers differ by draw.",
                tabulate_likeliest_signs(run),
                folded=True,
            ),
        ],
    )


def _build_test_sections(run: Run, test_scores: Iterable[Any], baselines: Sequence[str]) -> list[Section]:
    if run.test is None:
        return [Section("Held-out speech", ["The run has no test set. To score one, fit with --hold-out or --test."])]
    evaluation, measures = test_scores

    def build_table(caption: str, *names: str) -> Table:
        rows = []
        for name in names:
            mean, low, high, wide_low, wide_high = measures[name]
            rows.append(
                (
                    mark_unconverged(LABELS[name], run.converged or name in ("ceiling", "repeats")),
                    format_number(mean, name),
                    format_interval(low, high, name),
                    format_interval(wide_low, wide_high, name),
                )
            )
        return Table(caption, pd.DataFrame(rows, columns=["Measure", "Mean", "95% of draws", "Wide interval"]))

    figure = style.create_figure(1.5)
    plot_outcomes(pd.DataFrame([compute_outcome_shares(evaluation)], [""]), figure.subplots()).set_yticks([])
    caption = "The share of test utterances with a parse, its ceiling, and the perplexity per word of those parsed"
    scores: list[Block] = [
        page.INTERVALS,
        build_table(caption, "coverage", "ceiling", "perplexity"),
        Picture(style.render_figure(figure), "Insert operations in the most probable parse, and why there is none."),
        _build_parse_table(run),
    ]
    checks: list[Block] = [
        page.CONTROLS,
        build_table("Controls", "ceiling", "repeats", "in_order", "reversed", "scrambled", "prefers_order"),
        *_compare_with_baselines(run, evaluation, baselines),
    ]
    return [Section("Held-out speech", scores), Section("Controls", checks)]


def _build_parse_table(run: Run) -> Table:
    grammar = run.grammar()
    sentences = run.test.sentences if run.test else []
    shown = sentences[:: max(1, len(sentences) // _EXAMPLE_COUNT)][:_EXAMPLE_COUNT]
    rows = [(" ".join(words), tree.bracketed() if (tree := grammar.parse(words)) else "none") for words in shown]
    return Table(
        "Evenly spaced test utterances, parsed by one draw", pd.DataFrame(rows, columns=["Utterance", "Parse"])
    )


def _compare_with_baselines(run: Run, evaluation: Evaluation, baselines: Sequence[str]) -> list[Block]:
    if not evaluation.predictive.coverage > 0:
        return []
    entries = {_RUN_NAME: make_run_entry(run, evaluation)}
    for key in baselines:
        baseline = fit_baseline(key, run.train.sentences, seed=run.plan.seed)
        entries[PREDICTIVE_BASELINES[key]] = baseline.make_entry(evaluation.sentences)
    comparison = Comparison(entries, evaluation.sentences)
    return [Table(comparison.caption, comparison.table), page.RANKING]


def _build_order_section(run: Run, comparison: OrderComparison | None) -> Section:
    if comparison is None:
        advice = "To rank the run and its rivals on the word-order task, make this page with --order."
        return Section(word_order.TITLE, [advice] if run.test else [])
    return word_order.build_order_section(word_order.tabulate_order(comparison))


def _build_convergence_section(run: Run) -> Section:
    diagnosis = run.diagnose()
    figure = style.create_figure(1)
    diagnosis.plot(figure)
    return Section(
        "Convergence",
        [
            Table(str(run.verdict), diagnosis.quantities.drop(columns="passed").reset_index()),
            Picture(style.render_figure(figure, dpi=120), "Traces and ranks by chain. Chains that agree look alike."),
            Table("Acceptance of each move", diagnosis.moves.reset_index(), folded=True),
        ],
    )


def _build_data_section(run: Run) -> Section:
    parts = {"Training": run.train} | ({"Test": run.test} if run.test else {})
    lines = [f"{name}: {' '.join([f'{part}.', *part.describe_changes()])}" for name, part in parts.items()]
    notes = dict.fromkeys(note for part in parts.values() for note in part.notes)
    tables = [Table(f"{name} transcripts", _tabulate_transcripts(part), folded=True) for name, part in parts.items()]
    return Section("Data and exclusions", [Items([*lines, *notes]), *tables])


def _tabulate_transcripts(corpus: Corpus) -> pd.DataFrame:
    return corpus.summary().drop(columns="months")


def _build_settings_section(run: Run) -> Section:
    values = {"model": run.description} | run.settings.in_use | {"seed": run.plan.seed, "fitted by ubpcfg": run.version}
    rows = [(name, "free" if value is None else str(value)) for name, value in values.items()]
    rows.append(("SHA-256 of the training utterances", run.train.digest))
    return Section("Settings", [Table("The model and its input", pd.DataFrame(rows, columns=["Setting", "Value"]))])
