"""One chain of a `GibbsKernel` as `pyro.infer.MCMC` sees it: a step at a time, in tensors."""

from __future__ import annotations

import multiprocessing
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
import torch

from ubpcfg.model.conditionals import sample_sites
from ubpcfg.model.quantities import stack_sites
from ubpcfg.model.space import Space
from ubpcfg.sampler.starts import STARTS
from ubpcfg.storage import schedule
from ubpcfg.storage.draw_store import get_chunk_dtypes, unpack_draw
from ubpcfg.storage.run_data import ChainState, SegmentResult

if TYPE_CHECKING:
    from ubpcfg.sampler.kernel import GibbsKernel

Params = dict[str, torch.Tensor]


@dataclass(eq=False, repr=False)
class ChainRecord:
    """What a run needs of a chain."""

    seed: int
    warmup_state: ChainState  # at the end of the warm-up
    results: list[SegmentResult] = field(default_factory=list)  # the last may go beyond the steps that were made

    def __repr__(self) -> str:
        return "<trees, for convert_to_run>"


class McmcChain:
    """A chain that samples in the segments of `ubpcfg.fit`, so that both give the same draws.

    Parameters
    ----------
    kernel
        Makes the sweeps.
    warmup
        The number of sweeps in the warm-up.
    setup_index
        The number of chains that `kernel` has begun in this process.
    """

    def __init__(self, kernel: GibbsKernel, warmup: int, setup_index: int) -> None:
        if kernel.seed is None:
            seed = int(torch.randint(2**62, ()))
            chain_index = int(torch.randint(len(STARTS), ()))
        else:
            seed = kernel.seed
            process_name = multiprocessing.current_process().name  # Pyro names a parallel chain's process by its index
            chain_index = int(process_name) if process_name.isdigit() else setup_index
        self._kernel = kernel
        self._warmup = warmup
        self._space = Space(kernel.problem) if kernel.sites else None
        self._site_rng = np.random.default_rng([seed, chain_index])  # apart, so that `sites` does not change the chain
        self._sweep_count = 0
        self._pending_indices: list[int] = []  # the draws of the latest segment that no step has emitted
        self.record = ChainRecord(seed, kernel.initialize_chain(seed, chain_index))
        self.draw, quantities, _ = kernel.summarize_state(self.record.warmup_state)
        self.initial_params = self._convert_to_tensors(quantities) | self._sample_sites()

    def make_step(self) -> Params:
        """Advance by `thin` sweeps, and return the values that have changed."""
        kernel = self._kernel
        record = self.record
        start = self._sweep_count
        self._sweep_count += kernel.thin
        if start < self._warmup:
            segment = schedule.Segment(start, kernel.thin, thin=0)
            record.warmup_state = kernel.sample_segment(record.warmup_state, segment, self._warmup).state
            self.draw, quantities, _ = kernel.summarize_state(record.warmup_state)
            return self._convert_to_tensors(quantities)
        if not self._pending_indices:
            self._sample_next_segment(start)
        index = self._pending_indices.pop(0)
        result = record.results[-1]
        self.draw = unpack_draw(result.draws[index], get_chunk_dtypes(self.draw))
        quantities = {name: values[index] for name, values in result.quantities.items()}
        return self._convert_to_tensors(quantities) | self._sample_sites()

    def _sample_next_segment(self, start: int) -> None:
        thin = self._kernel.thin
        results = self.record.results
        segment_sweeps = schedule.choose_segment_sweeps(len(self.draw.sign))
        draw_count = schedule.count_segment_draws(thin, segment_sweeps, schedule.SEGMENT_DRAWS)
        state = results[-1].state if results else self.record.warmup_state
        segment = schedule.Segment(start, draw_count * thin, thin)
        results.append(self._kernel.sample_segment(state, segment, self._warmup))
        self._pending_indices = list(range(draw_count))

    def _convert_to_tensors(self, quantities: Mapping[str, float]) -> Params:
        stacked = stack_sites(quantities, self._kernel.problem.site_shapes)
        return {name: torch.tensor(values, dtype=torch.float64) for name, values in stacked.items()}

    def _sample_sites(self) -> Params:
        if self._space is None:
            return {}
        values, self.draw = sample_sites(self._space, self.draw, self._site_rng)
        return values
