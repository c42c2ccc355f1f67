"""Overdispersed initial states, so that agreement between chains is evidence of convergence."""

from typing import NamedTuple

import numpy as np

from ubpcfg.model.draw import Draw
from ubpcfg.model.problem import Problem
from ubpcfg.sampler.core.initial_trees import decode_extreme_trees, draw_sign_categories
from ubpcfg.sampler.families import get_family

MANY_CATEGORY_COUNT = 30


class Start(NamedTuple):
    split: bool  # trees with the most signs possible, or else with the fewest
    many: bool  # signs assigned at random to MANY_CATEGORY_COUNT categories, or else all to one

    def __str__(self) -> str:
        return f"{'split' if self.split else 'memorised'}, {'many categories' if self.many else 'one category'}"


STARTS = (Start(False, False), Start(True, True), Start(False, True), Start(True, False))


def create_initial_draw(problem: Problem, start: Start, rng: np.random.Generator) -> Draw:
    """Return a random state of the kind that `start` describes."""
    settings = problem.settings
    signs = decode_extreme_trees(problem, start.split, rng)
    last_category = settings.first_slot_category
    if start.many:
        last_category = min(MANY_CATEGORY_COUNT, settings.max_categories or MANY_CATEGORY_COUNT)
    categories = draw_sign_categories(problem, signs, last_category, rng)
    beta = np.append(0, rng.dirichlet(np.ones(settings.max_categories or last_category)))
    return Draw(
        sign=signs,
        category=categories,
        opens=get_family(settings).create_initial_opens(problem, signs, categories),
        beta=beta,
        hyperparameters=np.array(list(problem.hyperparameters.values())),
        concentrations=np.full(len(beta), problem.concentration),
    )
