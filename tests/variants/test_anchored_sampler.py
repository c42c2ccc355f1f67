"""The sampler of the anchored family against enumerated posteriors."""

import math
from collections import Counter
from functools import cache

import numpy as np
import pytest

from tests.sampler.checks import assert_marginals, count_distinct, create_chain
from tests.variants.cases import build_problem
from tests.variants.oracle import LEVELS, Franchise
from ubpcfg.grammar import read_training_trees
from ubpcfg.model.anchored import CATEGORY_SHIFT
from ubpcfg.model.draw import ROOT
from ubpcfg.sampler.anchored.moves.toggle import list_toggles
from ubpcfg.sampler.anchored.sweep import MOVES
from ubpcfg.sampler.chain import Chain, get_draw

pytestmark = pytest.mark.slow

DRAW_COUNT = 60_000
CASES = {
    "categories": ("a b, a b, a a, c b", {"max_categories": 2}),
    "three categories": ("a b, b b", {"max_categories": 3}),
    "item-based": ("a b, a a, c b", {"max_categories": 2, "exclusive_root_category": True}),
    "exclusive root": ("a b, b b", {"max_categories": 3, "exclusive_root_category": True}),
    "phrases": ("a b c, a b a, a b", {"max_categories": 1}),
    "reuse in a tree": ("a a a, a a b, a a", {"max_categories": 1}),
    "two slots": ("a c b c, a c b a, b c", {"max_categories": 1, "signs": "a, c, b _, a _ b _, a c b _, a _ b c"}),
    # Here `resample_trees` cannot change a tree, so it does not wash out what another move does to the tables.
    "one tree each": ("a a b, a b, a a, a c", {"max_categories": 1, "signs": "a, b, c, a _"}),
}


@cache
def enumerate_case(case):
    text, changes = CASES[case]
    problem = build_problem(text, **changes)
    return problem, Franchise(problem).compute_joint()


def summarize_state(state):
    """Signs, nodes, tables at each level, and the tables of the first category."""
    state = dict(state)
    uses = {key: n for key, n in state.items() if key[:2] == ("n", "slot")}
    tables = [sum(n for key, n in state.items() if key[:2] == ("t", level)) for level in LEVELS]
    first = sum(n for key, n in state.items() if key[:3] == ("n", "category", 1))
    return len({key[3] for key in uses}), sum(uses.values()), *tables, first


def summarize_trace(problem, trace):
    sign = trace.sign[:, problem.first_token_nodes]
    opens = trace.opens
    signs = count_distinct(sign, -1)
    tables = [(opens >> level & 1).sum(1) for level in LEVELS.values()]
    return signs, (sign >= 0).sum(1), *tables, (opens >> CATEGORY_SHIFT == 1).sum(1)


def assert_matches(case, chain):
    problem, joint = enumerate_case(case)
    chain.run(1, 1000)
    evidence = sum(joint.values())
    posterior = Counter()
    for state, probability in joint.items():
        posterior[summarize_state(state)] += probability / evidence
    assert_marginals(summarize_trace(problem, chain.run(DRAW_COUNT)), posterior)


@pytest.mark.parametrize("case", [case for case in CASES if case != "one tree each"])
def test_resample_trees(case):
    chain = create_chain(enumerate_case(case)[0], {move.name: move.name == "resample_trees" for move in MOVES})
    assert_matches(case, chain)
    proposed, accepted = chain.acceptance_counts["resample_trees"]
    assert 1000 < accepted <= proposed


@pytest.mark.parametrize(
    ("move", "case"),
    [
        ("resample_phrase_type", "phrases"),
        ("resample_phrase_type", "reuse in a tree"),
        ("resample_phrase_type", "two slots"),
        ("toggle_sign", "phrases"),
        ("toggle_sign", "reuse in a tree"),
        ("toggle_sign", "two slots"),
        ("resample_seating", "categories"),
        ("resample_seating", "reuse in a tree"),
        ("resample_seating", "one tree each"),
        ("resample_word_categories", "categories"),
        ("resample_word_categories", "three categories"),
        ("resample_word_categories", "exclusive root"),
        ("resample_table_categories", "exclusive root"),
        ("resample_table_categories", "categories"),
        ("resample_table_categories", "three categories"),
    ],
)
def test_other_moves(move, case):
    chain = create_chain(
        enumerate_case(case)[0], {move: {"toggle_sign": 60, "resample_word_categories": 9}.get(move, 3)}
    )
    assert_matches(case, chain)
    assert chain.acceptance_counts[move][1] > 500


@pytest.mark.parametrize("case", CASES)
def test_log_joint(case):
    """The enumeration does not tell apart the orders of the categories among a dish's tables."""
    problem, joint = enumerate_case(case)
    franchise = Franchise(problem)
    trace = create_chain(problem).run(50, 3)
    for index, log_joint in enumerate(trace.log_joint):
        state = franchise.convert_draw(get_draw(trace, index))
        orders = math.prod(math.factorial(n) for key, n in state.items() if key[:2] == ("t", "neighbour"))
        orders /= math.prod(math.factorial(n) for key, n in state.items() if key[0] == "label")
        assert math.log(joint[frozenset(state.items())] / orders) == pytest.approx(log_joint)


@pytest.fixture(scope="module")
def larger():
    """Large enough for the hash tables to have collisions, and for phrases to have many sites."""
    rng = np.random.default_rng(0)
    lines = [" ".join(rng.choice(list("abcdefgh"), rng.integers(1, 6), p=np.arange(8, 0, -1) / 36)) for _ in range(400)]
    return build_problem(",".join(lines), max_categories=4, max_slots=2)


@pytest.mark.parametrize("start", range(4))
def test_a_draw_holds_the_whole_state(larger, start):
    chain = create_chain(larger, start_index=start)
    trace = chain.run(1, 20)
    draw = get_draw(trace, 0)
    again = Chain(chain.tables, draw, chain.rng, dict.fromkeys(chain.rates, 0)).run(1)
    assert again.log_joint == pytest.approx(trace.log_joint, abs=1e-8)
    assert all(map(np.array_equal, get_draw(again, 0), draw, strict=True))


def test_the_tokens_of_an_utterance_share_a_tree_with_categories(larger):
    trees = read_training_trees(larger, get_draw(create_chain(larger).run(1, 20), 0))
    assert [tree.words for tree in trees] == list(larger.sentences)
    assert len(set(trees)) == len(larger.types) < len(trees)
    assert {tree.category for tree in trees} == {ROOT}
    assert {node.category for tree in trees for child in tree.children for node in child.iter_nodes()} <= {1, 2, 3, 4}


def test_the_longest_utterance_stays_in_range():
    words = " ".join(f"w{i}" for i in range(100))
    trace = create_chain(build_problem(f"{words}, w1 w2, w7", word_weight=0.01), start_index=0).run(1, 5)
    assert np.isfinite(trace.log_joint).all()


def test_a_sign_is_toggled_alone_and_with_its_twin():
    chain = create_chain(build_problem("a b, c a b, a b c, a b d, b d, d, d a"))
    inventory = chain.tables.problem.inventory
    phrases = chain.tables.phrases
    toggles = {
        tuple(inventory.text(sign) for sign in pair if sign >= 0) for *pair, _ in list_toggles(chain.tables).tolist()
    }
    assert {("a b",), ("a b _",), ("a b", "a b _")} <= toggles
    cohesion = dict(zip(map(inventory.text, range(len(inventory))), phrases.cohesion, strict=True))
    assert (cohesion["a b _"], cohesion["a _"]) == (2 / 5, 0)
