"""One Markov chain of either model family."""

from collections.abc import Mapping

import numpy as np

from ubpcfg.model.draw import Draw
from ubpcfg.sampler.core.family import MoveControls, Trace
from ubpcfg.sampler.core.tables import SamplerTables
from ubpcfg.sampler.families import get_family


class Chain:
    """A chain that continues from a draw.

    Parameters
    ----------
    tables
        The problem, with its precomputed tables.
    draw
        The initial state.
    rng
        The only source of randomness.
    rates
        By move name: rates that replace the defaults. None of them changes the posterior.
    temperature, fixed_categories
        As in `WarmupStage`.
    """

    def __init__(
        self,
        tables: SamplerTables,
        draw: Draw,
        rng: np.random.Generator,
        rates: Mapping[str, float] | None = None,
        temperature: float = 0.0,
        fixed_categories: bool = False,
    ) -> None:
        self.tables = tables
        self.rng = rng
        self._family = get_family(tables.problem.settings)
        default_rates = {move.name: move.default_rate for move in self._family.moves}
        self.rates = default_rates | dict(rates or {})
        if unknown_names := self.rates.keys() - default_rates.keys():
            raise ValueError(f"rates has the unknown move {min(unknown_names)!r}; choose from {list(default_rates)}")
        acceptance_counts = np.zeros((len(self.rates), 2), np.int64)
        self._controls = MoveControls(np.array(list(self.rates.values()), float), acceptance_counts, float(temperature))
        self._free_categories = tables.problem.settings.max_categories is None and not fixed_categories
        self._initial_draw = draw
        self._load_draw(draw)

    @property
    def acceptance_counts(self) -> dict[str, list[int]]:
        """By move name: the numbers of proposals made and accepted."""
        return dict(zip(self.rates, self._controls.acceptance_counts.tolist(), strict=True))

    def run(self, draw_count: int, thin: int = 1) -> Trace:
        """Make `draw_count * thin` sweeps, and return the state after every `thin` of them."""
        draw = self._initial_draw
        trace = Trace(
            sign=np.empty((draw_count, len(draw.sign)), np.int32),
            category=np.empty((draw_count, len(draw.sign)), np.int16),
            opens=np.zeros((draw_count, len(draw.sign)), draw.opens.dtype),
            beta=np.zeros((draw_count, self._state.category_capacity)),
            hyperparameters=np.empty((draw_count, len(draw.hyperparameters))),
            concentrations=np.ones((draw_count, self._state.category_capacity)),
            log_joint=np.empty(draw_count),
        )
        sweep_index = 0
        while (sweep_index := self._family.run_sweeps(self._state, sweep_index, thin, trace)) < draw_count * thin:
            self._load_draw(get_draw(trace, sweep_index // thin))
            trace = _widen_trace(trace, self._state.category_capacity)
        return trace

    def _load_draw(self, draw: Draw) -> None:
        self._state = self._family.create_state(self.tables, draw, self.rng, self._controls, self._free_categories)


def get_draw(trace: Trace, index: int) -> Draw:
    """Return a copy of one draw of a trace."""
    return Draw(*(getattr(trace, name)[index].copy() for name in Draw._fields if name in Trace._fields))


def _widen_trace(trace: Trace, category_capacity: int) -> Trace:
    padding = [(0, 0), (0, max(category_capacity - trace.beta.shape[1], 0))]
    return trace._replace(
        beta=np.pad(trace.beta, padding), concentrations=np.pad(trace.concentrations, padding, "edge")
    )
