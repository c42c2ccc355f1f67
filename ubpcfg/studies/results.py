"""What a study gives, and the directory that it is written to."""

import html
import json
import logging
from dataclasses import dataclass
from importlib.metadata import version
from itertools import chain, product
from pathlib import Path
from typing import Any

import pandas as pd

from ubpcfg.diagnostics.display import convert_to_records
from ubpcfg.errors import InputError
from ubpcfg.presentation import style
from ubpcfg.reporting.rivals import QUOTING_TABLE_NAMES
from ubpcfg.storage.atomic_writes import check_writable, make_directory, write_atomically
from ubpcfg.studies import figures, sections, views
from ubpcfg.studies.design import StudyDesign
from ubpcfg.studies.groups import tables as group_tables
from ubpcfg.studies.groups.figures import PREDICTOR_NAMES, draw_group_figures, get_figure_name
from ubpcfg.studies.groups.sections import pivot_slopes
from ubpcfg.studies.tables import TABLE_NAMES
from ubpcfg.tables import write_csv

FORMAT_NAME = "ubpcfg study"
FORMAT_VERSION = 1
# These quote the child, and stay out of results.json.
_TRANSCRIPT_TABLES = ("utterances", "signs", "input_frames", *QUOTING_TABLE_NAMES)
_FIGURE_DPI = 300  # what journals ask of raster figures
_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False, repr=False)
class StudyResults:
    """A finished study. `tables` has the data frames that are in the directory `folder` as CSV."""

    design: StudyDesign
    source: str  # the text of the study file
    quick: bool
    tables: dict[str, pd.DataFrame]
    remarks: list[str]  # what reading the data skipped or assumed
    folder: Path

    @property
    def converged(self) -> bool:
        """Whether all the main fits have, and those of the groups' cells, and the growth models."""
        fits = self.tables["fits"].query("analysis in ('main', 'groups')")
        return bool(fits["converged"].all() and self.tables.get("growth", fits)["converged"].all())

    @property
    def not_converged(self) -> dict[str, list[str]]:
        """By the name of each fit, main or further, that has any: its quantities and measures that fail."""
        fits = self.tables["fits"]
        return {name: failed.split() for name, failed in zip(fits["fit"], fits["not_converged"], strict=True) if failed}

    @property
    def growth(self) -> dict[str, dict[str, dict[str, dict[str, Any]]]]:
        """By group and measure with a model: the children's `slope` per month, and `slope_by_mlu` per word of MLU."""
        growth: dict[str, dict[str, dict[str, dict[str, Any]]]] = {name: {} for name in self.design.groups}
        if "growth" in self.tables:
            table = self.tables["growth"].query("is_child and parameter == 'slope'")
            has_model = table.groupby(["group", "measure"])["mean"].transform("count") > 0
            for row in convert_to_records(table[has_model]):
                slopes = growth[row["group"]].setdefault(row["measure"], {})
                name = "slope" if row["predictor"] == "age_months" else "slope_by_mlu"
                slopes[name] = {key: row[key] for key in ("mean", "low", "high", "converged")}
        return growth

    @property
    def coverage(self) -> dict[str, dict[str, float | None]]:
        """The first variant's mean coverage, by the grammar's sample and then the test set's."""
        if (table := self.tables.get("experiment2")) is None:
            return {}
        coverage: dict[str, dict[str, float | None]] = {}
        for row in convert_to_records(
            table[(table["variant"] == self.design.variants[0].name) & (table["measure"] == "coverage")]
        ):
            coverage.setdefault(row["sample"], {})[row["test"]] = row["mean"]
        return coverage

    def to_dict(self) -> dict[str, Any]:
        return {
            "format": FORMAT_NAME,
            "format_version": FORMAT_VERSION,
            "package_version": version("ubpcfg"),
            "quick": self.quick,
            "converged": self.converged,
            "not_converged": self.not_converged,
            "coverage": self.coverage,
            "growth": self.growth,
            "study": self.design.model_dump(),
            "remarks": self.remarks,
            "tables": {
                name: convert_to_records(table) for name, table in self.tables.items() if name not in _TRANSCRIPT_TABLES
            },
        }

    def __repr__(self) -> str:
        summaries = (table.to_string(index=False) for table in self._format_summaries())
        return "\n\n".join([self.design.title, *summaries, *self._list_alerts()])

    def _repr_html_(self) -> str:
        lines = "".join(f"<p>{html.escape(line)}</p>" for line in (self.design.title, *self._list_alerts()))
        return lines + "".join(table.to_html(index=False, border=0) for table in self._format_summaries())

    def _format_summaries(self) -> list[pd.DataFrame]:
        summaries = []
        if self.design.samples:
            measures = ["signs", "categories", "coverage", "reversed", "perplexity"]
            summaries.append(views.pivot_measures(self.tables["experiment1"], ["sample", "variant"], measures, None))
        if self.design.groups:
            summaries.append(pivot_slopes(self.tables["growth"], "age_months"))
        return [table for table in summaries if len(table)]

    def _list_alerts(self) -> list[str]:
        return [alert.text for alert in sections.list_alerts(self.tables, self.quick)]


