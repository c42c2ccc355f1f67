"""A cache key that covers all the source that a compiled function can reach.

Numba invalidates its disk cache only when the file that defines a function changes, although the machine code also
contains the function's callees and the constants that it reads.
"""

import ast
import hashlib
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

_DIGEST_LENGTH = 12  # hexadecimal digits; the digest is part of the names of cache files
_IMPORT = re.compile(r"^ *(from \S+ import \([^)]*\)|from \S+ import .+|import .+)", re.MULTILINE)


@cache
def compute_source_digest(source: Path, package: Path) -> str:
    """Hash a module and every module of a package that it imports, directly or indirectly.

    Parameters
    ----------
    source
        The module's file.
    package
        The directory of the top-level package.

    Returns
    -------
    str
        A digest that depends on the files' contents, and not on where the package is installed.
    """
    reachable = {source}
    pending = [source]
    while pending:
        discovered = _find_imported_files(pending.pop(), package) - reachable
        reachable |= discovered
        pending.extend(discovered)
    digest = hashlib.sha256()
    for path in sorted(reachable):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:_DIGEST_LENGTH]


@cache
def _find_imported_files(source: Path, package: Path) -> frozenset[Path]:
    """Return the files of `package` that the import statements in `source` name."""
    files: set[Path] = set()
    for statement in _parse_imports(source.read_text(encoding="utf-8")):
        if isinstance(statement, ast.Import):
            for alias in statement.names:
                files.update(_find_module_files(package.parent.joinpath(*alias.name.split("."))))
        elif isinstance(statement, ast.ImportFrom):
            start = source.parents[statement.level - 1] if statement.level else package.parent
            module = start.joinpath(*(statement.module or "").split("."))
            for alias in statement.names:
                files.update(_find_module_files(module / alias.name) or _find_module_files(module))
    return frozenset(path for path in files if path.is_relative_to(package))


def _parse_imports(source: str) -> Iterator[ast.stmt]:
    """Yield the import statements that begin a line. Parsing whole modules would delay every command."""
    for text in _IMPORT.findall(source):
        with suppress(SyntaxError):  # a line of a docstring
            yield from ast.parse(text).body


def _find_module_files(module: Path) -> list[Path]:
    """Return the file of a module or package, given its path without a suffix, or nothing if there is none."""
    candidates = (module.with_name(f"{module.name}.py"), module / "__init__.py")
    return [path for path in candidates if path.is_file()]
