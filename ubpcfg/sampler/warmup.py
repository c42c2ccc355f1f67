"""The warm-up of a chain: the stages that its family plans, run in blocks of sweeps."""

from collections.abc import Callable

import numpy as np

from ubpcfg.model.draw import Draw
from ubpcfg.sampler.chain import Chain, get_draw
from ubpcfg.sampler.core.family import WarmupStage
from ubpcfg.sampler.core.tables import SamplerTables
from ubpcfg.sampler.families import get_family

_BLOCK_SWEEP_COUNT = 25  # each block rebuilds the counts from a draw, which costs about as much as one sweep

TableUpdate = Callable[[Draw, int], SamplerTables]


def run_warmup(
    tables: SamplerTables,
    draw: Draw,
    rng: np.random.Generator,
    total: int,
    start: int = 0,
    stop: int | None = None,
    update_tables: TableUpdate | None = None,
) -> Draw:
    """Run a warm-up, or a part of one.

    Parameters
    ----------
    tables, draw, rng
        As for `Chain`.
    total
        The number of sweeps in the whole warm-up.
    start, stop
        The part to run, in sweeps; by default all. A block of sweeps runs in the part where it ends, so the result of
        a warm-up does not depend on how it is divided into parts.
    update_tables
        If P0 changes: returns the tables for a block, given the draw and the index of the block's first sweep.

    Returns
    -------
    Draw
        The state after the part.
    """
    stages = get_family(tables.problem.settings).plan_warmup(tables.problem, total)
    return run_stages(tables, draw, rng, stages, start, total if stop is None else stop, update_tables)


def run_stages(
    tables: SamplerTables,
    draw: Draw,
    rng: np.random.Generator,
    stages: list[WarmupStage],
    start: int,
    stop: int,
    update_tables: TableUpdate | None = None,
) -> Draw:
    """Run the blocks of `stages` that end after sweep `start` and no later than sweep `stop`."""
    block_end = 0
    for stage in stages:
        for offset in range(0, stage.sweep_count, _BLOCK_SWEEP_COUNT):
            sweep_count = min(_BLOCK_SWEEP_COUNT, stage.sweep_count - offset)
            block_end += sweep_count
            if not start < block_end <= stop:
                continue
            if offset == 0 and stage.prepare_draw:
                draw = stage.prepare_draw(tables.problem, draw, rng)
            if update_tables:
                tables = update_tables(draw, block_end - sweep_count)
            chain = Chain(tables, draw, rng, stage.rates, stage.temperature, stage.fixed_categories)
            draw = get_draw(chain.run(1, sweep_count), 0)
    return draw
