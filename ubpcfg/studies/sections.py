"""The report of a study: what it says about each table and figure."""

from collections.abc import Mapping, Sequence

import pandas as pd

from ubpcfg.corpus.messages import format_count, format_names
from ubpcfg.presentation.formats import DAGGER
from ubpcfg.reporting import page
from ubpcfg.reporting.page import Alert, Block, Code, Items, Picture, Section, Table
from ubpcfg.reporting.rivals import build_rival_section
from ubpcfg.reporting.validation import build_validation_section
from ubpcfg.reporting.word_order import build_order_section
from ubpcfg.studies.design import StudyDesign
from ubpcfg.studies.figures import MODELS
from ubpcfg.studies.groups.sections import build_group_sections
from ubpcfg.studies.tables import RATIO
from ubpcfg.studies.views import pivot_measures, pivot_test_sets

_GRAMMAR = ("sample", "variant")
_ORDER = ("in_order", "reversed", "scrambled", "prefers_order")
_PREDICTIVE = ("predictive_perplexity", "ngram_perplexity")
_SUPPORTS = ("coverage_rules", "coverage", "coverage_candidates")
_TREND = ("mlu", "signs", "categories", "coverage", "ceiling", "repeats", "reversed", "test_inserts", *_PREDICTIVE)
_MAX_NAMED_CELLS = 20  # in the alert; a table names them all
_QUICK_NOTE = "With --quick, the lengths of fits in this file are not used."
_CAPTIONS = {
    "inserts": "The paper's Figure 4: insert operations in the most probable parse, and why there is none.",
    "perplexity": "The paper's Figure 5: perplexity of single draws, with the central 95% of them.",
    "experiment2": "The paper's Table 2: mean coverage and, in brackets, the perplexity of what is parsed.",
    "experiment3": "The paper's Figure 6: coverage, with the central 95% of the draws.",
    "controls": "Coverage beside its controls, with wide intervals.",
    "ranking": "Differences from the best model, with one and two standard errors. Perplexity is in brackets.",
    "order": "Differences from the best model, with one and two standard errors. Accuracy is in brackets.",
    "grid": "Coverage and predictive perplexity at each point of the grid, with wide intervals.",
    "development": "Each window at the mean age of its training utterances. Bands are wide intervals, or 95% of draws.",
    "learning_curves": "The same test sets with more training data. Bands are wide intervals, or 95% of draws.",
}


