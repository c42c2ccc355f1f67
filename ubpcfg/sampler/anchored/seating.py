"""Adding and removing one filler of one slot, with the tables that it opens or closes at the levels above.

Each step appends its `opens` to the undo log. With `undo`, a step reverts the latest entry there, and returns 1.
"""

from ubpcfg._numba import inline, inner
from ubpcfg.model.anchored import (
    CATEGORY,
    CATEGORY_SHIFT,
    FILLER,
    FRAME,
    NEIGHBOUR,
    ROOT_BACKOFF_CATEGORY,
    ROOT_SLOT,
    SHARED,
)
from ubpcfg.model.draw import ROOT
from ubpcfg.sampler.anchored.counts import (
    AnchoredCounts,
    compute_anchor_weight,
    compute_filler_weight,
    compute_frame_base,
    compute_frame_weight,
    compute_shared_weight,
    delete_filler_dish,
    find_dish,
    get_dish,
    get_latest_mixture,
    get_restaurant,
    get_uniform_word_probability,
    predict_outcome,
    update_mixture_inputs,
)
from ubpcfg.sampler.core.metropolis import draw_category, draw_index
from ubpcfg.sampler.core.restaurant import draw_opens_table
from ubpcfg.sampler.core.stirling import draw_sits_alone


@inner
def add_filler(counts: AnchoredCounts, slot: int, sign: int, undo: bool) -> float:
    if undo:
        count_filler(counts, slot, sign, _pop_undo_entry(counts), 1)
        return 1.0
    neighbour = counts.anchors.neighbour[slot]
    word = counts.anchors.word[sign]
    scale = counts.signs[sign].scale
    base = compute_anchor_weight(counts, neighbour, word) * compute_frame_weight(counts, sign)
    weight = predict_outcome(counts, FILLER, slot, sign, scale, base)
    opens = _draw_opened_bit(counts, FILLER, slot, sign, scale, base)
    if opens:
        opens |= _draw_opened_bit(counts, FRAME, word, sign, scale, compute_frame_base(counts, sign))
        if slot == ROOT_SLOT:
            opens |= draw_category_opens(counts, ROOT_BACKOFF_CATEGORY, word)
        elif _draw_opened_bit(counts, NEIGHBOUR, neighbour, word, 1.0, get_latest_mixture(counts, neighbour)):
            category = draw_category(counts.rng, counts.category_weights, counts.category_weights[ROOT])
            opens |= 1 << NEIGHBOUR | draw_category_opens(counts, category, word)
    _push_undo_entry(counts, opens)
    count_filler(counts, slot, sign, opens, 1)
    return weight


@inner
def remove_filler(counts: AnchoredCounts, slot: int, sign: int, undo: bool) -> float:
    if undo:
        count_filler(counts, slot, sign, _pop_undo_entry(counts), -1)
        return 1.0
    unseat_filler(counts, slot, sign)
    return compute_filler_weight(counts, slot, sign)


@inline
def unseat_filler(counts: AnchoredCounts, slot: int, sign: int) -> None:
    neighbour = counts.anchors.neighbour[slot]
    word = counts.anchors.word[sign]
    opens = _draw_closed_bit(counts, FILLER, slot, sign)
    if opens:
        opens |= _draw_closed_bit(counts, FRAME, word, sign)
        if slot == ROOT_SLOT:
            opens |= draw_category_closes(counts, ROOT_BACKOFF_CATEGORY, word)
        elif _draw_closed_bit(counts, NEIGHBOUR, neighbour, word):
            category = _draw_table_category(counts, find_dish(counts, NEIGHBOUR, neighbour, word))
            opens |= 1 << NEIGHBOUR | draw_category_closes(counts, category, word)
    _push_undo_entry(counts, opens)
    count_filler(counts, slot, sign, opens, -1)


@inline
def _push_undo_entry(counts: AnchoredCounts, opens: int) -> None:
    counts.undo_index[0] = (counts.undo_index[0] + 1) & (len(counts.undo_log) - 1)
    counts.undo_log[counts.undo_index[0]] = opens


@inline
def _pop_undo_entry(counts: AnchoredCounts) -> int:
    index = counts.undo_index[0]
    counts.undo_index[0] = (index - 1) & (len(counts.undo_log) - 1)
    return counts.undo_log[index]


@inline
def _draw_opened_bit(counts: AnchoredCounts, level: int, context: int, outcome: int, scale: float, base: float) -> int:
    """Return the level's bit if a new customer opens a table, or else 0."""
    dish = get_dish(counts, level, context, outcome)
    return 1 << level if draw_opens_table(counts.rng, dish, get_restaurant(counts, level, context), scale, base) else 0


