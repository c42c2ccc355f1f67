"""The warm-up of the paper's family.

Exact sweeps seldom found a category: it must grow through sizes at which it costs more than it explains. They do
dissolve a category that the data do not support. So every chain is given many categories, and keeps those that last.
"""

import numpy as np

from ubpcfg.model.draw import EMPTY, Draw
from ubpcfg.model.problem import Problem
from ubpcfg.sampler.core.family import WarmupStage
from ubpcfg.sampler.core.initial_trees import decode_extreme_trees, draw_sign_categories

_SPLIT_SHARE = 0.5  # of the tokens
# High enough to free the trees of a small language. Ten times more can break up a child's frequent schemas for good.
_RELAXING_CONCENTRATION = 10_000.0
_RELAXING_RATES = {"resample_concentrations": 0.0, "resample_table_categories": 0.0, "transfer_tables": 0.0}
_CLUSTER_COUNT = 16
_CLUSTERING_CONCENTRATION = 0.1  # so low that each sign has one table, and signs are sorted by their contexts alone
_CLUSTERING_RATES = {
    "resample_concentrations": 0.0,
    "resample_phrase_type": 0.0,
    "swap_rare_sign": 0.0,
    "resample_trees": 0.0,
    "resample_hyperparameters": 0.0,
}
_CLUSTERING_TRANSFERS = 3000  # divided by the size of the vocabulary, so that a small one gets as many steps
_PRUNING_RATES = {
    "resample_table_categories": 3.0,
    "transfer_tables": 3.0,
    "swap_rare_sign": 0.1,
    "resample_phrase_type": 0.5,
}
_GREEDY_TEMPERATURE = 1e-6  # frees long trees from their start (see `resample_trees`), and tempers next to nothing
_SHORT_STAGE_PERCENT = 3  # of the sweeps, for relaxing, for clustering, and for the greedy start of pruning
_PRUNING_PERCENT = 69


def create_initial_opens(problem: Problem, signs: np.ndarray, categories: np.ndarray) -> np.ndarray:
    """Under a Pitman-Yor prior, every use starts at a table of its own, at both levels."""
    level_count = 2 if problem.settings.prior == "pitman-yor" else 0
    return np.where(signs == EMPTY, 0, level_count).astype(np.int8)


def plan_warmup(problem: Problem, sweep_count: int) -> list[WarmupStage]:
    """Plan sweeps that relax the trees, cluster the fillers and dissolve needless clusters, then ordinary ones."""
    short_count = sweep_count * _SHORT_STAGE_PERCENT // 100
    pruning_count = sweep_count * _PRUNING_PERCENT // 100
    if short_count == 0:
        return [WarmupStage(sweep_count)]
    if problem.settings.max_categories == 1:
        return [WarmupStage(short_count, temperature=_GREEDY_TEMPERATURE), WarmupStage(sweep_count - short_count)]
    clustering_rates = _CLUSTERING_RATES | {"transfer_tables": _CLUSTERING_TRANSFERS / len(problem.inventory.words)}
    return [
        WarmupStage(short_count, _RELAXING_RATES, prepare_draw=_prepare_relaxing, fixed_categories=True),
        WarmupStage(short_count, clustering_rates, prepare_draw=_prepare_clustering, fixed_categories=True),
        WarmupStage(short_count, _PRUNING_RATES, _GREEDY_TEMPERATURE, _reset_concentrations),
        WarmupStage(pruning_count - short_count, _PRUNING_RATES),
        WarmupStage(sweep_count - 2 * short_count - pruning_count),
    ]


def _prepare_relaxing(problem: Problem, draw: Draw, rng: np.random.Generator) -> Draw:
    """Split some trees, since categories show among siblings, and put all fillers in one diffuse category."""
    is_split = np.repeat(rng.random(len(problem.sentences)) < _SPLIT_SHARE, np.diff(problem.starts))
    signs = np.where(is_split, decode_extreme_trees(problem, True, rng), draw.sign)
    draw = draw._replace(sign=signs, opens=create_initial_opens(problem, signs, draw.category))
    return _assign_categories(problem, draw, 1, _RELAXING_CONCENTRATION, rng)


def _prepare_clustering(problem: Problem, draw: Draw, rng: np.random.Generator) -> Draw:
    category_count = min(problem.settings.max_categories or _CLUSTER_COUNT, _CLUSTER_COUNT)
    return _assign_categories(problem, draw, category_count, _CLUSTERING_CONCENTRATION, rng)


def _assign_categories(
    problem: Problem, draw: Draw, category_count: int, concentration: float, rng: np.random.Generator
) -> Draw:
    return draw._replace(
        category=draw_sign_categories(problem, draw.sign, category_count, rng),
        beta=np.append(0.0, np.full(category_count, 1 / category_count)),
        concentrations=np.full(category_count + 1, concentration / problem.base_mass[0]),
    )


def _reset_concentrations(problem: Problem, draw: Draw, rng: np.random.Generator) -> Draw:
    """Also restore a fixed number of categories. The next sweep draws their β."""
    beta = np.pad(draw.beta, (0, max((problem.settings.max_categories or 0) + 1 - len(draw.beta), 0)))
    return draw._replace(beta=beta, concentrations=np.full(len(beta), problem.concentration))
