"""The search for a model's most probable orders. It gets sorted bags of words, and never the true order."""

from collections.abc import Callable, Iterable, Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ubpcfg.rivals.scores import count_orders
from ubpcfg.signs.inventory import Sentence

Bag = tuple[str, ...]
"""An utterance's words, sorted."""

TIE_TOLERANCE = 1e-9
"""Log probabilities this close are tied, since equal products of the same factors differ by rounding."""

_BATCH_SIZE = 20_000  # orders scored in one call, which bounds the memory of their charts
_START_COUNT = 48  # random orders from which a local search starts
_BEAM_WIDTH = 4


class OrderModel(NamedTuple):
    """A model as the search sees it."""

    score_orders: Callable[[list[Sentence]], np.ndarray]  # log probabilities, up to a constant for each bag
    max_enumerated: int  # the most orders of one bag that it is feasible to score
    list_candidates: Callable[[Bag], list[Sentence] | None] | None = None  # orders that include all the best, if known


class BestOrders(NamedTuple):
    """The result for one bag."""

    orders: list[Sentence]  # those tied for the highest probability; empty if none has a probability
    log_prob: float
    exact: bool


def find_best_orders(model: OrderModel, bags: Iterable[Sentence]) -> dict[Bag, BestOrders]:
    """Search each bag: by enumeration if it has few orders, else from the model's candidates, else by local search.

    Parameters
    ----------
    model
        The model.
    bags
        The words of each utterance. The result depends neither on their order nor on that of the bags.

    Returns
    -------
    dict
        By sorted bag.
    """
    inexact_bags = []

    def generate_candidates() -> Iterator[tuple[Bag, list[Sentence]]]:
        for bag in sorted({tuple(sorted(words)) for words in bags}):
            if count_orders(bag) <= model.max_enumerated:
                yield bag, _enumerate_orders(bag)
            elif model.list_candidates and (candidates := model.list_candidates(bag)):
                yield bag, candidates
            else:
                inexact_bags.append(bag)

    results = {bag: _select_best(scores, exact=True) for bag, scores in _score_candidates(model, generate_candidates())}
    return results | _search_locally(model, inexact_bags)


def _enumerate_orders(bag: Bag) -> list[Sentence]:
    """Return the distinct orders, sorted. Inserting one word at a time never lists the N! orders of repeated words."""
    orders: set[Sentence] = {()}
    for length, word in enumerate(bag):
        orders = {(*order[:index], word, *order[index:]) for order in orders for index in range(length + 1)}
    return sorted(orders)


def _search_locally(model: OrderModel, bags: list[Bag]) -> dict[Bag, BestOrders]:
    """Score the neighbours of each bag's `_BEAM_WIDTH` best orders, until those orders stay the same."""
    scores: dict[Bag, dict[Sentence, float]] = {bag: {} for bag in bags}
    expanded: set[Sentence] = set()
    pending = {bag: _sample_orders(bag) for bag in bags}
    results = {}
    while pending:
        for bag, new_scores in _score_candidates(model, list(pending.items())):
            bag_scores = scores[bag]
            bag_scores |= new_scores
            beam = set(sorted(bag_scores, key=bag_scores.__getitem__, reverse=True)[:_BEAM_WIDTH])
            neighbours = {neighbour for order in beam - expanded for neighbour in _swap_blocks(order)}
            expanded |= beam
            pending[bag] = sorted(neighbours - bag_scores.keys())
            if not pending[bag]:
                del pending[bag]
                results[bag] = _select_best(scores.pop(bag), exact=False)
    return results


def _sample_orders(bag: Bag) -> list[Sentence]:
    rng = np.random.default_rng(0)
    return sorted({tuple(bag[index] for index in rng.permutation(len(bag))) for _ in range(_START_COUNT)})


def _swap_blocks(order: Sentence) -> Iterator[Sentence]:
    """Yield the orders made by swapping two adjacent substrings, that is by moving any substring anywhere."""
    for start, middle, end in combinations(range(len(order) + 1), 3):
        yield order[:start] + order[middle:end] + order[start:middle] + order[end:]


def _score_candidates(
    model: OrderModel, candidates: Iterable[tuple[Bag, list[Sentence]]]
) -> Iterator[tuple[Bag, dict[Sentence, float]]]:
    """Yield each bag with the log probabilities of its candidates."""
    for batch in _collect_batches(candidates):
        log_probs = iter(model.score_orders([order for _, orders in batch for order in orders]).tolist())
        for bag, orders in batch:
            yield bag, {order: next(log_probs) for order in orders}


def _collect_batches(candidates: Iterable[tuple[Bag, list[Sentence]]]) -> Iterator[list[tuple[Bag, list[Sentence]]]]:
    batch = []
    order_count = 0
    for bag, orders in candidates:
        batch.append((bag, orders))
        order_count += len(orders)
        if order_count >= _BATCH_SIZE:
            yield batch
            batch = []
            order_count = 0
    if batch:
        yield batch


def _select_best(scores: dict[Sentence, float], exact: bool) -> BestOrders:
    log_prob = max(scores.values())
    return BestOrders(sorted(order for order in scores if scores[order] > log_prob - TIE_TOLERANCE), log_prob, exact)
