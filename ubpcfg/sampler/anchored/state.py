"""The state of a chain of the anchored family, and its creation from a draw.

The state has one tree for each distinct utterance, and a draw repeats that tree for each of its tokens.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ubpcfg.model.anchored import MIXTURE, build_anchors
from ubpcfg.model.draw import ROOT, Draw
from ubpcfg.model.settings import MAX_SLOTS
from ubpcfg.sampler.anchored.chart import AnchoredChart, allocate_chart
from ubpcfg.sampler.anchored.counts import DISH, TABLE, VACANT, AnchoredCounts
from ubpcfg.sampler.anchored.moves.toggle import list_toggles
from ubpcfg.sampler.anchored.nodes import FILLER_CATEGORY
from ubpcfg.sampler.anchored.word_tables import WordTables, allocate_word_tables
from ubpcfg.sampler.core.block import Block, allocate_block
from ubpcfg.sampler.core.family import MoveControls
from ubpcfg.sampler.core.moves.hyperparameters import Hyperprior, create_hyperprior
from ubpcfg.sampler.core.moves.phrase_type import PhraseSites, allocate_phrase_sites
from ubpcfg.sampler.core.records import RESTAURANT
from ubpcfg.sampler.core.rewriting import RewriteLog, allocate_rewrite_log
from ubpcfg.sampler.core.stirling import allocate_stirling_cache
from ubpcfg.sampler.core.tables import SamplerTables
from ubpcfg.sampler.core.trees import Trees, create_trees
from ubpcfg.signs.phrases import Phrases
from ubpcfg.signs.ragged import Ragged, compute_offsets, get_row_indices

# A phrase in n trees has the proposal rate min(1, _RARE_PHRASE_RATE · √n, _MAX_SITE_VISITS / n), times two factors.
_RARE_PHRASE_RATE = 0.3
_MAX_SITE_VISITS = 100
_MAX_REPETITION_FACTOR = 6  # the mean number of tokens of its utterances, up to this
_COHESION_FACTOR = 4  # at most, and reached from _COHESIVE_TREE_COUNT trees
_COHESIVE_TREE_COUNT = 20


class AnchoredState(NamedTuple):
    counts: AnchoredCounts
    trees: Trees
    controls: MoveControls
    chart: AnchoredChart
    phrases: Phrases
    phrase_sites: PhraseSites
    rewrite_log: RewriteLog
    block: Block
    toggles: np.ndarray
    word_tables: WordTables
    hyperprior: Hyperprior
    opens: np.ndarray  # by node: as in the draw that was loaded or last recorded
    draw_offsets: np.ndarray  # by utterance: where its tokens start in a draw's arrays
    category_capacity: int


def create_state(
    tables: SamplerTables, draw: Draw, rng: np.random.Generator, controls: MoveControls, free_categories: bool
) -> AnchoredState:
    """Return a state whose counts are empty. The first sweep counts its trees."""
    problem = tables.problem
    lengths, token_counts = np.array([(len(words), count) for words, count in problem.types.items()]).T
    indices = problem.first_token_nodes
    categories = np.where(draw.category[indices] == ROOT, ROOT, FILLER_CATEGORY)
    node_fields = {"sign": draw.sign[indices], "category": categories}
    phrase_rates = _compute_phrase_rates(tables.phrases, problem.inventory.signs, token_counts)
    return AnchoredState(
        counts=_allocate_counts(tables, draw, rng),
        trees=create_trees(node_fields, problem.inventory.slots, compute_offsets(lengths), problem.tree_counts),
        controls=controls,
        chart=allocate_chart(problem.forests),
        phrases=tables.phrases,
        phrase_sites=allocate_phrase_sites(tables.phrases, phrase_rates, len(indices)),
        rewrite_log=allocate_rewrite_log(len(indices)),
        block=allocate_block(),
        toggles=list_toggles(tables),
        word_tables=allocate_word_tables(len(indices), len(problem.inventory.words), len(draw.beta)),
        hyperprior=create_hyperprior(problem),
        opens=draw.opens[indices],
        draw_offsets=compute_offsets(lengths * token_counts),
        category_capacity=len(draw.beta),
    )


def _compute_phrase_rates(phrases: Phrases, symbols: Ragged, token_counts: np.ndarray) -> np.ndarray:
    """Return how often `resample_phrase_type` tries each phrase.

    Frequent phrases change `inserts` most, as do much-repeated utterances. A cohesive phrase, such as `fire engine`,
    gets more tries because its forms are often about equally probable. Phrases with the same first two symbols, such
    as `all done` and `all done _`, must often change together, so they share their highest rate.
    """
    tree_counts = phrases.tokens[phrases.signs]
    repeat_counts = np.bincount(get_row_indices(phrases.types.starts), token_counts[phrases.types.values])[
        phrases.signs
    ]
    cohesion = _COHESION_FACTOR * np.minimum(phrases.cohesion[phrases.signs], 1)
    factors = (repeat_counts / tree_counts).clip(max=_MAX_REPETITION_FACTOR)
    factors *= 1 + cohesion * np.minimum(tree_counts / _COHESIVE_TREE_COUNT, 1)
    rates = np.minimum(_RARE_PHRASE_RATE * np.sqrt(tree_counts), _MAX_SITE_VISITS / tree_counts).clip(max=1) * factors
    first_symbols = symbols.starts[phrases.signs]
    prefixes = np.unique(symbols.values[[first_symbols, first_symbols + 1]], axis=1, return_inverse=True)[1]
    prefix_rates = np.zeros(len(prefixes))
    np.maximum.at(prefix_rates, prefixes, rates)
    return prefix_rates[prefixes]


def _allocate_counts(tables: SamplerTables, draw: Draw, rng: np.random.Generator) -> AnchoredCounts:
    problem = tables.problem
    anchors = build_anchors(problem.inventory)
    node_count = int(tables.word_counts.sum())
    word_count = len(problem.inventory.words)
    capacity = len(draw.beta)
    filler_capacity = 1 << (2 * node_count).bit_length()  # a node has at most one dish at each level
    bigrams = {pair for sentence in problem.types for pair in pairwise(sentence)}
    neighbour_capacity = 1 << (3 * len(bigrams) // 2).bit_length()  # only a bigram can be a dish at NEIGHBOUR
    restaurant_offsets = compute_offsets(np.array([capacity, 1, len(anchors.neighbour), word_count, word_count]))
    dish_counts = [word_count * capacity, word_count, filler_capacity, neighbour_capacity, len(problem.inventory)]
    dishes = np.zeros(sum(dish_counts), DISH)
    dishes["context"] = VACANT
    free_tables = np.zeros(node_count, TABLE)
    free_tables["next"] = np.arange(1, node_count + 1)
    return AnchoredCounts(
        signs=tables.signs.copy(),
        log_base=problem.log_base,
        anchors=anchors,
        restaurants=np.zeros(restaurant_offsets[-1], RESTAURANT),
        restaurant_offsets=restaurant_offsets,
        dishes=dishes,
        dish_offsets=compute_offsets(np.array(dish_counts)),
        first_tables=np.zeros(neighbour_capacity + 1, np.int32),
        tables=free_tables,
        context_counts=np.zeros((word_count, capacity)),
        sigma_counts=np.zeros(2, np.int64),
        existing_weights=np.zeros((word_count, capacity)),
        new_table_weights=np.zeros(capacity),
        normalizers=np.zeros(capacity),
        category_weights=np.zeros(capacity),
        undo_log=np.zeros(filler_capacity << MAX_SLOTS.bit_length(), np.int16),  # for every step of the largest move
        undo_index=np.zeros(1, np.int64),
        stirling=allocate_stirling_cache(MIXTURE, int(tables.word_counts.max())),
        hyperparameters=np.array(draw.hyperparameters, float),
        first_slot_category=problem.settings.first_slot_category,
        pitman_yor=True,
        rng=rng,
    )
