"""The numbers that summarise a draw. None depends on how its categories are labelled."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ubpcfg.model.draw import EMPTY, ROOT, Draw
from ubpcfg.model.problem import Problem

MAJOR_PERCENT = 1  # a major category fills at least this percentage of the slots


def compute_quantities(problem: Problem, draw: Draw, log_joint: float) -> dict[str, float]:
    """Return by name the counts of signs and categories, the filled slots per utterance and the learned values."""
    is_node = draw.sign != EMPTY
    use_counts = np.bincount(draw.category[is_node])[ROOT + 1 :]
    use_counts = use_counts[use_counts > 0]
    quantities = {
        "signs": int(np.count_nonzero(np.bincount(draw.sign[is_node]))),
        "categories": len(use_counts),
        "major_categories": int(np.count_nonzero(100 * use_counts >= MAJOR_PERCENT * use_counts.sum())),
        "inserts": float(use_counts.sum() / len(problem.sentences)),
        "log_joint": float(log_joint),
    }
    settings = problem.settings
    if settings.learns_category_concentrations:
        quantities["concentration"] = _compute_mean_concentration(draw)
        quantities["root_concentration"] = float(draw.concentrations[ROOT])
    hyperparameters = dict(zip(settings.hyperparameters, draw.hyperparameters.tolist(), strict=True))
    quantities |= {name: hyperparameters[name] for name in settings.learned_hyperparameters}
    return quantities


def list_element_names(site: str, shape: Sequence[int]) -> list[str]:
    """Return the quantity of each element of a latent site, labelled as in ArviZ: `w`, or `w[0]`, or `w[0, 1]`."""
    return [f"{site}{list(index)}" if index else site for index in np.ndindex(*shape)]


def flatten_site(site: str, values: np.ndarray) -> dict[str, float]:
    """Return a site's value as scalar quantities."""
    return dict(zip(list_element_names(site, values.shape), values.ravel().tolist(), strict=True))


def stack_sites(quantities: Mapping[str, Any], site_shapes: Mapping[str, Sequence[int]]) -> dict[str, np.ndarray]:
    """Join the quantities of each site's elements along new last axes, and copy the other quantities."""
    element_names = {site: list_element_names(site, shape) for site, shape in site_shapes.items()}
    sites_by_element = {name: site for site, names in element_names.items() for name in names}
    variables = {}
    for name in dict.fromkeys(sites_by_element.get(name, name) for name in quantities):
        values = np.stack([quantities[element] for element in element_names.get(name, [name])], axis=-1)
        variables[name] = values.reshape((*values.shape[:-1], *site_shapes.get(name, ())))
    return variables


def _compute_mean_concentration(draw: Draw) -> float:
    """Return the geometric mean of the slot categories' concentrations, weighted by their uses plus β."""
    weights = np.bincount(draw.category, minlength=len(draw.beta)) + draw.beta
    return float(np.exp(np.average(np.log(draw.concentrations[1:]), weights=weights[1:])))
