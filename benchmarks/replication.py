"""Write the replication page's tables and figures from the results of `studies/bannard2009.toml`.

python -m benchmarks.replication OUT
"""

import json
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

import click
import pandas as pd

from benchmarks.tables import DOCS_DIRECTORY, write_table
from ubpcfg.presentation.formats import LABELS, mark_unconverged
from ubpcfg.studies.tables import ABSTRACT_SAME, RATIO, USAGE_BASED

Row = dict[str, str]

# The figures of Bannard, Lieven & Tomasello (2009). Brian's stand beside Thomas's, and Annie's beside Eleanor's.
_SAMPLES = ("thomas-2", "eleanor-2", "thomas-3", "eleanor-3")
_PUBLISHED = pd.DataFrame(
    {
        "signs": ["802", "1,898", "5,343", "5,385"],
        "categories": ["3", "4", "6", "6"],
        "perplexity": ["105", "184", "365", "277"],
        "one_insert": ["58%", "32%", "26%", "13%"],
        "noun_gain": ["6", "13", "14", "13"],
        "verb_gain": ["2", "3", "over 7", "3"],
    },
    _SAMPLES,
)
_PUBLISHED_COVERAGE = pd.DataFrame(  # by test set and grammar
    [[84, 36, 46, 34], [15, 75, 71, 81], [8, 42, 70, 63], [3, 29, 59, 81]], _SAMPLES, _SAMPLES
)
_CONTROLS = ("ceiling", "repeats", "in_order", "reversed", "prefers_order")
_COMMAND = "python -m benchmarks.replication OUT"


def format_estimate(row: pd.Series, number_format: str, factor: float = 1.0) -> str:
    """Format a mean with its interval over both the draws and the test utterances."""
    mean, low, high = (format(factor * row[name], number_format) for name in ("mean", "wide_low", "wide_high"))
    return f"{mean} ({low} to {high})".replace("-", "−")


def tabulate_samples(table: pd.DataFrame, format_cells: Callable[[str, pd.DataFrame], Row]) -> Iterator[Row]:
    """Yield a row for each sample, which is marked if any of its fits has not converged."""
    for sample in _SAMPLES:
        rows = table[table["sample"] == sample]
        yield {"Sample": mark_unconverged(sample, rows["converged"].all())} | format_cells(sample, rows)


def write_grammar_table(tables: dict[str, pd.DataFrame]) -> None:
    def format_cells(sample: str, rows: pd.DataFrame) -> Row:
        means = rows.set_index("measure")["mean"]
        published = _PUBLISHED.loc[sample]
        shares = tables["inserts"].query("sample == @sample and outcome in ('0 inserts', '1 insert')")["share"]
        return {
            "Signs": f"{means['signs']:,.0f} [{published['signs']}]",
            "Categories": f"{means['categories']:.1f} [{published['categories']}]",
            "At most one insert": f"{shares.sum():.0%} [{published['one_insert']}]",
            "Coverage, `rules`": f"{means['coverage_rules']:.0%}",
            "`signs`": f"{means['coverage']:.0%} [{_PUBLISHED_COVERAGE.loc[sample, sample]}%]",
            "`candidates`": f"{means['coverage_candidates']:.0%}",
        }

    method = "Inserts are those of a test utterance's most probable parse. Coverage is given under each support."
    write_table("experiment1", tabulate_samples(tables["experiment1"], format_cells), method, command=_COMMAND)


def write_perplexity_table(tables: dict[str, pd.DataFrame]) -> None:
    def format_cells(sample: str, rows: pd.DataFrame) -> Row:
        models = rows.set_index("model")
        return {
            "UB-PCFG": f"{models.loc[USAGE_BASED, 'mean']:.0f} [{_PUBLISHED.loc[sample, 'perplexity']}]",
            "Abstract PCFG": f"{models.loc[ABSTRACT_SAME, 'mean']:.0f}",
            "Ratio": format_estimate(models.loc[RATIO], ".2f"),
        }

    method = "The perplexity of single draws, as in the paper's Figure 5, on the utterances that the UB-PCFG parses."
    write_table("figure5", tabulate_samples(tables["perplexity"], format_cells), method, command=_COMMAND)


def write_crossed_table(tables: dict[str, pd.DataFrame]) -> None:
    def format_cells(sample: str, rows: pd.DataFrame) -> Row:
        means = rows.query("measure == 'coverage'").set_index("test")["mean"]
        return {test: f"{means[test]:.0%} [{_PUBLISHED_COVERAGE.loc[test, sample]}%]" for test in _SAMPLES}

    method = "Mean coverage of each column's test set by each row's grammars."
    write_table("experiment2", tabulate_samples(tables["experiment2"], format_cells), method, command=_COMMAND)


def write_class_table(tables: dict[str, pd.DataFrame]) -> None:
    def format_cells(sample: str, rows: pd.DataFrame) -> Row:
        (_, nouns), (_, verbs) = rows.query("measure == 'gain'").iterrows()
        published = _PUBLISHED.loc[sample]
        return {
            "Gain from nouns": f"{format_estimate(nouns, 'z.0f', 100)} [{published['noun_gain']}]",
            "Further gain from verbs": f"{format_estimate(verbs, 'z.0f', 100)} [{published['verb_gain']}]",
            "All words known": ", ".join(f"{mean:.0%}" for mean in rows.query("measure == 'ceiling'")["mean"]),
        }

    sweep_count = tables["fits"].query("analysis == 'classes'")["sweeps"].max()
    method = (
        f"Gains in coverage are in percentage points, from fits of at most {sweep_count:,} sweeps after the warm-up. "
        "The last column has the three conditions."
    )
    write_table("experiment3", tabulate_samples(tables["experiment3"], format_cells), method, command=_COMMAND)


def write_control_table(tables: dict[str, pd.DataFrame]) -> None:
    def format_cells(sample: str, rows: pd.DataFrame) -> Row:
        means = rows.set_index("measure")["mean"]
        return {LABELS[name]: f"{means[name]:.0%}" for name in _CONTROLS}

    method = "Shares of the test utterances. The last is of those parsed in order."
    write_table("controls", tabulate_samples(tables["experiment1"], format_cells), method, command=_COMMAND)


@click.command(help=__doc__)
@click.argument("directory", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(directory: Path) -> None:
    results = json.loads((directory / "results.json").read_bytes())
    if results["quick"]:
        raise click.UsageError(f"{directory} holds the results of --quick, whose chains are too short")
    frames = {name: pd.DataFrame(rows) for name, rows in results["tables"].items()}
    tables = {name: frame.query("variant == 'paper'") for name, frame in frames.items() if "variant" in frame}
    write_grammar_table(tables)
    write_perplexity_table(tables)
    write_crossed_table(tables)
    write_class_table(tables)
    write_control_table(tables)
    shutil.copyfile(directory / "figures" / "inserts.png", DOCS_DIRECTORY / "figures" / "study-inserts.png")


if __name__ == "__main__":
    main()
