"""`ubpcfg compare`: which model predicts held-out speech, or orders its words, best."""

from pathlib import Path
from typing import Any

import click

from ubpcfg.cli.inputs import read_test_for_run
from ubpcfg.cli.output import json_option, print_result
from ubpcfg.storage.atomic_writes import check_image_path, write_atomically


@click.command()
@click.argument("paths", metavar="RUN.nc...", nargs=-1, required=True, type=click.Path(readable=False))
@click.option("--test", "test_path", metavar="PATH", help="Score these transcripts.  [default: the runs' test set]")
@click.option("--speaker", metavar="CODE", multiple=True, help="With --test: whose utterances to score.")
@click.option("--age", metavar="FROM-TO", help="With --test: the child's ages, inclusive.")
@click.option("--child", metavar="NAME", help="With --test: which of several children.")
@click.option(
    "--task",
    type=click.Choice(["prediction", "order"]),
    default="prediction",
    show_default=True,
    help="Predict the test utterances, or put their words in order.",
)
@click.option(
    "--baselines",
    metavar="NAMES",
    help="Of ngram, kneser-ney, abstract, lstm and, for order, chunks and traceback; or 'all' or 'none'. The LSTM is "
    "often the strongest, and takes a minute.  [default: all but lstm and, for order, abstract]",
)
@click.option(
    "--effort",
    type=click.Choice(["quick", "thorough"]),
    default="quick",
    show_default=True,
    help="How hard to search for the abstract PCFG's settings, and for the best word orders.",
)
@click.option("--seed", metavar="N", type=click.IntRange(min=0), default=0, help="For the abstract PCFG and the LSTM.")
@click.option("--plot", metavar="FILE", type=Path, help="Draw the differences in a .png, .pdf or .svg file.")
@click.option("--overwrite", is_flag=True, help="Replace an existing plot.")
@json_option
def compare(
    paths: tuple[str, ...],
    test_path: str | None,
    task: str,
    baselines: str | None,
    effort: str,
    seed: int,
    plot: Path | None,
    overwrite: bool,
    as_json: bool,
    **selection: Any,
) -> None:
    """Rank runs and baselines by predictive log probability, or by accuracy on the word-order task.

    The transcripts of --test are read with the speaker and filters that the first run was fitted with.
    """
    from ubpcfg.comparison.runs import compare as compare_runs
    from ubpcfg.run import load

    if plot:
        check_image_path(plot, overwrite)
    test = read_test_for_run(test_path, selection, load(paths[0]).read_options if test_path else {})
    comparison = compare_runs(paths, test, task=task, baselines=baselines, effort=effort, seed=seed)
    print_result(comparison, as_json)
    if plot:
        from ubpcfg.presentation import style

        with style.use_style(), write_atomically(plot, overwrite) as temporary_path:
            figure = style.create_figure(1 + 0.35 * len(comparison.table))
            comparison.plot(figure.subplots())
            style.note_unconverged(figure, comparison.table["converged"])
            temporary_path.write_bytes(style.render_figure(figure, plot.suffix[1:].lower()))