class Report:
    """A method for each section, which gives no blocks if the study lacks that analysis."""

    def __init__(self, design: StudyDesign, tables: Mapping[str, pd.DataFrame], pictures: Mapping[str, bytes]) -> None:
        self.design = design
        self.tables = tables
        self.images = pictures
        self.pictures = {name: Picture(pictures[name], _CAPTIONS[name]) for name in _CAPTIONS.keys() & pictures.keys()}

    def render_html(self, source: str, remarks: Sequence[str], quick: bool) -> str:
        sections = build_group_sections(self.tables, self.images)
        if self.design.samples:
            sections += self._build_sample_sections()
        sections += [
            Section("Remarks on the data", [Items(remarks)] if remarks else []),
            Section("Convergence", self._render_convergence()),
            Section("Study file", [_QUICK_NOTE, Code(source)] if quick else [Code(source)]),
            page.build_citation_section(self.design.citations),
        ]
        lead: list[Block] = [*list_alerts(self.tables, quick), *self.design.notes]
        return page.render_page(self.design.title, [*lead, page.INTERVALS] if self.design.samples else lead, sections)

    def _build_sample_sections(self) -> list[Section]:
        return [
            Section("Samples", self._render_samples()),
            Section("Experiment 1: grammars, coverage and perplexity", self._render_experiment1()),
            Section("Experiment 2: other ages and children", self._render_experiment2()),
            Section("Experiment 3: word classes", self._render_experiment3()),
            Section("Controls", self._render_controls()),
            Section("Which model predicts best", self._render_ranking()),
            build_order_section(self.tables, self.pictures.get("order")),
            build_rival_section(self.tables),
            build_validation_section(self.tables),
            Section("Supports and settings", self._render_settings()),
            Section("Development", self._render_development()),
            Section("Learning curves", self._render_learning_curves()),
        ]

    def _render_samples(self) -> list[Block]:
        exclusions = self.tables["exclusions"].pivot_table("utterances", "sample", "reason", "sum", 0, sort=False)
        return [
            Table(
                "The paper's Table 1. A test set is the distinct held-out utterances of two or more words.",
                self.tables["samples"].drop(columns=["target_forms", "guessed_tags"]),
            ),
            Table(
                "Utterances left out. The test set alone loses one-word utterances and duplicates.",
                exclusions.reset_index(),
            ),
        ]

    def _render_experiment1(self) -> list[Block]:
        table = self.tables["experiment1"]
        perplexities = self.tables["perplexity"]
        blocks: list[Block] = [
            Table(
                "The grammars",
                pivot_measures(table, _GRAMMAR, ["signs", "categories", "major_categories", "inserts", "mlu"]),
            ),
            Table(
                "On held-out speech",
                pivot_measures(table, _GRAMMAR, ["coverage", "ceiling", "perplexity", "test_inserts"]),
            ),
            self.pictures["inserts"],
            self.pictures["perplexity"],
        ]
        if "baselines" in self.tables:
            named = perplexities.replace({"model": MODELS})
            blocks += [
                "The abstract PCFG is scored on all that it parses, and on the same utterances as each UB-PCFG draw. "
                "Its size and prior were chosen for single draws, on a split of the training data. None of these "
                "perplexities is conditioned on length, so a model gains here by neglecting one-word utterances, which "
                "no test set has. The ranking further down removes that advantage.",
                *self._render_abstract_alert(),
                Table(
                    "Perplexity with wide intervals. A ratio below 1, on the same utterances, favours the UB-PCFG.",
                    pivot_measures(named, _GRAMMAR, [*MODELS.values(), RATIO], "wide", by="model"),
                ),
            ]
        signs = self.tables["signs"]
        return [*blocks, Table("The likeliest signs in one draw of each fit. A slot is written _.", signs, folded=True)]

    def _render_abstract_alert(self) -> list[Block]:
        if "baselines" not in self.tables or self.tables["baselines"]["converged"].all():
            return []
        text = "NOT CONVERGED: the abstract PCFG. Its figures are those of an ensemble of grammars"
        return [Alert(f"{text}, and the spread of its draws is not a credible interval.")]

    def _render_experiment2(self) -> list[Block]:
        if len(self.tables["samples"]) < 2:
            return []
        variants = self.tables["experiment2"].groupby("variant", sort=False)
        return [
            "Every grammar on every test set. Perplexities are of different utterances, so they compare only roughly. "
            "A cell has a dash if the grammar has learned from that test set's transcripts.",
            self.pictures["experiment2"],
            *(Table(f"Coverage (perplexity) of the variant {name}", pivot_test_sets(rows)) for name, rows in variants),
        ]

    def _render_experiment3(self) -> list[Block]:
        if (table := self.tables.get("experiment3")) is None:
            return []
        samples = self.tables["samples"][self.tables["samples"]["sample"].isin(table["sample"])]
        guessed = ", ".join(f"{row.guessed_tags:,} in {row.sample}" for row in samples.itertuples())
        rows = ("sample", "condition")
        return [
            "Words of the classes named are replaced by their tags in training and test data, and the grammar is "
            "fitted again. The test set is fixed before replacing, and the training utterances are the same in every "
            "condition. The tags come from the transcripts' %mor tier or part-of-speech column: they are not "
            "the annotation that the paper used. Replacing also makes unknown words known, which raises the ceiling.",
            f"Utterances without a usable tier, whose words got their commonest tags: {guessed}.",
            self.pictures["experiment3"],
            Table(
                "Coverage with wide intervals. A gain is in percentage points over the row before.",
                pivot_measures(table, rows, ["coverage", "gain", "ceiling", "reversed"], "wide"),
            ),
        ]

    def _render_controls(self) -> list[Block]:
        table = self.tables["experiment1"]
        blocks: list[Block] = [
            page.CONTROLS,
            self.pictures["controls"],
            Table(
                "Coverage, with wide intervals",
                pivot_measures(table, _GRAMMAR, ["coverage", "ceiling", "repeats"], "wide"),
            ),
            Table("Word order, with wide intervals", pivot_measures(table, _GRAMMAR, _ORDER, "wide")),
        ]
        if "folds" not in self.tables:
            return blocks
        measures = ["coverage", "ceiling", *_PREDICTIVE]
        return [
            *blocks,
            "In cross-validation each block of consecutive transcripts is held out in turn, and candidate signs are "
            "found anew. Each held-out transcript is a test set of its own. A fold has less training data than "
            "the main fit, and some come after its test data. Folds share data, so the t interval is approximate.",
            Table(
                "Mean of the folds, with its 95% interval",
                pivot_measures(self.tables["cross_validation"], ["sample"], measures),
            ),
            Table(
                "Each fold",
                pivot_measures(self.tables["folds"], ["sample", "fold", "ages"], measures, None),
                folded=True,
            ),
        ]

    def _render_ranking(self) -> list[Block]:
        if (table := self.tables.get("ranking")) is None:
            return []
        columns = ["sample", "model", "utterances", "perplexity", "difference", "se", "scores", "coverage", "converged"]
        return [
            "Models are ranked by the probability that they give to held-out utterances, averaged over draws and given "
            "two or more words, on the utterances that all of them can score. The n-gram is interpolated Kneser-Ney. "
            "Modified Kneser-Ney and the LSTM learn from distinct utterances, and recall whole ones. "
            "The baselines' settings were chosen on a split of the training data. " + page.RANKING,
            *self._render_abstract_alert(),
            self.pictures["ranking"],
            Table("Held-out prediction", table[columns]),
            Table("Every pair of models", self.tables["differences"], folded=True),
        ]

    def _render_settings(self) -> list[Block]:
        intro = (
            "Coverage depends on what a draw's grammar is taken to hold: the pairs of category and sign that its trees "
            "use (rules), those signs in any category (signs, which is 'Coverage' throughout), or every candidate."
        )
        blocks: list[Block] = [
            intro,
            Table("Coverage by support", pivot_measures(self.tables["experiment1"], _GRAMMAR, _SUPPORTS)),
        ]
        if (table := self.tables.get("grid")) is None:
            return blocks
        shown = pivot_measures(table, ["sample", "condition"], ["signs", "categories", *_SUPPORTS, *_PREDICTIVE], None)
        caption = "Other settings. Perplexities are on the utterances that all of a sample's rows can score."
        return [*blocks, self.pictures["grid"], Table(caption, shown)]

    def _render_development(self) -> list[Block]:
        if (table := self.tables.get("development")) is None:
            return []
        sizes = [
            f"{name}: {series.utterances:,} training utterances, tested on the distinct multiword utterances among the "
            f"next {series.test_utterances:,}."
            for name, series in self.design.development.items()
        ]
        return [
            "A window slides over the transcripts. Each has the same number of training utterances, so that growth is "
            "not just more data, though longer utterances still mean more words. Windows may overlap.",
            Items(sizes),
            self.pictures["development"],
            Table("Each window", pivot_measures(table, ["sample", "ages"], _TREND, None), folded=True),
        ]

    def _render_learning_curves(self) -> list[Block]:
        if (table := self.tables.get("learning_curves")) is None:
            return []
        return [
            "Each fit learns from the last so many training utterances.",
            self.pictures["learning_curves"],
            Table("Each size", pivot_measures(table, ["sample", "utterances"], _TREND, None), folded=True),
        ]

    def _render_convergence(self) -> list[Block]:
        fits = self.tables["fits"]
        diagnostics = self.tables["diagnostics"].drop(columns="passed")
        main = fits["analysis"] == "main"
        columns = ["fit", "model", "chains", "draws", "sweeps", "max_r_hat", "min_ess", "converged", "not_converged"]
        blocks: list[Block] = [
            "A fit has converged if every quantity meets the limits on R-hat and bulk effective sample size (ESS): "
            "1.01 and 400 unless the study file sets others. Sweeps are each chain's, after its warm-up. The "
            "controls and the scores on other test sets are held to the same limits, and marked one by one.",
        ]
        if main.any():
            blocks.append(Table("The main fits", fits.loc[main, columns]))
        if "baselines" in self.tables:
            blocks.append(Table("The abstract PCFGs", self.tables["baselines"]))
        if not main.all():
            blocks.append(
                Table("The other fits" if main.any() else "The cells' fits", fits.loc[~main, columns], folded=True)
            )
        shown = diagnostics[diagnostics["fit"].isin(fits.loc[main, "fit"])]
        return [*blocks, Table("Every quantity of the main fits", shown, folded=True)] if main.any() else blocks


