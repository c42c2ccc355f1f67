"""The paper's family, as a chain sees it."""

from ubpcfg.sampler.core.family import ModelFamily
from ubpcfg.sampler.paper.state import create_state
from ubpcfg.sampler.paper.sweep import MOVES, run_sweeps
from ubpcfg.sampler.paper.warmup import create_initial_opens, plan_warmup

PAPER_FAMILY = ModelFamily(MOVES, create_state, run_sweeps, create_initial_opens, plan_warmup)
