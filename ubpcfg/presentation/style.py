"""The look that all figures share: a journal's page width, and Okabe and Ito's colour-blind-safe palette."""

import io
import logging
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from ubpcfg.corpus.messages import format_names
from ubpcfg.presentation.formats import UNCONVERGED

BLUE, ORANGE, GREEN, RED, SKY, PURPLE = "#0072b2", "#e69f00", "#009e73", "#d55e00", "#56b4e9", "#cc79a7"
GREY, BLACK = "#999999", "#222222"
COLOURS = (BLUE, ORANGE, GREEN, RED, SKY, PURPLE, BLACK)
MARKERS = "os^Dv<>P"
# Six more, mostly of Paul Tol's muted palette. Among twelve, the markers must help readers who are colour-blind.
_SERIES_COLOURS = (*COLOURS[:-1], "#332288", "#999933", "#882255", "#8c510a", "#117733", "#aa44ee")
_SERIES_MARKERS = MARKERS + "Xph*"
WIDTH = 7.0  # inches

_MISSING_GLYPH = re.compile(r"Glyph (\d+) .*missing from")
_UNSUPPORTED_SCRIPT = "Matplotlib currently does not support"  # it follows a missing glyph of some scripts
_log = logging.getLogger(__name__)

_STYLE: dict[Any, Any] = {
    "axes.prop_cycle": f"cycler(color={list(COLOURS)})",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": "medium",
    "errorbar.capsize": 2,
    "figure.labelsize": "small",
    "font.size": 8.5,
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
    "pdf.fonttype": 42,  # journals refuse the default, Type 3
    "text.parse_math": False,  # a name may hold dollar signs
}


@contextmanager
def use_style() -> Iterator[None]:
    """Draw and save figures inside this."""
    with mpl.rc_context(_STYLE), report_missing_glyphs():
        yield


@contextmanager
def report_missing_glyphs() -> Iterator[None]:
    """Log one message for all the characters that the font lacks, where Matplotlib warns for each."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", _MISSING_GLYPH.pattern)
        warnings.filterwarnings("ignore", _UNSUPPORTED_SCRIPT)
        yield
    characters = set()
    for warning in caught:
        if match := _MISSING_GLYPH.match(str(warning.message)):
            characters.add(chr(int(match[1])))
        else:
            warnings.warn_explicit(warning.message, warning.category, warning.filename, warning.lineno)
    if characters:
        _log.warning(
            f"The figures' font lacks {format_names(sorted(characters))}, which are drawn as boxes. Install a font "
            "that has them, and name it in your matplotlibrc, as in 'font.family: DejaVu Sans, Noto Sans CJK JP'."
        )


def choose_series_style(index: int) -> dict[str, Any]:
    """Return the colour and marker of a series. The first 12 differ in both, and the first 144 in at least one."""
    cycle_index, colour_index = divmod(index, len(_SERIES_COLOURS))
    marker = _SERIES_MARKERS[(colour_index + cycle_index) % len(_SERIES_MARKERS)]
    return {"color": _SERIES_COLOURS[colour_index], "marker": marker}


def format_age_axis(ax: Axes) -> None:
    """Label an x axis of months as years;months."""
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 3, 6, 10]))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda months, _: f"{months // 12:.0f};{months % 12:.3g}"))


def create_figure(height: float) -> Figure:
    return Figure((WIDTH, height), layout="constrained")


def render_figure(figure: Figure, kind: str = "png", dpi: int = 200) -> bytes:
    """The same figure gives the same bytes."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format=kind, dpi=dpi, metadata={"CreationDate": None} if kind == "pdf" else None)
    return buffer.getvalue()


def note_unconverged(figure: Figure, converged: Iterable[bool | None]) -> None:
    """Explain the daggers, if there are any. None stands for a model that is not sampled."""
    if not all(value is None or value for value in converged):
        figure.supxlabel(UNCONVERGED, x=0.01, horizontalalignment="left")
