"""A run's tables and one draw's grammar, in forms that R and NLTK read."""

import logging
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from ubpcfg.errors import InputError
from ubpcfg.exploration.posterior_view import PosteriorView
from ubpcfg.grammar import format_category, read_training_trees
from ubpcfg.grammar.export import Production
from ubpcfg.model.draw import ROOT
from ubpcfg.storage.atomic_writes import check_writable, make_directory, write_atomically
from ubpcfg.tables import format_csv

_log = logging.getLogger(__name__)


class UnrepresentableWordError(InputError):
    """A word that a file format has no way to write."""


def tabulate_draws(run: PosteriorView) -> pd.DataFrame:
    """Return a row for each draw, with its summary quantities."""
    chain, draw = np.indices(run.store.shape).reshape(2, -1)
    quantities = {name: values.ravel() for name, values in run.quantities.items()}
    return pd.DataFrame({"chain": chain, "draw": draw} | quantities)


def tabulate_trees(run: PosteriorView, chain: int, draw: int) -> pd.DataFrame:
    """Return a row for each training utterance, with one draw's tree."""
    trees = [tree.bracketed() for tree in read_training_trees(run.problem, run.draw(chain, draw))]
    return run.train.to_frame()[["transcript", "age", "months", "utterance"]].assign(tree=trees)


def format_pcfg(productions: Iterable[Production], comment: str = "") -> str:
    """Format productions so that `nltk.PCFG.fromstring` reads them back exactly. It refuses NLTK's own exponents."""
    format_symbol = cache(lambda symbol: _quote_word(symbol) if isinstance(symbol, str) else symbol.name)
    rules = (
        f"{left.name} -> {' '.join(map(format_symbol, right))} [{np.format_float_positional(min(prob, 1.0))}]"
        for left, right, prob in productions
    )
    return "\n".join([*(f"# {line}" for line in comment.splitlines()), f"%start {format_category(ROOT)}", *rules, ""])


def write_files(
    makers: Mapping[str, Callable[[], pd.DataFrame | str]], directory: Path, only: Iterable[str], overwrite: bool
) -> list[Path]:
    """Write the selected files, skipping with a warning any whose format cannot hold the run's words.

    Parameters
    ----------
    makers
        By file name: a function that returns the content.
    directory
        Where to write. Nothing is written unless every path is writable.
    only
        The stems of the files to write. If all of them would be skipped, that is an error.
    overwrite
        Whether to replace existing files.

    Returns
    -------
    list of Path
        The files that were written.
    """
    names = {Path(name).stem: name for name in makers}
    stems = list(dict.fromkeys(only))
    if unknown := [stem for stem in stems if stem not in names]:
        raise InputError(f"there is no {unknown[0]!r} to export; choose from {', '.join(names)}")
    make_directory(directory)
    paths = [directory / names[stem] for stem in stems]
    for path in paths:
        check_writable(path, overwrite)
    contents = {}
    for path in paths:
        try:
            contents[path] = makers[path.name]()
        except UnrepresentableWordError as error:
            if len(paths) == 1:
                raise
            outcome = "is still that of an earlier export" if path.exists() else "was not written"
            _log.warning(f"{path} {outcome}: {error}.")
    for path, content in contents.items():
        with write_atomically(path, overwrite) as temporary_path:
            temporary_path.write_bytes((content if isinstance(content, str) else format_csv(content)).encode())
    return list(contents)


def _quote_word(word: str) -> str:
    """NLTK's format has a rule a line, and no escapes."""
    if ("'" in word and '"' in word) or "\n" in word:
        raise UnrepresentableWordError(
            f"NLTK's text format cannot hold the word {word!r}; use run.grammar().to_nltk() in Python"
        )
    return f'"{word}"' if "'" in word else f"'{word}'"
