"""The numbers that decide how long a run is. A run file keeps its own, so changing these never disturbs a resumed run.

Costs are counted in words swept and never in seconds, so that a run is the same on every machine.
"""

CHAINS = 4
SEED = 0

MAX_R_HAT = 1.01
MIN_ESS = 400

GRID = 600
"""The first check comes after this many sweeps, and each later one after twice as many, with twice the thinning."""

DROPPED = 120
"""At a check the earliest of the GRID draws are dropped as further warm-up, which leaves 480 a chain."""

# These three are in seconds, and have no effect on the draws.
CHECKPOINT_SECONDS = 20.0
CONNECT_SECONDS = 10.0  # to reach a Dask scheduler
WORKER_WAIT_SECONDS = 600.0  # for a cluster without workers to get one


def warmup(anchored: bool) -> int:
    """In sweeps. The paper's family needs most of its warm-up to dissolve needless categories."""
    return 400 if anchored else 1000


def max_sweeps(words: int, anchored: bool) -> int:
    """The budget of a chain after its warm-up."""
    below = {14_000: 32, 40_000: 16, 100_000: 8} if anchored else {14_000: 64, 25_000: 32, 100_000: 8}
    return GRID * next((grids for limit, grids in below.items() if words < limit), 2)