@inline
def _draw_closed_bit(counts: AnchoredCounts, level: int, context: int, outcome: int) -> int:
    """Return the level's bit if a leaving customer sat alone, or else 0."""
    dish = get_dish(counts, level, context, outcome)
    sits_alone = draw_sits_alone(counts.rng, counts.stirling, level, dish.customer_count, dish.table_count)
    return 1 << level if sits_alone else 0


@inline
def draw_category_opens(counts: AnchoredCounts, category: int, word: int) -> int:
    """Return the `opens` of a new customer of this category."""
    opens = _draw_opened_bit(counts, CATEGORY, category, word, 1.0, compute_shared_weight(counts, word))
    if opens:
        opens |= _draw_opened_bit(counts, SHARED, 0, word, 1.0, get_uniform_word_probability(counts))
    return opens | category << CATEGORY_SHIFT


@inline
def draw_category_closes(counts: AnchoredCounts, category: int, word: int) -> int:
    """Return the `opens` of a leaving customer of this category."""
    opens = _draw_closed_bit(counts, CATEGORY, category, word)
    if opens:
        opens |= _draw_closed_bit(counts, SHARED, 0, word)
    return opens | category << CATEGORY_SHIFT


@inline
def _draw_table_category(counts: AnchoredCounts, dish_index: int) -> int:
    """Return the category of a random table of a dish at NEIGHBOUR."""
    table_count = counts.dishes[dish_index].table_count
    table = counts.first_tables[dish_index - counts.dish_offsets[NEIGHBOUR]]
    if table_count > 1:
        for _ in range(draw_index(counts.rng, table_count)):
            table = counts.tables[table].next
    return counts.tables[table].category


@inner
def count_filler(counts: AnchoredCounts, slot: int, sign: int, opens: int, change: int) -> None:
    word = counts.anchors.word[sign]
    counts.signs[sign].use_count += change
    dish_index = _count_customer(counts, FILLER, slot, sign, opens, change)
    if counts.dishes[dish_index].customer_count == 0:
        delete_filler_dish(counts, dish_index)
    if not opens:
        return
    _count_customer(counts, FRAME, word, sign, opens, change)
    counts.sigma_counts[min(counts.signs[sign].slot_count, 1)] += change * (opens >> FRAME & 1)
    if slot == ROOT_SLOT:
        _count_word(counts, word, opens, change)
        return
    neighbour = counts.anchors.neighbour[slot]
    dish_index = _count_customer(counts, NEIGHBOUR, neighbour, word, opens, change)
    if opens >> NEIGHBOUR & 1:
        _update_table_list(counts, dish_index - counts.dish_offsets[NEIGHBOUR], opens >> CATEGORY_SHIFT, change)
        count_category(counts, neighbour, word, opens, change)


@inline
def count_category(counts: AnchoredCounts, neighbour: int, word: int, opens: int, change: int) -> None:
    counts.context_counts[neighbour, opens >> CATEGORY_SHIFT] += change
    counts.context_counts[neighbour, ROOT] += change
    _count_word(counts, word, opens, change)


@inline
def _count_word(counts: AnchoredCounts, word: int, opens: int, change: int) -> None:
    _count_customer(counts, CATEGORY, opens >> CATEGORY_SHIFT, word, opens, change)
    update_mixture_inputs(counts, opens >> CATEGORY_SHIFT, word)
    if opens >> CATEGORY & 1:
        _count_customer(counts, SHARED, 0, word, opens, change)


@inline
def _update_table_list(counts: AnchoredCounts, dish: int, category: int, change: int) -> None:
    """Add a table of this category to a dish at NEIGHBOUR, or remove one."""
    first_tables = counts.first_tables
    tables = counts.tables
    if change > 0:
        table = first_tables[-1]
        first_tables[-1] = tables[table].next
        tables[table].category = category
        tables[table].next = first_tables[dish]
        first_tables[dish] = table
        return
    head = table = first_tables[dish]
    while tables[table].category != category:
        table = tables[table].next
    tables[table].category = tables[head].category  # so that it is the head that is freed
    first_tables[dish] = tables[head].next
    tables[head].next = first_tables[-1]
    first_tables[-1] = head


@inline
def _count_customer(counts: AnchoredCounts, level: int, context: int, outcome: int, opens: int, change: int) -> int:
    """Return the index of the dish."""
    dish_index = find_dish(counts, level, context, outcome)
    dish = counts.dishes[dish_index]
    restaurant = get_restaurant(counts, level, context)
    table_change = change * (opens >> level & 1)
    dish.context = context
    dish.outcome = outcome
    dish.customer_count += change
    restaurant.customer_count += change
    dish.table_count += table_change
    restaurant.table_count += table_change
    return dish_index
