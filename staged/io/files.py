"""Reading and writing files. Writing is atomic, and replaces a file only when asked to."""

from __future__ import annotations

import os
import re
import shutil
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import uuid4

from staged.core.gold import GoldEntry
from staged.core.pairs import Pair, format_event
from staged.errors import InputError, prefix_errors
from staged.io.pair_tables import EVENT_COLUMNS, parse_gold, parse_pairs
from staged.io.serialization import parse_learner, serialize_learner
from staged.io.tabular import format_csv
from staged.learning.learner import Learner
from staged.world.language import Language, make_language

if TYPE_CHECKING:
    import pandas as pd

LANGUAGES = {path.stem: path for path in sorted((Path(__file__).parents[1] / "world" / "languages").glob("*.toml"))}
MAX_BYTES = 20_000_000
MAX_LEARNER_BYTES = 400_000_000
"""JSON adds keys, identifiers and escapes to the table that a learner was trained on."""
_INVISIBLE_CHARACTERS = str.maketrans("\xa0\u202f", "  ", "\xad\u200b\u2060\ufeff")
"""No-break spaces, soft hyphens and characters of no width, which come with pasted text."""


def read_language(source: str | Path = "english") -> Language:
    """Read a scene language.

    Parameters
    ----------
    source
        "english", "spanish" or the path of a TOML file.

    Returns
    -------
    Language
    """
    path = LANGUAGES.get(str(source).lower(), Path(source))
    with prefix_errors(source):
        if not path.exists():
            raise InputError(f"no such file, and the built-in languages are {' and '.join(LANGUAGES)}")
        try:
            return make_language(tomllib.loads(_read_user_text(path, "a language file")))
        except tomllib.TOMLDecodeError as error:
            hint = (
                'write entries as name = "syl la bles" in straight quotes, and quote a name that has spaces or accents'
            )
            raise InputError(f"not valid TOML: {error}; {hint}") from None


def read_pairs(path: str | Path, spelling: str | None = None) -> list[Pair]:
    """Read training pairs.

    Parameters
    ----------
    path
        A CSV or TSV file with the columns `event` and `description`, or `words` and `objects`.
    spelling
        "plain" drops letter case and the punctuation round a token, and "exact" keeps them. The default for `words`
        is "plain". For `description` it keeps them, but refuses a file in which they alone distinguish two forms.

    Returns
    -------
    list of Pair

    Notes
    -----
    The file is UTF-8, with any line ends and with or without a byte-order mark. No-break spaces are spaces; soft
    hyphens and zero-width spaces are dropped, and control characters are refused. The separator is a comma, semicolon,
    tab or bar. Title rows, blank rows, repeated headers and other columns are ignored.

    An event can be in the paper's notation: `{<red, (1)>, <star, (1)>}`. Commas can separate `words` and `objects`. An
    empty `objects` means none, and a row without words is skipped. The apostrophe that `write_pairs` puts before text
    that a spreadsheet would run as a formula is removed.
    """
    with prefix_errors(path):
        return parse_pairs(_read_user_text(Path(path), "a table of pairs"), spelling)


def read_gold(path: str | Path) -> list[GoldEntry]:
    """Read a gold lexicon.

    Parameters
    ----------
    path
        A CSV or TSV file with the columns `word`, `object` and, for a forced-choice test, optionally `foils`.

    Returns
    -------
    list of GoldEntry
    """
    with prefix_errors(path):
        return parse_gold(_read_user_text(Path(path), "a gold lexicon"))


def load(path: str | Path) -> Learner:
    """Load a learner, which can continue learning.

    Parameters
    ----------
    path
        A file that `save` wrote.

    Returns
    -------
    Learner
    """
    with prefix_errors(path):
        return parse_learner(_read_text(Path(path), "a saved learner", MAX_LEARNER_BYTES))


def save(learner: Learner, path: str | Path, overwrite: bool = False) -> None:
    """Save a learner as JSON, atomically.

    Parameters
    ----------
    learner
        The learner to save.
    path
        The output file.
    overwrite
        Whether to replace an existing file.
    """
    write_atomically(serialize_learner(learner), path, overwrite)


def format_pairs_csv(pairs: Iterable[Pair]) -> str:
    """Pairs in the form that `read_pairs` reads."""
    return format_csv([EVENT_COLUMNS, *((format_event(event), description) for event, description in pairs)])


def write_pairs(pairs: Iterable[Pair], path: str | Path, overwrite: bool = False) -> None:
    """Write pairs as CSV that `read_pairs` reads.

    Parameters
    ----------
    pairs
        The pairs to write.
    path
        The output file.
    overwrite
        Whether to replace an existing file.
    """
    write_atomically(format_pairs_csv(pairs), path, overwrite)


def format_table_csv(table: pd.DataFrame) -> str:
    """A data frame as CSV whose text stays text in a spreadsheet. Missing values are empty cells."""
    return format_csv([table.columns, *table.astype(object).where(table.notna(), None).itertuples(index=False)])


def check_writable(path: str | Path, overwrite: bool) -> None:
    """Raise now the error that `write_atomically` would raise, before any long work."""
    path = Path(path)
    if not path.parent.is_dir():
        raise InputError(f"{path}: the directory {path.parent} does not exist")
    if path.exists() and not path.is_file():
        raise InputError(f"{path}: this is not a regular file")
    if path.exists() and not overwrite:
        raise InputError(f"{path}: the file exists; choose another name, or use --overwrite to replace it")


def write_atomically(content: str | bytes, path: str | Path, overwrite: bool = False) -> None:
    """Write a temporary file and rename it to `path`, so that a failure leaves an existing file intact."""
    check_writable(path, overwrite)
    target = Path(path).resolve()
    temporary_path = target.with_name(f".{uuid4().hex}.partial")
    try:
        with temporary_path.open("wb") as file:
            if target.exists():
                shutil.copymode(target, temporary_path)
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        temporary_path.replace(target)
    except OSError as error:
        raise InputError(f"{path}: cannot write the file: {error.strerror}") from None
    finally:
        temporary_path.unlink(missing_ok=True)


def _read_user_text(path: Path, kind: str) -> str:
    """Read a file that a user wrote. Invisible characters are removed, since they would distinguish equal syllables."""
    text = _read_text(path, kind).translate(_INVISIBLE_CHARACTERS)
    if control := re.search(r"[\x00-\x08\x0e-\x1b\x7f]", text):
        line = text.count("\n", 0, control.start()) + 1
        raise InputError(f"line {line}: there is a control character, {control[0]!r}; save the file as UTF-8 text")
    return text


def _read_text(path: Path, kind: str, max_bytes: int = MAX_BYTES) -> str:
    try:
        if path.stat().st_size > max_bytes:
            raise InputError(f"the file is over {max_bytes // 10**6} MB, the limit for {kind}")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"line {line}: not UTF-8 text: the file is damaged, in another encoding, or not {kind}"
        ) from None
    except OSError as error:
        raise InputError(f"cannot read the file: {error.strerror}") from None
