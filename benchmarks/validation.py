"""Brackets and categories against gold trees, for docs/validation.md.

python -m benchmarks.validation methods DATA        short fits whose training data include the gold utterances' words
python -m benchmarks.validation runs DATA RUN...    finished runs, on Thomas's gold utterances
"""

import json
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import click
import pandas as pd

import ubpcfg
from benchmarks.tables import write_table
from ubpcfg.validation.brackets import score_brackets
from ubpcfg.validation.ensemble import induce_abstract_trees
from ubpcfg.validation.treebank import Treebank

_SCHEDULE = {"chains": 4, "warmup": 60, "draws": 10, "thin": 2, "jobs": 1, "progress": False}
_DATA = click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))


def read_eve_test_half(data: Path) -> Treebank:
    """The methods were chosen on the utterances with an even checksum, so the halves share no utterance."""
    gold = ubpcfg.read_gold(data / "gold" / "eve-adults.trees")
    return replace(gold, trees=[tree for tree in gold.trees if zlib.crc32(" ".join(tree.words).encode()) % 2])


def read_thomas(data: Path) -> Treebank:
    return ubpcfg.read_gold(data / "gold" / "en_childes-ud-test.conllu", child="Thomas")


def score_methods(gold: Treebank, other_sentences: list[tuple[str, ...]]) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield each method's name and bracket scores. All have the same training data, and score the same utterances."""
    train = other_sentences + gold.sentences
    yield "`paper`", ubpcfg.validate(ubpcfg.fit(train, **_SCHEDULE), gold).brackets
    yield "`best`", ubpcfg.validate(ubpcfg.fit(train, variant="best", **_SCHEDULE), gold).brackets
    run = ubpcfg.fit(train, variant="best", max_slots=3, **_SCHEDULE)
    yield "`max_slots=3`", ubpcfg.validate(run, gold).brackets
    yield "and `--binarize`", ubpcfg.validate(run, gold, binarize=True).brackets
    trees = induce_abstract_trees(train)
    yield "Abstract ensemble", score_brackets(gold.trees, {words: tree.spans for words, tree in trees.items()})


def select_rows(brackets: pd.DataFrame) -> pd.DataFrame:
    return brackets[~brackets["whole_utterance"]].set_index("parser")


def format_difference(row: pd.Series) -> str:
    difference, low, high = 100 * row[["difference", "difference_low", "difference_high"]]
    return f"{difference:+z.1f} ({low:z.1f},{high:z.1f})"


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command("methods")
@_DATA
def compare_methods(data: Path) -> None:
    thomas_3 = ubpcfg.read(data / "text" / "thomas-3.train.txt").sentences
    corpora = {"Eve": (read_eve_test_half(data), []), "Thomas": (read_thomas(data), thomas_3)}
    rows: dict[str, dict[str, str]] = {"Right-branching": {}}
    for corpus, (gold, other_sentences) in corpora.items():
        for method, brackets in score_methods(gold, other_sentences):
            scores = select_rows(brackets)
            click.echo(f"{corpus}, {method}\n{scores.select_dtypes('number').round(3).to_string()}", err=True)
            rows["Right-branching"][corpus] = f"{100 * scores.f1['right_branching']:.1f}"
            row = rows.setdefault(method, {})
            row[corpus] = f"{100 * scores.f1['model']:.1f} [{100 * scores.f1['shuffled']:.1f}]"
            row[f"{corpus}: gain"] = format_difference(scores.loc["right_branching"])
    table = pd.DataFrame.from_dict(rows, orient="index")[list(rows["`paper`"])]
    method = "F1 [shuffled] without the whole utterance, and gain over right-branching (95% interval)."
    write_table("validation_methods", table.reset_index(names="Method"), method)


@main.command("runs")
@_DATA
@click.argument("paths", metavar="RUN...", nargs=-1, required=True, type=Path)
@click.option("--output", type=Path, help="Also write each run's whole result to this JSON file.")
def validate_runs(data: Path, paths: tuple[Path, ...], output: Path | None) -> None:
    gold = read_thomas(data)
    results = {path.stem: ubpcfg.validate(ubpcfg.load(path), gold) for path in paths}
    if output:
        output.write_text(json.dumps({name: result.to_dict() for name, result in results.items()}, indent=2))
    rows = []
    for name, result in results.items():
        scores = select_rows(result.brackets)
        v_measure = result.categories.set_index("measure").loc["v_measure"]
        rows.append(
            {
                "Run": name if result.verdict.converged else f"{name} (unconverged)",
                "Scored": len(result.gold.trees),
                "F1": f"{100 * scores.f1['model']:.1f}",
                "Gain": format_difference(scores.loc["right_branching"]),
                "V-measure [shuffled]": f"{v_measure['mean']:.2f} [{v_measure['null']:.2f}]",
            }
        )
    write_table("validation_runs", rows, f"Default fits, on Thomas's {result.utterance_count:,} gold utterances.")


if __name__ == "__main__":
    main()