def choose_results_directory(directory: Path, quick: bool, overwrite: bool) -> Path:
    """Return where a study's results go, and refuse to replace files that a study did not write.

    A study replaces earlier results, which it can make again from the runs. But a quick study never replaces those of
    a full one, and writes to the subdirectory `quick` instead.
    """
    previous = _read_previous_results(directory)
    if quick and previous and not previous.get("quick"):
        _log.warning(f"{directory} holds a full study's results, so the quick ones go to {directory / 'quick'}.")
        return choose_results_directory(directory / "quick", quick, overwrite)
    make_directory(directory)
    existing = [path for path in _list_output_paths(directory) if path.exists()]
    if existing and not overwrite and not previous:
        raise InputError(f"{existing[0]}: a study did not write this; choose another directory, or give --overwrite")
    check_writable(directory / "results.json", overwrite=True)
    return directory


def write_results(results: StudyResults) -> None:
    """Old tables and figures go first, so that an interruption cannot leave a mixture of two studies."""
    directory = results.folder
    images = {}
    for path in _list_output_paths(directory)[1:]:
        path.unlink(missing_ok=True)
    _write_bytes(directory / "results.json", json.dumps(results.to_dict(), indent=1, allow_nan=False).encode())
    for name in ("tables", "figures"):
        (directory / name).mkdir(exist_ok=True)
    for name, table in results.tables.items():
        write_csv(table, directory / "tables" / f"{name}.csv")
    with style.use_style():
        for name, figure in chain(figures.draw_figures(results.tables), draw_group_figures(results.tables)):
            images[name] = style.render_figure(figure, dpi=_FIGURE_DPI)
            figure.set_layout_engine("none")  # it is laid out now, and doing so is half the time of drawing
            _write_bytes(directory / "figures" / f"{name}.png", images[name])
            _write_bytes(directory / "figures" / f"{name}.pdf", style.render_figure(figure, "pdf"))
    report = sections.Report(results.design, results.tables, images)
    _write_bytes(directory / "report.html", report.render_html(results.source, results.remarks, results.quick).encode())


def _list_output_paths(directory: Path) -> list[Path]:
    figure_names = [f"figures/{name}.{kind}" for name in figures.FIGURES for kind in ("png", "pdf")]
    table_names = [f"tables/{name}.csv" for name in (*TABLE_NAMES, *group_tables.TABLE_NAMES)]
    paths = [directory / name for name in ("results.json", "report.html", *table_names, *figure_names)]
    for predictor, kind in product(PREDICTOR_NAMES, ("png", "pdf")):
        paths += directory.glob(f"figures/{get_figure_name('*', predictor)}.{kind}")
    return paths


def _read_previous_results(directory: Path) -> dict[str, Any] | None:
    """Return the content of `results.json`, or None unless a study wrote it."""
    try:
        content = json.loads((directory / "results.json").read_bytes())
        return content if content["format"] == FORMAT_NAME else None
    except OSError, ValueError, LookupError, TypeError:
        return None


def _write_bytes(path: Path, content: bytes) -> None:
    with write_atomically(path, overwrite=True) as temporary_path:
        temporary_path.write_bytes(content)