def list_alerts(tables: Mapping[str, pd.DataFrame], quick: bool) -> list[Alert]:
    """Return what a reader must know before using any figure."""
    alerts = []
    if quick:
        alerts.append(Alert("This is a quick run. Its chains are far too short for its figures to be published."))
    fits = tables["fits"]
    kinds = fits["analysis"].map({"main": "main", "groups": "cells'"}).fillna("other")
    groups = fits.groupby(kinds, sort=False)["converged"]
    failed = [f"{(~group).sum()} of the {len(group)} {kind} fits" for kind, group in groups if not group.all()]
    if "growth" in tables and not (slopes := tables["growth"].query("parameter == 'slope'"))["converged"].all():
        failed.append(f"{(~slopes['converged']).sum()} of the {slopes['mean'].count()} growth models, or their cells")
    if measure_count := sum(len(names.split()) for names in fits.loc[fits["converged"], "not_converged"]):
        failed.append(f"{format_count(measure_count, 'measure')} of fits that have otherwise converged")
    if failed:
        alerts.append(Alert(f"NOT CONVERGED, and marked {DAGGER}: {' and '.join(failed)}."))
    if "left_out_cells" in tables:
        labels = tables["left_out_cells"][["child", "speaker", "band"]].agg(" ".join, axis=1)
        alerts.append(Alert(f"Left out for too little speech: {format_names(list(labels), _MAX_NAMED_CELLS)}."))
    return alerts
