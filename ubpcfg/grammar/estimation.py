"""A draw's grammar: the posterior means of σ, Φ and π, given its trees and β, on a support."""

import numpy as np

from ubpcfg.errors import InputError
from ubpcfg.grammar.anchored.estimation import build_anchored_grammars
from ubpcfg.grammar.grammar import Grammar
from ubpcfg.grammar.tables import OUTSIDE, Lexicon, Tables, build_contexts
from ubpcfg.grammar.usage import Usage
from ubpcfg.model.draw import Draw
from ubpcfg.model.problem import Problem

SUPPORTS = ("signs", "rules", "candidates")


def check_support(support: str) -> None:
    """Raise `InputError` unless `support` is one of SUPPORTS."""
    if support not in SUPPORTS:
        raise InputError(f"there is no support {support!r}; choose from {', '.join(SUPPORTS)}")


def grammar_of(problem: Problem, draw: Draw, support: str = "signs") -> Grammar:
    """Build the grammar of a draw.

    Parameters
    ----------
    problem
        The model and its training data.
    draw
        A draw of the sampler for `problem`.
    support
        `signs` (those that the trees use, in any category), `rules` (the pairs of category and sign that they use) or
        `candidates` (the whole inventory, with one more category for all the empty ones).

    Returns
    -------
    Grammar
        Its categories keep the numbers that they have in the draw.
    """
    return build_grammars(problem, draw, [support])[0]


def build_grammars(problem: Problem, draw: Draw, supports: list[str]) -> list[Grammar]:
    """Return `grammar_of` for each of several supports, from one count of the draw's trees."""
    for support in supports:
        check_support(support)
    problem = problem.condition_on_draw(draw)
    if problem.settings.anchored:
        return [*build_anchored_grammars(problem, draw, supports)]
    usage = Usage.from_draw(problem, draw)
    hyperparameters = dict(zip(problem.settings.hyperparameters, draw.hyperparameters, strict=True))
    return [_build_grammar(usage, hyperparameters, support) for support in supports]


def _build_grammar(usage: Usage, hyperparameters: dict[str, float], support: str) -> Grammar:
    has_empty_category = support == "candidates" and usage.beta[-1] > 0
    column_count = len(usage.labels) if has_empty_category else len(usage.labels) - 1
    lexicon = _build_lexicon(usage, hyperparameters, support, column_count)
    has_sign_families = usage.problem.settings.children == "sign"
    families = np.append(np.zeros(lexicon.pooled), usage.families) if has_sign_families else np.zeros(0)
    contexts = build_contexts(usage.build_layers(column_count), usage.beta[:column_count], families)
    return Grammar(usage.problem.inventory, usage.labels[:column_count], Tables(lexicon, contexts))


def _build_lexicon(usage: Usage, hyperparameters: dict[str, float], support: str, column_count: int) -> Lexicon:
    """Tabulate σ_k(n) · Φ_{k,n}(s) = dish_weights[s, k] + backoff[n, k] · base(s).

    `base` is the distribution that the categories are centred on: P0, or the level that they share.
    """
    problem = usage.problem
    dishes = usage.dishes
    slot_counts = usage.slots
    dish_weights, backoff = _compute_posterior_means(usage, hyperparameters, column_count)
    log_base, log_unused_weights = _compute_log_category_base(usage, hyperparameters)
    base = np.exp(log_base)
    if support == "rules":
        dish_weights = dish_weights + backoff[slot_counts[dishes.sign], dishes.category] * base[dishes.sign]
        backoff = np.zeros_like(backoff)
    if support != "candidates":
        totals = np.bincount(dishes.category, dish_weights, column_count)
        totals += np.bincount(slot_counts, base, len(backoff)) @ backoff
        dish_weights = dish_weights / totals[dishes.category]
        backoff = backoff / totals

    # With `candidates`, the unused signs with each number of slots share one of the first entries.
    pooled_count = len(backoff) if support == "candidates" else 0
    entries = np.full(len(problem.inventory), problem.inventory.slots if pooled_count else OUTSIDE, np.int32)
    entries[usage.signs] = pooled_count + np.arange(len(slot_counts))
    dish_entries = pooled_count + dishes.sign
    log_entry_base = np.append(log_unused_weights[:pooled_count], log_base)[:, None]
    log_scale = np.full((len(log_entry_base), 2), -np.inf if support == "rules" else log_entry_base)
    log_scale[dish_entries, np.minimum(dishes.category, 1)] = 0

    weight = backoff.take(np.append(np.arange(pooled_count), slot_counts), axis=0)
    if support != "rules":
        scaled_base = np.exp(log_entry_base - log_scale)
        root_weight = weight[:, 0] * scaled_base[:, 0]
        weight *= scaled_base[:, 1:]
        weight[:, 0] = root_weight
    weight[dish_entries, dishes.category] += dish_weights
    return Lexicon(entries, weight, log_scale, pooled_count, problem.log_base)


def _compute_posterior_means(
    usage: Usage, hyperparameters: dict[str, float], column_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return σ · (uses − d · tables) / (N + α) by dish, and σ · (α + d · T) / (N + α) by slot count and category."""
    problem = usage.problem
    dishes = usage.dishes
    discount = hyperparameters.get("discount", 0.0)
    concentrations = np.outer(problem.base_mass, usage.concentrations[:column_count])
    restaurants = usage.slots[dishes.sign] * column_count + dishes.category
    customer_counts = np.bincount(restaurants, dishes.uses, concentrations.size).reshape(-1, column_count)
    table_counts = np.bincount(restaurants, dishes.tables, concentrations.size).reshape(-1, column_count)
    sigma_counts = customer_counts + (problem.candidate_counts > 0)[:, None]
    unit_weights = sigma_counts / sigma_counts.sum(0) / (customer_counts + concentrations)
    dish_weights = unit_weights.ravel()[restaurants] * (dishes.uses - discount * dishes.tables)
    return dish_weights, unit_weights * (concentrations + discount * table_counts)


def _compute_log_category_base(usage: Usage, hyperparameters: dict[str, float]) -> tuple[np.ndarray, np.ndarray]:
    """Return the log of the categories' base measure by sign in use, and by slot count its log weight on P0."""
    problem = usage.problem
    slot_counts = usage.slots
    log_base = problem.log_base[usage.signs]
    restaurant_count = len(problem.base_mass)
    if problem.settings.prior == "dirichlet":
        return log_base, np.zeros(restaurant_count)
    discount = hyperparameters["shared_discount"]
    concentrations = hyperparameters["shared_concentration"] * problem.base_mass
    customer_counts = np.bincount(usage.sign, usage.opens > 0)
    table_counts = np.bincount(usage.sign, usage.opens > 1)
    totals = np.bincount(slot_counts, customer_counts, restaurant_count) + concentrations
    table_totals = np.bincount(slot_counts, table_counts, restaurant_count)
    log_backoff = np.log((concentrations + discount * table_totals) / totals)
    log_dish_weights = np.log((customer_counts - discount * table_counts) / totals[slot_counts])
    return np.logaddexp(log_dish_weights, log_backoff[slot_counts] + log_base), log_backoff
