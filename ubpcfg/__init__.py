"""Bayesian usage-based grammars from transcripts of children's speech.

Names are imported on first use, so that `import ubpcfg` and `ubpcfg --help` never wait for PyTorch, Numba or ArviZ.
"""

from importlib import import_module
from typing import Any

_DEFINING_MODULES = {
    "Corpus": "ubpcfg.corpus",
    "InputError": "ubpcfg.errors",
    "Run": "ubpcfg.run",
    "Settings": "ubpcfg.model.settings",
    "compare": "ubpcfg.comparison.runs",
    "compare_with_input": "ubpcfg.productivity.caregiver.comparison",
    "demo": "ubpcfg.demonstration",
    "fit": "ubpcfg.fitting.fit",
    "fit_growth": "ubpcfg.studies.groups.growth",
    "fit_svi": "ubpcfg.fitting.svi",
    "learn_chunks": "ubpcfg.rivals.chunks.simulation",
    "load": "ubpcfg.run",
    "measure_overlap": "ubpcfg.productivity.overlap",
    "measure_productivity": "ubpcfg.productivity.gains",
    "read": "ubpcfg.corpus",
    "read_gold": "ubpcfg.validation.reading",
    "report": "ubpcfg.reporting.run_page",
    "study": "ubpcfg.studies.study",
    "trace_back": "ubpcfg.rivals.traceback.analysis",
    "validate": "ubpcfg.validation.runs",
}

__all__ = sorted(_DEFINING_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _DEFINING_MODULES:
        raise AttributeError(f"module 'ubpcfg' has no attribute {name!r}")
    return getattr(import_module(_DEFINING_MODULES[name]), name)


def __dir__() -> list[str]:
    return __all__
