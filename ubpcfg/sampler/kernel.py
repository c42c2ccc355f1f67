"""The collapsed Gibbs sampler as one kernel, which both `ubpcfg.fit` and `pyro.infer.MCMC` drive.

PyTorch takes seconds and half a gigabyte to load, so it is imported only for a sign prior's latent sites and for the
methods that `MCMC` calls. The kernel therefore has the methods of Pyro's `MCMCKernel` without inheriting from it.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ubpcfg.errors import InputError
from ubpcfg.model.draw import Draw
from ubpcfg.model.problem import Problem
from ubpcfg.model.quantities import compute_quantities, list_element_names
from ubpcfg.sampler.chain import Chain, get_draw
from ubpcfg.sampler.core.tables import SamplerTables
from ubpcfg.sampler.starts import STARTS, Start, create_initial_draw
from ubpcfg.sampler.warmup import run_warmup
from ubpcfg.storage.draw_store import BASE_DTYPE, pack_draw
from ubpcfg.storage.run_data import NUTS_MOVE, AcceptanceCounts, ChainState, SegmentResult, SiteState
from ubpcfg.storage.schedule import Segment

if TYPE_CHECKING:
    from ubpcfg.sampler.mcmc import McmcChain, Params
    from ubpcfg.sampler.sites import SiteSampler

SWEEPS_PER_TRANSITION = 4
"""Between two NUTS transitions of a sign prior's sites."""

_BUILTIN_BASE_SHARE = 0.1
"""Of the warm-up, before the sites join it. Sites that were fitted to extreme initial trees would hold them there."""

_MIN_LOG_SCALED_BASE = -600.0  # near the smallest float, e⁻⁷⁰⁸


class _Sample(NamedTuple):
    draw: Draw
    quantities: dict[str, float]
    statistics: dict[str, float]  # of the latest NUTS transition


