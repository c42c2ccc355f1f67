"""The contents of a run file."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ubpcfg.corpus import Corpus
from ubpcfg.model.draw import Draw
from ubpcfg.model.problem import Problem
from ubpcfg.storage.draw_store import DrawStore, PackedDraw
from ubpcfg.storage.schedule import SamplingSchedule
from ubpcfg.storage.verdict import Verdict

AcceptanceCounts = dict[str, list[int]]
"""By move: the numbers of proposals and of acceptances since the warm-up."""

NUTS_MOVE = "resample_sites"
"""The move whose proposals are the NUTS transitions of a sign prior's sites, and whose rejections are divergences."""


class SiteState(NamedTuple):
    """The state of NUTS on the latent sites of a sign prior."""

    position: np.ndarray  # the sites' unconstrained values
    precision: np.ndarray  # the mass matrix
    step_size: float


class ChainState(NamedTuple):
    """The whole state of a chain between two segments."""

    draw: Draw
    rng: dict[str, Any]  # the state of NumPy's PCG64
    acceptance: AcceptanceCounts
    sites: SiteState | None = None  # also None early in the warm-up


class SegmentResult(NamedTuple):
    """One chain's result of a segment. One of warm-up has only a state."""

    state: ChainState
    draws: list[PackedDraw]
    quantities: dict[str, np.ndarray]  # by draw
    nuts_statistics: dict[str, np.ndarray]  # by draw


@dataclass(frozen=True, eq=False, repr=False)
class RunData:
    """A run, finished or not."""

    problem: Problem
    train: Corpus
    test: Corpus | None  # exactly the utterances that are scored
    plan: SamplingSchedule
    version: str  # of the package that made the draws

    draw_sweeps: np.ndarray  # by draw: the number of sweeps between the warm-up and it
    quantities: dict[str, np.ndarray]  # by chain and draw; an unfinished run may lack those of the test set
    store: DrawStore
    acceptance: list[AcceptanceCounts]  # by chain
    verdict: Verdict | None  # None until the run is finished

    states: list[ChainState]  # by chain, at the end of the last segment that was not truncated
    completed_sweeps: int  # the number of sweeps before those states, warm-up included
    next_check: int  # the length at which an open-ended run is diagnosed next, unless its budget ends first

    read_options: dict[str, Any] = field(default_factory=dict)  # what `ubpcfg.read` was given for `train`, if known
    replaces: str = ""  # in a checkpoint: the SHA-256 of the file that the fit is allowed to replace, if there is one

    nuts_statistics: dict[str, np.ndarray] = field(default_factory=dict)  # by chain and draw, for a sign prior's sites
    test_log_prob: np.ndarray | None = None  # of a finished run: by chain, draw and test utterance; -inf for no parse

    @property
    def length(self) -> int:
        """The number of sweeps of each chain from the warm-up to its last draw."""
        return int(self.draw_sweeps.max(initial=0))
