"""What a model family gives to a chain: its moves, its state, its compiled sweep and its warm-up."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ubpcfg._numba import inline
from ubpcfg.model.draw import Draw
from ubpcfg.model.problem import Problem
from ubpcfg.sampler.core.tables import SamplerTables


class Move(NamedTuple):
    """A Markov kernel that leaves the posterior invariant.

    Its function is `@inner`, and takes `(state, rate, acceptance_counts)`. The rate says how much of the move a sweep
    makes, and 0 turns it off.
    """

    function: Any
    default_rate: float

    @property
    def name(self) -> str:
        return str(self.function.__name__)


class MoveControls(NamedTuple):
    rates: np.ndarray  # by move
    acceptance_counts: np.ndarray  # [move, PROPOSED or ACCEPTED]
    temperature: float  # above 0 only in warm-up stages; see `resample_phrase_type` and `resample_trees`


class Trace(NamedTuple):
    """The fields of several draws, stacked along a first axis, with their log joint probabilities."""

    sign: np.ndarray
    category: np.ndarray
    opens: np.ndarray
    beta: np.ndarray
    hyperparameters: np.ndarray
    concentrations: np.ndarray
    log_joint: np.ndarray


class WarmupStage(NamedTuple):
    """A part of the warm-up. It need not sample the posterior, since its draws are never kept."""

    sweep_count: int
    rates: Mapping[str, float] = {}  # those that differ from the defaults
    temperature: float = 0.0
    prepare_draw: Callable[[Problem, Draw, np.random.Generator], Draw] | None = None  # applied as the stage begins
    fixed_categories: bool = False  # keep to the draw's category labels, even if their number is free


class ModelFamily(NamedTuple):
    moves: Sequence[Move]

    create_state: Callable[[SamplerTables, Draw, np.random.Generator, MoveControls, bool], Any]
    """Allocate the arrays of a chain. The last argument says whether the number of categories is free.

    The state has `counts`, `controls` and `category_capacity`, and the fields that its moves read.
    """

    run_sweeps: Callable[[Any, int, int, Trace], int]
    """From `(state, sweep_index, thin, trace)`, sweep until the trace is full, and return the next sweep's index.

    It may stop early to ask for a state with more categories, and then leaves the present draw in the trace's next row.
    """

    create_initial_opens: Callable[[Problem, np.ndarray, np.ndarray], np.ndarray]
    """Return a valid `Draw.opens` for a draw's `sign` and `category`."""

    plan_warmup: Callable[[Problem, int], list[WarmupStage]]
    """Divide a warm-up of so many sweeps into stages."""


def compose_moves(moves: Sequence[Move], first_index: int = 0) -> Any:
    """Return a compiled function of the state that makes the moves in order.

    The first of them has `first_index` in the family's `moves`.
    """
    make_move = moves[0].function
    make_later_moves = compose_moves(moves[1:], first_index + 1) if len(moves) > 1 else _make_no_move

    @inline
    def make_moves(state: Any) -> None:
        rate = state.controls.rates[first_index]
        if rate > 0:
            make_move(state, rate, state.controls.acceptance_counts[first_index])
        make_later_moves(state)

    return make_moves


@inline
def _make_no_move(state: Any) -> None:
    pass