class GibbsKernel:
    """The Markov kernel over a problem's trees, category weights, hyperparameters and sign prior's sites.

    Under `MCMC`, each step makes `thin` sweeps and emits the draw's quantities as float64. The trees stay in the
    kernel, the latest as `draw`, and `ubpcfg.fitting.conversion.convert_to_run` makes a run of them.

    Parameters
    ----------
    problem
        The model and its data. `ubpcfg.model.custom.apply_priors` gives it a user's priors.
    thin
        The sweeps in a step of `MCMC`.
    start
        Where every chain begins; by default, at one of the dispersed starts.
    sites
        Whether a step also emits every latent site of the Pyro model, drawn given the trees. It needs a finite
        `max_categories`.
    seed
        With it, the chains of `MCMC` are those of `ubpcfg.fit` with this seed. Without it, each chain takes its seed
        and its start from PyTorch's generator, so `pyro.set_rng_seed` fixes them.
    """

    def __init__(
        self, problem: Problem, thin: int = 1, start: Start | None = None, sites: bool = False, seed: int | None = None
    ) -> None:
        if thin < 1:
            raise InputError(f"thin must be at least 1, not {thin}")
        if sites and problem.settings.max_categories is None:
            raise InputError("the model's sites have a fixed shape only with a finite max_categories; set it")
        self.problem = problem
        self.thin = thin
        self.start = start
        self.sites = sites
        self.seed = seed
        self.transforms: dict[str, Any] = {}
        self._tables = SamplerTables(problem)
        self._saved_names: list[str] = []
        self._mcmc_chain: McmcChain | None = None
        self._setup_count = 0

    def initialize_chain(self, seed: int, chain_index: int) -> ChainState:
        """Return a chain's first state. Chain i has the i-th start and random stream, however many chains there are."""
        rng = np.random.Generator(np.random.PCG64(np.random.SeedSequence(seed, spawn_key=(chain_index,))))
        draw = create_initial_draw(self.problem, self.start or STARTS[chain_index % len(STARTS)], rng)
        if self.problem.sign_prior and not self.problem.site_shapes:
            self._check_base_range()
        return ChainState(draw, dict(rng.bit_generator.state), {})

    def sample_segment(self, state: ChainState, segment: Segment, warmup: int) -> SegmentResult:
        """Rebuild a chain from `state`, and advance it by one segment of a run with `warmup` sweeps of warm-up."""
        rng = np.random.Generator(np.random.PCG64())
        rng.bit_generator.state = state.rng  # type: ignore[assignment]
        # Arrays that came over a network may be read-only, and Numba would compile again for those.
        draw = Draw(*map(np.array, state.draw))
        site_state = state.sites
        acceptance = dict(state.acceptance)
        samples: list[_Sample] = []
        if not segment.thin:
            draw, site_state = self._warm_up(draw, site_state, rng, segment, warmup)
        elif not self.problem.site_shapes:
            samples += self._sample_trees(draw, rng, segment.sweeps, segment.thin, acceptance)
            draw = samples[-1].draw
        else:
            site_state = site_state or self._site_sampler.initialize(draw, rng)  # after a very short warm-up
            draw, site_state, samples = self._sample_trees_and_sites(draw, site_state, rng, segment, acceptance)
        return SegmentResult(
            ChainState(draw, dict(rng.bit_generator.state), acceptance, site_state),
            [pack_draw(sample.draw) for sample in samples],
            _stack_rows([sample.quantities for sample in samples]),
            _stack_rows([sample.statistics for sample in samples]),
        )

    def summarize_state(self, state: ChainState) -> _Sample:
        """Return the draw and the quantities of a state that no sweep has recorded. Its `log_joint` is NaN."""
        quantities = compute_quantities(self.problem, state.draw, math.nan)
        if not self.problem.site_shapes:
            return _Sample(state.draw, quantities, {})
        site_values = self._apply_sites(state.sites)
        log_base = self._tables.problem.log_base.astype(BASE_DTYPE)
        return _Sample(state.draw._replace(log_base=log_base), quantities | site_values, {})

    @cached_property
    def _site_sampler(self) -> SiteSampler:
        from ubpcfg.sampler.sites import SiteSampler

        return SiteSampler(self.problem)

    def _check_base_range(self) -> None:
        sign = int(np.argmin(self.problem.log_base + self._tables.log_scales))
        if self.problem.log_base[sign] + self._tables.log_scales[sign] < _MIN_LOG_SCALED_BASE:
            raise InputError(
                f'the sign prior gives "{self.problem.inventory.text(sign)}" log P0 = '
                f"{self.problem.log_base[sign]:.0f}, which underflows; use a milder penalty, such as -100"
            )

    def _apply_sites(self, site_state: SiteState | None) -> dict[str, float]:
        """Give the tables the P0 of `site_state`, and return the sites' values. Before they exist, P0 is built in."""
        log_base = self.problem.log_base
        site_shapes = self.problem.site_shapes.items()
        site_values = {name: math.nan for site in site_shapes for name in list_element_names(*site)}
        if site_state is not None:
            log_base, site_values = self._site_sampler.compute_base(site_state)
        self._tables = self._tables.replace_log_base(log_base)
        return site_values

    def _warm_up(
        self, draw: Draw, site_state: SiteState | None, rng: np.random.Generator, segment: Segment, warmup: int
    ) -> tuple[Draw, SiteState | None]:
        def update_tables(block_draw: Draw, block_start: int) -> SamplerTables:
            nonlocal site_state
            if block_start > _BUILTIN_BASE_SHARE * warmup:
                site_state = site_state or self._site_sampler.initialize(block_draw, rng)
                site_state = self._site_sampler.adapt(site_state, block_draw, rng)
            self._apply_sites(site_state)
            return self._tables

        stop = segment.start + segment.sweeps
        update = update_tables if self.problem.site_shapes else None
        draw = run_warmup(self._tables, draw, rng, warmup, segment.start, stop, update)
        return draw, site_state

    def _sample_trees(
        self, draw: Draw, rng: np.random.Generator, sweep_count: int, thin: int, acceptance: AcceptanceCounts
    ) -> Iterator[_Sample]:
        """Sweep under the present P0, and add the moves' counts to `acceptance`."""
        chain = Chain(self._tables, draw, rng)
        trace = chain.run(sweep_count // thin, thin)
        _add_counts(acceptance, chain.acceptance_counts)
        for index, log_joint in enumerate(trace.log_joint):
            draw = get_draw(trace, index)
            yield _Sample(draw, compute_quantities(self.problem, draw, log_joint), {})

    def _sample_trees_and_sites(
        self,
        draw: Draw,
        site_state: SiteState,
        rng: np.random.Generator,
        segment: Segment,
        acceptance: AcceptanceCounts,
    ) -> tuple[Draw, SiteState, list[_Sample]]:
        samples = []
        for start in range(0, segment.sweeps, SWEEPS_PER_TRANSITION):
            site_state, statistics = self._site_sampler.sample(site_state, draw, rng)
            _add_counts(acceptance, {NUTS_MOVE: [1, int(not statistics["diverging"])]})
            site_values = self._apply_sites(site_state)
            log_base = self._tables.problem.log_base.astype(BASE_DTYPE)
            sweep_count = min(SWEEPS_PER_TRANSITION, segment.sweeps - start)
            spacing = math.gcd(segment.thin, SWEEPS_PER_TRANSITION)  # so that every kept sweep is recorded
            for index, sample in enumerate(self._sample_trees(draw, rng, sweep_count, spacing, acceptance), start=1):
                draw = sample.draw
                if (start + index * spacing) % segment.thin == 0:
                    samples.append(
                        _Sample(draw._replace(log_base=log_base), sample.quantities | site_values, statistics)
                    )
        return draw, site_state, samples

    # The methods below are the interface of `pyro.infer.mcmc.mcmc_kernel.MCMCKernel`.

    def setup(self, warmup_steps: int, *args: Any, **kwargs: Any) -> None:
        from ubpcfg.sampler.mcmc import McmcChain

        if args or kwargs:
            raise InputError("the kernel has its data from the problem: call MCMC.run() without arguments")
        self._mcmc_chain = McmcChain(self, warmup_steps * self.thin, self._setup_count)
        self._setup_count += 1
        if unknown := set(self._saved_names) - self.initial_params.keys():
            raise InputError(f"the kernel emits no {min(unknown)!r}; choose from {', '.join(self.initial_params)}")

    def sample(self, params: Params) -> Params:
        """During the warm-up `log_joint` is NaN, and σ, Φ and π are not drawn again."""
        return params | self._get_mcmc_chain().make_step()

    def logging(self) -> dict[str, str]:
        return {}

    def diagnostics(self) -> dict[str, Any]:
        """`MCMC` returns these from other processes too, so they include the trees."""
        record = self._get_mcmc_chain().record
        counts = record.results[-1].state.acceptance.items() if record.results else ()
        rates = {move: accepted / proposed for move, (proposed, accepted) in counts if proposed}
        return {"acceptance rate": rates, "record": record}

    def cleanup(self) -> None:
        """Nothing is freed, so that `draw` stays available."""

    @property
    def draw(self) -> Draw:
        """The draw of the latest step."""
        return self._get_mcmc_chain().draw

    @property
    def initial_params(self) -> Params:
        return self._mcmc_chain.initial_params if self._mcmc_chain else {}

    @initial_params.setter
    def initial_params(self, params: Params | None) -> None:
        if params:
            raise InputError("a chain starts from trees, not from parameters: give the kernel a `start`")

    @property
    def save_params(self) -> list[str]:
        """Sorted, because MCMC packs values in this order and unpacks them in sorted order."""
        return sorted(set(self._saved_names or self.initial_params))

    @save_params.setter
    def save_params(self, names: Iterable[str]) -> None:
        self._saved_names = list(names)

    def _get_mcmc_chain(self) -> McmcChain:
        if self._mcmc_chain is None:
            raise InputError("the kernel has no chain in this process; call MCMC.run(), or convert_to_run after it")
        return self._mcmc_chain


def _add_counts(totals: AcceptanceCounts, counts: AcceptanceCounts) -> None:
    for move, (proposed, accepted) in counts.items():
        old_proposed, old_accepted = totals.get(move, (0, 0))
        totals[move] = [old_proposed + proposed, old_accepted + accepted]


def _stack_rows(rows: list[dict[str, float]]) -> dict[str, np.ndarray]:
    return {name: np.array([row[name] for row in rows]) for name in (rows[0] if rows else ())}
