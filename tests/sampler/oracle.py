"""The exact posterior of a tiny corpus, by enumeration. It shares only the inventory and P0 with the sampler."""

import math
from collections import Counter, defaultdict
from functools import cache
from itertools import combinations_with_replacement, product

import numpy as np
from scipy.special import roots_genlaguerre

from ubpcfg.model.settings import CONCENTRATION_SHAPE


def derivations(words, signs):
    """Every tree of `words` as (sign number, child trees)."""
    return [
        (number, children)
        for number, symbols in enumerate(signs)
        for fillers in _match_symbols(symbols, words)
        for children in product(*(derivations(filler, signs) for filler in fillers))
    ]


def _match_symbols(symbols, words):
    if not symbols or not words:
        return [] if symbols or words else [()]
    if symbols[0] is not None:
        return _match_symbols(symbols[1:], words[1:]) if symbols[0] == words[0] else []
    return [(words[:n], *rest) for n in range(1, len(words) + 1) for rest in _match_symbols(symbols[1:], words[n:])]


def _list_partitions(n):
    """Labellings of n slots up to renaming."""
    labellings = [()]
    for _ in range(n):
        labellings = [(*done, label) for done in labellings for label in range(1, max(done, default=0) + 2)]
    return labellings


def _count_nodes(tree):
    return 1 + sum(map(_count_nodes, tree[1]))


def _list_rules(tree, category, labels):
    children = tuple(next(labels) for _ in tree[1])
    below = [rule for child, label in zip(tree[1], children, strict=True) for rule in _list_rules(child, label, labels)]
    return [(category, tree[0], children), *below]


def _compute_rising(start, n, step=1.0):
    return math.prod(start + i * step for i in range(n))


@cache
def _compute_seating_weights(n, discount):
    """By number of tables, the summed weight of all ways to seat n customers."""
    if n == 0:
        return {0: 1.0}
    weights = defaultdict(float)
    for tables, weight in _compute_seating_weights(n - 1, discount).items():
        weights[tables + 1] += weight
        weights[tables] += weight * (n - 1 - tables * discount)
    return {tables: weight for tables, weight in weights.items() if weight}


def _list_table_counts(counts, discount):
    """Every choice of tables for a Counter of customers, with its weight."""
    for choice in product(*(_compute_seating_weights(n, discount).items() for n in counts.values())):
        yield dict(zip(counts, (tables for tables, _ in choice), strict=True)), math.prod(w for _, w in choice)


def _sum_by(counts, key):
    totals = Counter()
    for item, n in counts.items():
        totals[key(item)] += n
    return totals


@cache
def _compute_children_probability(slots, size):
    """p(child categories) with π and β integrated out. `slots` holds (context, category) pairs."""
    counts, total = Counter(slots), 0.0
    for tables, weight in _list_table_counts(counts, 0.0):
        m = _sum_by(tables, lambda pair: pair[1])
        if size is None:  # the Chinese restaurant probability of this partition of the tables
            weight *= math.prod(math.factorial(n - 1) for n in m.values()) / math.factorial(m.total())
        for stick in range(1, size or 0):
            later = sum(n for label, n in m.items() if label > stick)
            weight *= math.factorial(m[stick]) * math.factorial(later) / math.factorial(m[stick] + later + 1)
        total += weight
    return total / math.prod(map(math.factorial, _sum_by(counts, lambda pair: pair[0]).values()))


