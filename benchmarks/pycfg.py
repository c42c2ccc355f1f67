"""Run Mark Johnson's ``py-cfg``, the C++ peer, as a collapsed sampler of a PCFG with Dirichlet priors."""

import subprocess
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ubpcfg.errors import InputError

Rule = tuple[float, str, Sequence[str]]
"""A pseudo-count, a parent and its right-hand symbols. A symbol that is the parent of no rule is a word."""

_TIME_COLUMN, _NEGATIVE_LOG_JOINT_COLUMN = 2, 4
_MAX_TIMED_SWEEPS = 300


class PeerRun(NamedTuple):
    """What one chain of ``py-cfg`` did."""

    log_joint: np.ndarray
    """log p(trees) after each sweep, rule probabilities integrated out, to the six digits that ``py-cfg`` prints."""
    seconds_per_sweep: float
    """User CPU time between the start of the first sweep and the end of the last, over the number of sweeps."""


def run_pycfg(
    binary: str | Path, rules: Iterable[Rule], sentences: Sequence[tuple[str, ...]], sweeps: int, seed: int
) -> PeerRun:
    """Sample trees for ``sentences``. The parent of the first rule is the start symbol.

    The chain runs twice with the same seed. Computing a log joint walks the whole grammar, which is no part of a
    sweep, so one run traces every sweep and the other, which is timed and may be shorter, only its first and last
    states. The times are the program's own, so they leave out reading the grammar and drawing the first trees.
    """
    if not Path(binary).is_file():
        raise InputError(f"{binary}: no such program")
    if sweeps < 1 or seed < 0:
        raise InputError(f"sweeps must be positive and the seed not negative, got {sweeps} and {seed}")
    grammar, corpus = _format_inputs(list(rules), sentences)
    traced = _run_traced(Path(binary), grammar, corpus, sweeps, seed, every=1)
    timed_sweeps = min(sweeps, _MAX_TIMED_SWEEPS)
    timed = _run_traced(Path(binary), grammar, corpus, timed_sweeps, seed, every=timed_sweeps)
    if traced[timed_sweeps, _NEGATIVE_LOG_JOINT_COLUMN] != timed[-1, _NEGATIVE_LOG_JOINT_COLUMN]:
        raise RuntimeError("two runs of py-cfg with one seed ended in different states")
    seconds = timed[-1, _TIME_COLUMN] - timed[0, _TIME_COLUMN]
    return PeerRun(-traced[1:, _NEGATIVE_LOG_JOINT_COLUMN], float(seconds / timed_sweeps))


def _format_inputs(rules: list[Rule], sentences: Sequence[tuple[str, ...]]) -> tuple[str, str]:
    """The grammar and corpus files, with every symbol renamed since ``py-cfg`` gives meaning to punctuation."""
    conflicts = {parent for _, parent, _ in rules} & {word for sentence in sentences for word in sentence}
    if conflicts:
        raise InputError(f"{min(conflicts)!r} is both a word and a nonterminal")
    names: dict[str, str] = {}

    def rename_symbols(symbols: Iterable[str]) -> str:
        return " ".join(names.setdefault(symbol, f"s{len(names)}") for symbol in symbols)

    grammar = "".join(
        f"{float(count)!r} {rename_symbols([parent])} --> {rename_symbols(right)}\n" for count, parent, right in rules
    )
    return grammar, "".join(f"{rename_symbols(sentence)}\n" for sentence in sentences)


def _run_traced(binary: Path, grammar: str, corpus: str, sweeps: int, seed: int, every: int) -> np.ndarray:
    """The trace table: a row for the first state, one after each ``every`` sweeps, and one for the last state."""
    with tempfile.TemporaryDirectory() as directory:
        grammar_file = Path(directory, "grammar")
        trace_file = Path(directory, "trace")
        grammar_file.write_text(grammar)
        # -E -a 1: Dirichlet priors and no adaptors. The seed is shifted because 0 would mean the clock.
        options = f"-d 0 -E -a 1 -n {sweeps} -x {every} -r {seed + 1}".split()
        command = [str(binary.resolve()), *options, "-F", str(trace_file), str(grammar_file)]
        result = subprocess.run(command, input=corpus, text=True, capture_output=True, check=False)
        if result.returncode:
            raise RuntimeError(f"py-cfg failed: {result.stderr.strip()[-500:]}")
        return np.loadtxt(trace_file, ndmin=2)
