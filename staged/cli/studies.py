"""Commands that average over random training sets."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from staged.cli import options
from staged.cli.output import FORMULAIC_NOTE, echo_json, echo_table, table_to_records, write_figure
from staged.io import files

if TYPE_CHECKING:
    import pandas as pd

    from staged.experiments import Experiment, Replication

_TABLES = ("scores.csv", "curves.csv", "onsets.csv")
_FIGURES = ("figure-2.png", "figure-3.png")
_SETTING_TYPES: dict[str, click.ParamType] = {
    "substitution": options.LEVEL,
    "event-noise": click.FLOAT,
    "description-noise": click.FLOAT,
    "size": click.INT,
    "lexical-unit": options.LEXICAL_UNIT,
}


@click.command()
@options.experiment
@click.option("-o", "--output", type=options.PATH, help="A directory for Figures 2 and 3 and their CSV files.")
@options.overwrite
@options.as_json
def replicate(output: Path | None, overwrite: bool, as_json: bool, **settings: Any) -> None:
    """Run the paper's two experiments."""
    from staged import experiments

    experiment = _build_experiment(**settings)
    if output:
        output.mkdir(parents=True, exist_ok=True)
        for name in _TABLES + _FIGURES:
            files.check_writable(output / name, overwrite)
    replication = experiments.replicate(experiment)
    if output:
        _write_replication(replication, output, overwrite)
    if as_json:
        echo_json(settings | _summarise_replication(replication))
        return
    curves = replication.compute_curves()
    shown = curves["epoch"].isin([10, 20, 30, 45, 65, 100, 200, experiment.epochs])
    click.echo(f"{FORMULAIC_NOTE}\n\nOnsets, in epochs, over {experiment.sets} training sets")
    echo_table(replication.onsets().astype({"mean_curve": "string"}).fillna({"mean_curve": "-"}))
    click.echo("\nMean percentage of words correct by lexical item, and of phrases correct by rule")
    echo_table(curves.loc[shown, ["epoch", "words_percent", "formulaic_percent"]])


@click.command()
@click.argument("setting", type=click.Choice(list(_SETTING_TYPES)))
@click.argument("values", nargs=-1, required=True)
@options.experiment
@options.as_json
def vary(setting: str, values: tuple[str, ...], as_json: bool, **settings: Any) -> None:
    """Score the last epoch for several VALUES of one setting.

    For example: staged vary substitution none one-step chains overlap
    """
    from staged import experiments

    typed = [_SETTING_TYPES[setting].convert(value, None, None) for value in values]
    table = experiments.vary(_build_experiment(**settings), setting.replace("-", "_"), typed)
    click.echo(FORMULAIC_NOTE, err=True)
    _echo_result(table if as_json else table.astype({table.columns[0]: str}), as_json)


@click.command()
@options.experiment
@click.option("--scenes", type=click.IntRange(1), default=100, help="Test scenes drawn for each set.")
@options.as_json
def descriptions(scenes: int, as_json: bool, **settings: Any) -> None:
    """Test whole descriptions of novel scenes, by the paper's rules and by frames (an extension)."""
    from staged import experiments

    _echo_result(experiments.descriptions(_build_experiment(**settings), scenes=scenes), as_json)


def _build_experiment(language: str, **settings: Any) -> Experiment:
    from staged.experiments import Experiment

    return Experiment(files.read_language(language), progress=True, **settings)


def _echo_result(table: pd.DataFrame, as_json: bool) -> None:
    if as_json:
        echo_json(table_to_records(table))
    else:
        echo_table(table)


def _summarise_replication(replication: Replication) -> dict[str, object]:
    onsets = {row.pop("stage"): row for row in table_to_records(replication.onsets())}
    curves = table_to_records(replication.compute_curves())
    measures = replication.scores.columns.drop(["set", "epoch"])
    return {
        "onset": {stage: row.pop("mean_curve") for stage, row in onsets.items()},
        "onset_per_set": onsets,
        **{measure: [row[measure] for row in curves] for measure in measures},
    }


def _write_replication(replication: Replication, output_directory: Path, overwrite: bool) -> None:
    from staged import plots

    for name, table in zip(
        _TABLES, (replication.scores, replication.compute_curves(), replication.onsets()), strict=True
    ):
        files.write_atomically(files.format_table_csv(table), output_directory / name, overwrite)
    for name, plot in zip(_FIGURES, (plots.developmental_shift, plots.expressivity), strict=True):
        write_figure(plot(replication), output_directory / name, overwrite)


COMMANDS = [replicate, vary, descriptions]
