"""A page of sections, as one HTML file that needs no other. All text is escaped, so it may hold anything."""

import base64
import re
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from typing import NamedTuple

import jinja2
import pandas as pd

from ubpcfg.presentation.formats import DAGGER, UNCONVERGED, format_cells, format_heading

PAPER = (
    "Bannard, C., Lieven, E., & Tomasello, M. (2009). Modeling children's early grammatical knowledge. "
    "Proceedings of the National Academy of Sciences, 106(41), 17284–17289."
)
CHILDES = "MacWhinney, B. (2000). The CHILDES Project: Tools for Analyzing Talk (3rd ed.). Lawrence Erlbaum Associates."
INTERVALS = (
    "A figure is a mean over the draws, and the interval beside it holds the central 95% of them. A wide interval also "
    "resamples the test utterances, and so reflects how few they are."
)
CONTROLS = (
    "Coverage alone rewards a grammar that accepts anything. No grammar can parse an utterance with an unknown word, "
    "and a mere list of the training utterances would cover the verbatim repeats. A grammar that has learned word "
    "order parses fewer utterances reversed or scrambled than in order, and gives the real order a higher probability "
    "than its reverse (50% is chance). The measures of order leave out utterances that read the same backwards."
)
RANKING = (
    "The difference is from the best model's log probability, and SE is its standard error over utterances. 'Scores' "
    "is the share of all test utterances to which a model gives a probability, and 'Coverage' the paper's measure."
)

_NUMERIC = re.compile(rf"(?:[-+\d.,;%()±{DAGGER} e]|to)*")


class Alert(NamedTuple):
    text: str


class Code(NamedTuple):
    text: str


class Items(NamedTuple):
    lines: Sequence[str]


class Picture(NamedTuple):
    png: bytes
    caption: str

    @property
    def source(self) -> str:
        return "data:image/png;base64," + base64.b64encode(self.png).decode()


class Table(NamedTuple):
    caption: str
    frame: pd.DataFrame
    folded: bool = False  # shown only on a click

    @property
    def cells(self) -> pd.DataFrame:
        return format_cells(self.frame)

    @property
    def headings(self) -> list[str]:
        """The names of a tidy table's columns, as words."""
        return [format_heading(name) if re.fullmatch("[a-z_ ]+", name) else name for name in self.frame]

    @property
    def numeric(self) -> list[bool]:
        """By column: whether to align it on the right."""
        return [all(map(_NUMERIC.fullmatch, column)) for _, column in self.cells.items()]

    @property
    def footnote(self) -> str:
        return UNCONVERGED if any(text.endswith(DAGGER) for text in [*self.frame, *self.cells.to_numpy().flat]) else ""


Block = str | Alert | Code | Items | Picture | Table


class Section(NamedTuple):
    title: str
    blocks: Sequence[Block]


def render_page(title: str, lead: Sequence[Block], sections: Iterable[Section]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("ubpcfg.reporting", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    shown = [section for section in sections if section.blocks]
    return environment.get_template("page.html").render(
        title=title, lead=lead, sections=shown, version=version("ubpcfg")
    )


def build_citation_section(given: Sequence[str]) -> Section:
    data: list[Block] = ["The data:", Items(given)] if given else []
    return Section(
        "Citations",
        [
            "The model:",
            Items([PAPER]),
            *data,
            "If the transcripts come from CHILDES, TalkBank's ground rules require the references on the corpus's "
            "page and the one below. Their licence, CC BY-NC-SA 3.0, then also covers the child's words on this page.",
            Items([CHILDES]),
        ],
    )
