"""`ubpcfg.demo`: the whole job on simulated transcripts, with the true grammar beside the recovered one."""

from __future__ import annotations

import logging
import tempfile
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

from ubpcfg import simulated
from ubpcfg.corpus import read
from ubpcfg.fitting.fit import fit
from ubpcfg.run import Run
from ubpcfg.storage.atomic_writes import check_writable, make_directory

if TYPE_CHECKING:
    import pandas as pd

NOTICE = "These data are SIMULATED from a small grammar that comes with ubpcfg. No child said them."
_UTTERANCES_PER_TRANSCRIPT = 100
_TRAINING_AGES = "2;0-2;10"  # all but the held-out transcript
_WARMUP_SWEEPS = 200  # the default suits thousands of signs, and this language has a hundred
_MAX_SWEEPS = 4800
_DISPLAYED_SIGN_COUNT = 6  # for each slot category
_MIN_RECOVERED_PROBABILITY = 0.5  # a sign counts as recovered if most draws use it

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False, repr=False)
class Demo:
    """`signs` has a row for each true sign, and for each other sign that most draws use. `report` is an HTML file."""

    run: Run
    signs: pd.DataFrame
    report: Path

    def _build_sections(self) -> tuple[list[str], pd.DataFrame, list[str]]:
        """Return the lines above the table, the table, and the lines below it."""
        is_true = self.signs["true_uses"] > 0
        is_recovered = self.signs["probability"] >= _MIN_RECOVERED_PROBABILITY
        rank = self.signs.groupby("true_category").cumcount()
        is_displayed = (
            (rank < _DISPLAYED_SIGN_COUNT) | (self.signs["true_category"] == "ROOT") | (is_true != is_recovered)
        )
        header = [
            NOTICE,
            f"Training: {self.run.train}. Model: {self.run.settings}.",
            "On the left is the truth, and on the right what was recovered from the words alone: the probability",
            "that the grammar has the sign, its uses with a 95% interval, and its category. _ is a slot.",
        ]
        scores = {name: self.run.quantities[name].mean() for name in ("coverage", "perplexity")}
        footer = [
            f"Recovered {(is_true & is_recovered).sum()} of the {is_true.sum()} true signs, of which the commonest are "
            f"shown, and {(is_recovered & ~is_true).sum()} that the true grammar lacks.",
            f"Held-out transcript: coverage {scores['coverage']:.1%}, perplexity {scores['perplexity']:.1f}.",
            *([str(self.run.verdict)] if self.run.converged else []),
            f"The transcripts and the run are in {self.report.parent}. The report is {self.report}",
        ]
        return header, self.signs[is_displayed], footer

    def __repr__(self) -> str:
        from ubpcfg.exploration import display

        header, table, footer = self._build_sections()
        return "\n".join([*header, "", display.format_as_text(table, self.run.verdict), "", *footer])

    def _repr_html_(self) -> str:
        from ubpcfg.exploration import display

        header, table, footer = self._build_sections()
        return _format_paragraph(header) + display.format_as_html(table, self.run.verdict) + _format_paragraph(footer)


def _format_paragraph(lines: list[str]) -> str:
    return f"<p>{'<br>'.join(map(escape, lines))}</p>"


def demo(
    output: str | Path | None = None, *, overwrite: bool = False, jobs: int | None = None, progress: bool = True
) -> Demo:
    """Simulate CHAT transcripts, fit them, and write the run and its report.

    Parameters
    ----------
    output
        The output directory. The default is a new temporary one.
    overwrite
        Whether to replace existing files.
    jobs
        The number of processes, as for `fit`.
    progress
        Whether to show a progress bar.

    Returns
    -------
    Demo
        It displays the true grammar beside the recovered one.
    """
    output_directory = Path(tempfile.mkdtemp(prefix="ubpcfg-demo-") if output is None else output)
    make_directory(output_directory)
    run_path = output_directory / "run.nc"
    report_path = output_directory / "report.html"
    check_writable(run_path, overwrite)
    check_writable(report_path, overwrite)
    _log.info(NOTICE)
    corpus = simulated.corpus(utterances=_UTTERANCES_PER_TRANSCRIPT)
    transcript_paths = simulated.write_chat(corpus, output_directory / "transcripts", overwrite)
    train, test = read(transcript_paths).hold_out(1)
    run = fit(train, test, warmup=_WARMUP_SWEEPS, max_sweeps=_MAX_SWEEPS, jobs=jobs, progress=progress)
    run.save(run_path, overwrite)
    from ubpcfg.reporting.run_page import report  # after the fit, which imports pandas and SciPy while it waits

    report(
        run_path, report_path, jobs=jobs, title="A usage-based grammar of simulated transcripts", overwrite=overwrite
    )
    return Demo(run, _compare_with_true_grammar(run), report_path)


def _compare_with_true_grammar(run: Run) -> pd.DataFrame:
    true_uses = simulated.true_uses(age=_TRAINING_AGES, utterances=_UTTERANCES_PER_TRANSCRIPT)
    true_signs = simulated.true_grammar()[["sign", "category"]].rename(columns={"category": "true_category"})
    estimates = run.signs().set_index("sign")[["probability", "uses", "uses_low", "uses_high"]]
    table = true_signs.assign(true_uses=true_signs["sign"].map(true_uses)).join(estimates, on="sign", how="outer")
    table = table.fillna({"true_category": "none"}).fillna(0).astype({"true_uses": int})

    is_recovered = table["probability"] >= _MIN_RECOVERED_PROBABILITY
    groups = run.categories().members.set_index("sign")["group"].map("group {}".format)
    table["category"] = table["sign"].map(groups).fillna("ROOT").where(is_recovered, "")
    table = table[(table["true_uses"] > 0) | is_recovered]

    category_ranks = {name: rank for rank, name in enumerate([*true_signs["true_category"].unique(), "none"])}
    table = table.assign(rank=table["true_category"].map(category_ranks))
    table = table.sort_values(["rank", "true_uses"], ascending=[True, False], ignore_index=True)
    return run.verdict.mark_table(table.drop(columns="rank"))
