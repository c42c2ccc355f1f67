"""The state of a chain of the paper's family, and its creation from a draw."""

from typing import NamedTuple

import numpy as np

from ubpcfg._numba.records import define_record
from ubpcfg.model.draw import Draw
from ubpcfg.sampler.core.block import Block, allocate_block
from ubpcfg.sampler.core.family import MoveControls
from ubpcfg.sampler.core.moves.hyperparameters import Hyperprior, create_hyperprior
from ubpcfg.sampler.core.moves.phrase_type import PhraseSites, allocate_phrase_sites
from ubpcfg.sampler.core.records import RESTAURANT
from ubpcfg.sampler.core.rewriting import RewriteLog, allocate_rewrite_log
from ubpcfg.sampler.core.stirling import allocate_stirling_cache
from ubpcfg.sampler.core.tables import SamplerTables
from ubpcfg.sampler.core.trees import Trees, create_trees
from ubpcfg.sampler.paper.chart import PaperChart, allocate_chart
from ubpcfg.sampler.paper.contexts import CONTEXT_KINDS
from ubpcfg.sampler.paper.counts import ALLOCATION, DISH, NO_DISH, PaperCounts
from ubpcfg.sampler.paper.replacements import ReplacementWorkspace, allocate_replacement_workspace
from ubpcfg.sampler.paper.seating import Seating, allocate_seating
from ubpcfg.signs.phrases import Phrases

MIN_EMPTY_CATEGORIES = 24
"""With free categories, this many stay empty. The last holds the rest of the stick, about e⁻²⁴ of it."""

_GROWTH_CATEGORIES = 8  # further empty ones, so that the arrays rarely need to grow


class PaperState(NamedTuple):
    counts: PaperCounts
    trees: Trees
    controls: MoveControls
    chart: PaperChart
    phrases: Phrases
    phrase_sites: PhraseSites
    rewrite_log: RewriteLog
    block: Block
    block_move_rates: np.ndarray
    replacements: ReplacementWorkspace
    seating: Seating
    members: np.ndarray  # scratch space for the tables of one category
    row_visits: np.ndarray  # scratch space, by context: the latest table to have a customer there, and how many
    stick_order: np.ndarray  # the categories in the order of their sticks, which matters only if their number is fixed
    hyperprior: Hyperprior
    learns_concentrations: bool
    free_categories: bool
    category_capacity: int


def create_state(
    tables: SamplerTables, draw: Draw, rng: np.random.Generator, controls: MoveControls, free_categories: bool
) -> PaperState:
    """Return a state whose counts are empty. The first sweep counts its trees."""
    problem = tables.problem
    phrases = tables.phrases
    if free_categories:
        draw = _renumber_categories(draw, problem.concentration)
    node_count = len(draw.sign)
    capacity = len(draw.beta)
    counts = _allocate_counts(tables, draw, rng)
    node_fields = {"sign": draw.sign, "category": draw.category, "opens": draw.opens}
    return PaperState(
        counts=counts,
        trees=create_trees(node_fields, problem.inventory.slots, problem.starts, problem.tree_counts),
        controls=controls,
        chart=allocate_chart(problem.forests, capacity, len(problem.base_mass)),
        phrases=phrases,
        phrase_sites=allocate_phrase_sites(phrases, phrases.tokens[phrases.signs] ** -0.5, node_count),
        rewrite_log=allocate_rewrite_log(node_count),
        block=allocate_block(),
        block_move_rates=tables.block_move_rates,
        replacements=allocate_replacement_workspace(tables),
        seating=allocate_seating(node_count, len(counts.dishes), capacity),
        members=np.zeros(node_count, np.int32),
        row_visits=np.zeros(len(counts.context_counts), define_record(table="i8", count="i8")),
        stick_order=np.arange(1, capacity),
        hyperprior=create_hyperprior(problem),
        learns_concentrations=problem.settings.learns_category_concentrations,
        free_categories=free_categories,
        category_capacity=capacity,
    )


def _renumber_categories(draw: Draw, prior_centre: float) -> Draw:
    """Number the categories in use consecutively, and append empty ones. A sweep first draws their β and α."""
    used_categories, categories = np.unique(draw.category, return_inverse=True)
    padding = (0, MIN_EMPTY_CATEGORIES + _GROWTH_CATEGORIES)
    return draw._replace(
        category=categories,
        beta=np.pad(draw.beta[used_categories], padding),
        concentrations=np.pad(draw.concentrations[used_categories], padding, constant_values=prior_centre),
    )


def _allocate_counts(tables: SamplerTables, draw: Draw, rng: np.random.Generator) -> PaperCounts:
    problem = tables.problem
    settings = problem.settings
    capacity = len(draw.beta)
    sign_count = len(problem.inventory)
    slot_count_limit = len(problem.base_mass)
    pitman_yor = settings.prior == "pitman-yor"
    row_count = len(draw.sign) + 2  # a node has one dish and one context; the first of each is a placeholder
    key_count = sign_count * slot_count_limit if settings.children == "sign" else (row_count + 1) * capacity
    restaurants = np.zeros((capacity, slot_count_limit), RESTAURANT)
    restaurants["concentration"] = np.outer(draw.concentrations, problem.base_mass)
    return PaperCounts(
        signs=tables.signs.copy(),
        log_base=problem.log_base,
        dishes=np.zeros(row_count, DISH),
        shared_dishes=np.zeros(sign_count if pitman_yor else 0, DISH),
        restaurants=restaurants,
        shared_restaurants=np.zeros(slot_count_limit, RESTAURANT),
        category_sizes=np.zeros(capacity, np.int64),
        context_counts=np.zeros((row_count, capacity), np.int32),
        context_rows=np.zeros(key_count, np.int32),
        context_keys=np.zeros(row_count, np.int64),
        free_rows=np.zeros(row_count, np.int32),
        allocation=np.array([(1, NO_DISH, 1, 0, 1)], ALLOCATION),
        stirling=allocate_stirling_cache(2, int(tables.word_counts.max()) if pitman_yor else 0),
        beta=np.array(draw.beta, float),
        beta_tails=np.zeros(capacity + 1),
        concentrations=np.array(draw.concentrations, float),
        hyperparameters=np.array(draw.hyperparameters, float),
        mass=problem.base_mass,
        category_weights=np.zeros(capacity),
        sigma_size=int(np.count_nonzero(problem.candidate_counts)),
        context_kind=CONTEXT_KINDS.index(settings.children),
        pitman_yor=pitman_yor,
        rng=rng,
    )
