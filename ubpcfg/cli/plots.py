"""Writing a command's plot to a file."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, cast

from ubpcfg.storage.atomic_writes import write_atomically

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_DOTS_PER_INCH = 200


def save_plot(ax: Axes, path: Path, overwrite: bool) -> None:
    """Write the figure of `ax` in the format of the suffix of `path`, which `check_image_path` has accepted."""
    from ubpcfg.presentation.style import report_missing_glyphs

    with report_missing_glyphs(), write_atomically(path, overwrite) as temporary_path:
        cast("Figure", ax.figure).savefig(temporary_path, format=path.suffix[1:].lower(), dpi=_DOTS_PER_INCH)
