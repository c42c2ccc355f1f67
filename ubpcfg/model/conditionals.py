"""From a draw of the collapsed sampler back to the sites of the Pyro model."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ubpcfg.errors import InputError
from ubpcfg.grammar.anchored.estimation import count_dirichlet_observations, list_customers
from ubpcfg.grammar.usage import Usage
from ubpcfg.model.anchored_generative import get_level_hyperparameters, sample_hierarchy
from ubpcfg.model.distributions import LogDirichlet, LogPitmanYor
from ubpcfg.model.draw import EMPTY, ROOT, Draw
from ubpcfg.model.space import Space

_EMPTY_STICK = ROOT  # marks the stick of an empty category; the root has no stick, so its index is free


class Sites(NamedTuple):
    """The result of `sample_sites`."""

    values: dict[str, Tensor]  # for the latent sites of `model`, but those of a sign prior
    draw: Draw  # the same draw, with its categories numbered in the order of the sticks, as the values have them


def sample_sites(space: Space, draw: Draw, rng: np.random.Generator | int | None = None) -> Sites:
    """Sample the sticks, σ, Φ and π from their conditional distribution given a draw's trees and β.

    If the number of categories was free, the order of their sticks is sampled too. `space.categories` then truncates
    the sticks, which is exact unless the categories in use have to be moved up to fit.

    Parameters
    ----------
    space
        The shapes of the sites, for the problem that `draw` belongs to.
    draw
        A draw of the sampler.
    rng
        A generator or a seed.

    Returns
    -------
    Sites
    """
    rng = np.random.default_rng(rng)
    settings = space.problem.settings
    if settings.max_categories not in (None, space.categories):
        raise InputError(f"the draw was made with max_categories = {settings.max_categories}, not {space.categories}")
    if settings.anchored:
        sample_family_sites = _sample_anchored_sites
    else:
        sample_family_sites = _sample_paper_sites
        draw = _relabel_in_stick_order(space, draw, rng)
    hyperparameter_values = torch.tensor(draw.hyperparameters, dtype=torch.double)
    hyperparameters = dict(zip(settings.hyperparameters, hyperparameter_values, strict=True))
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(int(rng.integers(2**62)))
        values = sample_family_sites(space, draw, hyperparameters)
    values |= {name: hyperparameters[name] for name in settings.learned_hyperparameters}
    if settings.learns_category_concentrations:
        values["concentrations"] = torch.tensor(draw.concentrations)
    return Sites(values, draw)


def _sample_paper_sites(space: Space, draw: Draw, hyperparameters: dict[str, Tensor]) -> dict[str, Tensor]:
    remaining_weights = draw.beta[::-1].cumsum()[::-1]
    values = {"sticks": torch.tensor(draw.beta[1:-1] / remaining_weights[1:-1])}
    for name, conditional in build_dirichlet_conditionals(space, draw).items():
        values[name] = conditional.sample()
    if space.problem.settings.prior == "pitman-yor":
        values |= _sample_pitman_yor_sites(space, draw, hyperparameters)
    return values


def _sample_anchored_sites(space: Space, draw: Draw, hyperparameters: dict[str, Tensor]) -> dict[str, Tensor]:
    customers = list_customers(space.problem, draw)

    def sample_process(name: str, level: int, log_base: Tensor) -> Tensor:
        contexts, items, opens_table = customers[level]
        customer_counts = np.zeros(log_base.shape)
        table_counts = np.zeros(log_base.shape)
        np.add.at(customer_counts, (contexts, items), 1)
        np.add.at(table_counts, (contexts, items), opens_table)
        discount, concentration = get_level_hyperparameters(hyperparameters, level)
        return _sample_pitman_yor_posterior(
            discount, concentration, log_base, torch.tensor(customer_counts), torch.tensor(table_counts)
        )

    pi_counts, sigma_counts = count_dirichlet_observations(space.problem, customers, space.categories)
    pseudo_count = hyperparameters["mixture_concentration"] / pi_counts.shape[1]
    log_pi = LogDirichlet((torch.tensor(pi_counts) + pseudo_count).log()).sample()
    log_sigma = LogDirichlet(torch.tensor(sigma_counts + 1.0).log()).sample()
    return sample_hierarchy(space, log_sigma, log_pi, _get_log_base(space, draw), sample_process)


def build_dirichlet_conditionals(space: Space, draw: Draw) -> dict[str, LogDirichlet]:
    """Return p(site | trees, β) for each site with a Dirichlet prior. `draw` must have the categories of `space`."""
    problem = space.problem
    use_counts = _count_signs(space, draw, min_opens=0)
    sigma_counts = torch.stack([counts.sum(1) for counts in use_counts.values()], 1)
    conditionals = {
        "log_sigma": LogDirichlet((1 + sigma_counts).log()),
        "log_pi": LogDirichlet(torch.tensor(_count_children(space, draw) + draw.beta[1:]).log()),
    }
    if problem.settings.prior == "dirichlet":
        for slot_count, counts in use_counts.items():
            concentrations = torch.tensor(draw.concentrations[:, None] * problem.base_mass[slot_count])
            log_pseudo_counts = concentrations.log() + _get_log_base(space, draw)[space.signs[slot_count]]
            conditionals[f"log_phi_{slot_count}"] = LogDirichlet(torch.logaddexp(counts.log(), log_pseudo_counts))
    return conditionals


def count_rules(space: Space, draw: Draw) -> tuple[Tensor, Tensor]:
    """Count the events in a draw's trees. Slot categories are numbered by size, and those past the last merged into it.

    Parameters
    ----------
    space
        The shapes of the parameters.
    draw
        A draw of the paper's family, with any number of categories.

    Returns
    -------
    torch.Tensor
        The uses by sign and category, like `Utterances.log_weights`.
    torch.Tensor
        The fillers by context and slot category, like `log_pi`.
    """
    sizes = np.bincount(draw.category)[1:]
    labels = np.append(ROOT, np.minimum(np.argsort(np.argsort(-sizes)) + 1, space.categories))
    draw = draw._replace(category=labels[draw.category])
    sign_counts = np.zeros((len(space.problem.inventory), space.categories + 1))
    is_node = draw.sign != EMPTY
    np.add.at(sign_counts, (draw.sign[is_node], draw.category[is_node]), 1)
    return torch.tensor(sign_counts), torch.tensor(_count_children(space, draw))


def _get_log_base(space: Space, draw: Draw) -> Tensor:
    return torch.tensor(space.problem.condition_on_draw(draw).log_base)


def _count_signs(space: Space, draw: Draw, min_opens: int) -> dict[int, Tensor]:
    """Count, by slot count, category and sign, the nodes that open a table at `min_opens` levels or more."""
    counts = np.zeros((space.categories + 1, len(space.problem.inventory)))
    is_counted = (draw.sign != EMPTY) & (draw.opens >= min_opens)
    np.add.at(counts, (draw.category[is_counted], draw.sign[is_counted]), 1)
    return {slot_count: torch.tensor(counts[:, signs]) for slot_count, signs in space.signs.items()}


def _count_children(space: Space, draw: Draw) -> np.ndarray:
    """Count the fillers by row of π and slot category."""
    usage = Usage.from_draw(space.problem, draw)
    contexts, pi_rows = space.automaton
    has_sign_families = len(contexts.family) > 0
    states = contexts.family[usage.signs[usage.sign]] if has_sign_families else usage.labels[usage.category]
    counts = np.zeros((space.contexts, space.categories + 1))
    for children in usage.labels[usage.children]:
        np.add.at(counts, (pi_rows[states], children), 1)
        states = contexts.next[states, children]
    return counts[:, 1:]


def _sample_pitman_yor_sites(space: Space, draw: Draw, hyperparameters: dict[str, Tensor]) -> dict[str, Tensor]:
    use_counts = _count_signs(space, draw, min_opens=0)
    table_counts = _count_signs(space, draw, min_opens=1)
    shared_table_counts = _count_signs(space, draw, min_opens=2)
    values = {}
    for slot_count, signs in space.signs.items():
        log_shared = _sample_pitman_yor_posterior(
            hyperparameters["shared_discount"],
            hyperparameters["shared_concentration"],
            _get_log_base(space, draw)[signs],
            table_counts[slot_count].sum(0),
            shared_table_counts[slot_count].sum(0),
        )
        values[f"log_shared_{slot_count}"] = log_shared
        values[f"log_phi_{slot_count}"] = _sample_pitman_yor_posterior(
            hyperparameters["discount"],
            torch.tensor(draw.concentrations),
            log_shared,
            use_counts[slot_count],
            table_counts[slot_count],
        )
    return values


def _sample_pitman_yor_posterior(
    discount: Tensor, concentration: Tensor, log_base: Tensor, customer_counts: Tensor, table_counts: Tensor
) -> Tensor:
    """Sample (dishes, remainder) ~ Dirichlet(n − d · t, θ + d · T), and divide the remainder by PY(d, θ + d · T)."""
    concentration = concentration + discount * table_counts.sum(-1)
    pseudo_counts = torch.cat([customer_counts - discount * table_counts, concentration[..., None]], -1)
    log_shares = LogDirichlet(pseudo_counts.log()).sample()
    log_remainder = log_shares[..., -1:] + LogPitmanYor(discount, concentration, log_base).sample()
    return torch.logaddexp(log_shares[..., :-1], log_remainder)


def _relabel_in_stick_order(space: Space, draw: Draw, rng: np.random.Generator) -> Draw:
    problem = space.problem
    stick_count = space.categories
    if problem.settings.max_categories is not None:
        return draw._replace(beta=draw.beta[: stick_count + 1], concentrations=draw.concentrations[: stick_count + 1])
    used = np.setdiff1d(draw.category, [ROOT])
    if stick_count <= len(used):
        raise InputError(
            f"the draw uses {len(used)} categories, so it needs at least {len(used) + 1}, not {stick_count}"
        )
    order, beta = _sample_stick_order(draw.beta, used, stick_count, rng)
    is_used = order != _EMPTY_STICK
    new_labels = np.zeros(len(draw.beta), np.int16)
    new_labels[order[is_used]] = np.flatnonzero(is_used) + 1
    concentrations = np.full(stick_count + 1, problem.concentration)
    if problem.settings.learn:  # those of the empty categories are sampled from the prior
        shape, rate = problem.hyperpriors["concentrations"].parameters
        concentrations = rate / rng.standard_gamma(shape, stick_count + 1)
    parents = np.append(ROOT, used)
    concentrations[new_labels[parents]] = draw.concentrations[parents]
    return draw._replace(category=new_labels[draw.category], beta=np.append(0.0, beta), concentrations=concentrations)


def _sample_stick_order(
    beta: np.ndarray, used: np.ndarray, stick_count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return the category and the weight of each stick, in size-biased order.

    An empty category takes a uniform share of the weight that the empty ones have left.
    """
    pending = used.tolist()
    order = []
    weights = []
    empty_weight = max(1 - beta[used].sum(), np.finfo(float).eps)
    for remaining_sticks in range(stick_count - 1, 0, -1):
        may_be_empty = remaining_sticks > len(pending)
        odds = np.append(beta[pending], empty_weight * may_be_empty)
        choice = rng.choice(len(odds), p=odds / odds.sum())
        if choice < len(pending):
            order.append(pending.pop(choice))
            weights.append(beta[order[-1]])
        else:
            order.append(_EMPTY_STICK)
            weights.append(empty_weight * rng.random())
            empty_weight -= weights[-1]
    return np.array([*order, _EMPTY_STICK]), np.array([*weights, empty_weight])
