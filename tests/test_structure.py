"""Light commands stay light. `lint-imports` checks the layers."""

import subprocess
import sys
from pathlib import Path

import pytest

PROJECT = Path(__file__).parents[1]


@pytest.mark.parametrize("package", ["ubpcfg", "staged"])
def test_help_imports_no_heavy_library(package):
    code = f"import sys, {package}.cli; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"arviz", "matplotlib", "nltk", "numba", "pandas", "torch", "xarray"}


@pytest.mark.parametrize("package", ["ubpcfg", "staged"])
def test_names_imported_only_for_types_are_never_evaluated(package):
    """Otherwise `inspect.signature` raises a NameError."""
    texts = {path: path.read_text(encoding="utf-8") for path in (PROJECT / package).rglob("*.py")}
    assert not [path for path, text in texts.items() if "TYPE_CHECKING" in text and "import annotations" not in text]
