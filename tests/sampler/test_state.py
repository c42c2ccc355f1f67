"""On a corpus too large to enumerate, the counts that the moves keep are still those of the trees."""

from collections import Counter

import numpy as np
import pytest
from scipy.special import gammaln

from ubpcfg.grammar import read_training_trees
from ubpcfg.model.draw import EMPTY
from ubpcfg.model.problem import Problem
from ubpcfg.model.settings import Settings
from ubpcfg.sampler.chain import Chain, get_draw
from ubpcfg.sampler.core.tables import SamplerTables
from ubpcfg.sampler.starts import STARTS, create_initial_draw


def run_short_chain(**changes):
    rng = np.random.default_rng(0)
    words, probabilities = list("abcdefghijkl"), np.arange(12, 0, -1) / 78
    sentences = [tuple(map(str, rng.choice(words, rng.integers(1, 6), p=probabilities))) for _ in range(200)]
    problem = Problem.of(sentences + 2 * sentences[:40], Settings.of(concentration=5.0, **changes))
    chain = Chain(SamplerTables(problem), create_initial_draw(problem, STARTS[1], rng), rng, {"swap_rare_sign": 5})
    trace = chain.run(1, 30)
    proposed, accepted = chain.acceptance_counts["swap_rare_sign"]
    assert 0 < accepted < proposed
    return chain, get_draw(trace, 0), trace.log_joint[0]


def compute_log_polya(pairs, pseudo_count, total):
    """The log probability of a sequence of (context, outcome), with a Dirichlet distribution for each context."""
    cells, rows = Counter(pairs), np.array(list(Counter(context for context, _ in pairs).values()))
    own = sum(gammaln(pseudo_count(outcome) + n) - gammaln(pseudo_count(outcome)) for (_, outcome), n in cells.items())
    return own - (gammaln(total + rows) - gammaln(total)).sum()


@pytest.mark.parametrize("categories", [None, 3])
def test_the_log_joint_has_its_closed_form(categories):
    chain, draw, log_joint = run_short_chain(max_categories=categories, learn=True)
    problem, used = chain.tables.problem, draw.sign != EMPTY
    trees = read_training_trees(problem, draw)
    assert [tree.words for tree in trees] == list(problem.sentences)
    nodes = list(zip(draw.category[used], problem.inventory.slots[draw.sign[used]], draw.sign[used], strict=True))
    families = [[node.category, *(c.category for c in node.children)] for tree in trees for node in tree.iter_nodes()]
    children = [(tuple(family[:i]), family[i]) for family in families for i in range(1, len(family))]
    expected = compute_log_polya(
        [(k, n) for k, n, _ in nodes], lambda _: 1.0, np.count_nonzero(problem.candidate_counts)
    )
    for category in np.unique(draw.category):
        alpha = draw.concentrations[category]
        uses = [(n, s) for k, n, s in nodes if k == category]
        expected += compute_log_polya(uses, (alpha * np.exp(problem.log_base)).__getitem__, alpha)
    assert log_joint == pytest.approx(expected + compute_log_polya(children, draw.beta.__getitem__, 1.0), abs=1e-6)


def test_a_draw_holds_the_tables_of_a_pitman_yor_prior():
    chain, draw, log_joint = run_short_chain(prior="pitman-yor", children="sign", max_categories=1)
    idle = dict.fromkeys(chain.rates, 0)
    assert Chain(chain.tables, draw, chain.rng, idle).run(1).log_joint[0] == pytest.approx(log_joint, abs=1e-6)