def _compute_signs_probability(problem, uses, hyperparameters, get_prior):
    """p(signs) with σ, Φ and each category's α integrated out. `uses` holds (category, sign) pairs."""
    slot_counts = problem.inventory.slots
    base = np.exp(problem.log_base)
    counts = Counter(uses)

    def get_restaurant(use):
        return use[0], slot_counts[use[1]]

    def integrate_concentrations(compute_factors):
        """`compute_factors` gives one category's factors at each node of its prior."""
        priors = {category: get_prior(category) for category, _ in counts}
        return math.prod(weights @ compute_factors(category, nodes) for category, (nodes, weights) in priors.items())

    def compute_restaurants(customers, tables, concentration, discount):
        opened = math.prod(_compute_rising(concentration, count, discount) for count in tables.values())
        return opened / math.prod(_compute_rising(concentration, count) for count in customers.values())

    def select_category(values, category):
        return {key: value for key, value in values.items() if key[0] == category}

    customers = _sum_by(counts, get_restaurant)
    sigma = math.prod(map(math.factorial, customers.values()))
    sigma /= math.prod(_compute_rising(len(set(slot_counts)), n) for n in _sum_by(counts, lambda use: use[0]).values())
    if problem.settings.prior == "dirichlet":
        mass = {n: sum(slot_counts == n) if problem.settings.base == "flat" else 1 for n in set(slot_counts)}

        def compute_dirichlet_factors(category, alpha):
            dishes = select_category(counts, category).items()
            totals = select_category(customers, category).items()
            numerator = math.prod(
                _compute_rising(alpha * mass[slot_counts[sign]] * base[sign], n) for (_, sign), n in dishes
            )
            return numerator / math.prod(_compute_rising(alpha * mass[n], total) for (_, n), total in totals)

        return sigma * integrate_concentrations(compute_dirichlet_factors)

    total = 0.0
    for tables, weight in _list_table_counts(counts, hyperparameters[1]):
        table_totals = _sum_by(tables, get_restaurant)
        weight *= integrate_concentrations(
            lambda category, alpha, table_totals=table_totals: compute_restaurants(
                select_category(customers, category), select_category(table_totals, category), alpha, hyperparameters[1]
            )
        )
        shared = _sum_by(tables, lambda use: use[1])
        for shared_tables, shared_weight in _list_table_counts(shared, hyperparameters[3]):
            shared_weight *= math.prod(base[sign] ** count for sign, count in shared_tables.items())
            totals = (_sum_by(values, slot_counts.__getitem__) for values in (shared, shared_tables))
            total += weight * shared_weight * compute_restaurants(*totals, *hyperparameters[2:])
    return sigma * total


def get_concentration_prior(settings):
    """The nodes and weights of a quadrature rule for one category's α."""
    if not settings.learn:
        return np.array([settings.concentration]), np.ones(1)
    nodes, weights = roots_genlaguerre(12, CONCENTRATION_SHAPE - 1)
    return CONCENTRATION_SHAPE * settings.concentration / nodes, weights / weights.sum()


def _get_context(children, category, sign, earlier):
    by_setting = {"all": (category, *earlier), "last": (category, *earlier[-1:]), "parent": (category,)}
    return by_setting.get(children, (sign, len(earlier)))


def enumerate_posterior(problem, hyperparameters=None, priors_by_category=None):
    """The evidence, and the posterior of (signs, categories, inserts, uses of category 1 if the number is fixed)."""
    settings, size = problem.settings, problem.settings.max_categories
    hyperparameters = hyperparameters or list(settings.hyperparameters.values())
    signs = [problem.inventory.get_symbols(sign) for sign in range(len(problem.inventory))]
    by_type = [combinations_with_replacement(derivations(words, signs), n) for words, n in problem.types.items()]
    prior = get_concentration_prior(settings)

    def get_prior(category):
        return (priors_by_category or {}).get(category, prior)

    signs_probability = cache(lambda uses: _compute_signs_probability(problem, uses, hyperparameters, get_prior))
    weights = defaultdict(float)
    for groups in product(*by_type):
        orders = math.prod(math.factorial(len(g)) / math.prod(map(math.factorial, Counter(g).values())) for g in groups)
        trees = [tree for group in groups for tree in group]
        inserts = sum(map(_count_nodes, trees)) - len(trees)
        for labels in product(range(1, size + 1), repeat=inserts) if size else _list_partitions(inserts):
            unused = iter(labels)
            rules = [rule for tree in trees for rule in _list_rules(tree, 0, unused)]
            slots = [(_get_context(settings.children, k, s, cs[:i]), c) for k, s, cs in rules for i, c in enumerate(cs)]
            weight = orders * signs_probability(tuple(sorted(rule[:2] for rule in rules)))
            weight *= _compute_children_probability(tuple(sorted(slots)), size)
            weights[len({rule[1] for rule in rules}), len(set(labels)), inserts, labels.count(1) if size else 0] += (
                weight
            )
    evidence = sum(weights.values())
    return evidence, {summary: weight / evidence for summary, weight in weights.items()}
