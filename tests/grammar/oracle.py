"""Small problems, arbitrary draws for them, and their grammars written out tree by tree from the definitions.

A labelled tree is (category, sign index, child trees).
"""

import math
from collections import Counter, defaultdict
from functools import cache
from itertools import product

import numpy as np

from tests.sampler.oracle import derivations
from ubpcfg.model.draw import EMPTY, ROOT, Draw
from ubpcfg.model.problem import Problem
from ubpcfg.model.settings import Settings

CHILDREN = ["all", "last", "parent", "sign"]
PRIORS = ["dirichlet", "pitman-yor"]


def split_sentences(text):
    return [tuple(line.split()) for line in text.split(",")]


TRAIN = split_sentences("p a q b r, p a q b r, q a p b p, a b, p, q, r, p a q, r a p, a b, q b, b r, a a b, r a q b q")
TRAIN += split_sentences("p a q b r, q a p b p, r a q b q, p a p b p, r a q b q")
TEST = split_sentences("p a q b r, r a r b p, a b, p, b, a a a b, a q a p b r, q b r, p q, p z, r b")


@cache
def build_problem(**changes):
    return Problem.of(TRAIN, Settings.of(**{"concentration": 2.0} | changes))


@cache
def list_unlabelled_trees(problem, words):
    return derivations(words, [problem.inventory.get_symbols(sign) for sign in range(len(problem.inventory))])


def list_labellings(tree, category, labels):
    options = [[item for label in labels for item in list_labellings(child, label, labels)] for child in tree[1]]
    return [(category, tree[0], children) for children in product(*options)]


def list_labelled_trees(problem, words, labels):
    return [item for tree in list_unlabelled_trees(problem, words) for item in list_labellings(tree, ROOT, labels)]


def list_nodes(tree):
    return [tree, *(node for child in tree[2] for node in list_nodes(child))]


def convert_tree(tree):
    """A `Tree` in this module's form."""
    return tree.category, tree.sign_index, tuple(map(convert_tree, tree.children))


def create_arbitrary_draw(problem, seed, labels=(1, 3, 4)):
    """Any state that the sampler could be in, with its trees. β has gaps, stale entries and padding."""
    rng = np.random.default_rng(seed)

    def assign_labels(tree, category):
        return category, tree[0], tuple(assign_labels(child, int(rng.choice(labels))) for child in tree[1])

    options = [list_unlabelled_trees(problem, words) for words in sorted(problem.sentences)]
    slots = [np.array([len(children) for _, children in item]) for item in options]
    odds = [3.0**item / np.bincount(item)[item] for item in slots]  # so that the later slots' contexts are used too
    trees = [
        assign_labels(item[rng.choice(len(p), p=p / p.sum())], ROOT) for item, p in zip(options, odds, strict=True)
    ]
    sign, category, opens = (np.full(problem.starts[-1], *fill) for fill in [(EMPTY, "i4"), (ROOT, "i2"), (0, "i1")])
    seen = set()
    for start, tree in zip(problem.starts, trees, strict=False):
        for index, (k, s, _) in enumerate(list_nodes(tree), start):
            sign[index] = s
            category[index] = k
            if problem.settings.prior == "pitman-yor":
                opens[index] = rng.integers(0 if (k, s) in seen else 1 if s in seen else 2, 3)
            seen |= {(k, s), s}
    beta = np.pad(rng.dirichlet(np.full(problem.settings.max_categories or max(labels) + 1, 2.0)), (1, 2))
    hyperparameters = np.array([1.7, 0.4, 2.5, 0.2][: len(problem.settings.hyperparameters)])
    concentrations = rng.uniform(0.5, 4.0, len(beta))
    return Draw(sign, category, opens, beta, hyperparameters, concentrations), trees


def list_contexts(kind, node):
    """(context, category) for each of the node's slots."""
    parent, sign, children = node
    labels = tuple(child[0] for child in children)
    for i, label in enumerate(labels):
        by_kind = {"all": (parent, *labels[:i]), "last": (parent, *labels[:i][-1:]), "parent": (parent,)}
        yield by_kind.get(kind, (sign, i)), label


class ReferenceGrammar:
    """The grammar of a draw."""

    def __init__(self, problem, draw, trees, support):
        self.problem = problem
        all_nodes = [node for tree in trees for node in list_nodes(tree)]
        self.uses = [
            (node[0], node[1], opens) for node, opens in zip(all_nodes, draw.opens[draw.sign >= 0], strict=True)
        ]
        self.hyperparameters = [*draw.hyperparameters, 0, 0, 0][1:4]
        self.concentrations = draw.concentrations
        self.beta = {k: draw.beta[k] for k, _, _ in self.uses if k != ROOT}
        if support == "candidates" and len(self.beta) != problem.settings.max_categories:
            self.beta[EMPTY] = 1 - sum(self.beta.values())
        self.children = defaultdict(Counter)
        for context, label in (pair for node in all_nodes for pair in list_contexts(problem.settings.children, node)):
            self.children[context][label] += 1
        self.signs = {}
        for k in [ROOT, *self.beta]:
            supported_signs = {s for c, s, _ in self.uses if c == k or support == "signs"}
            weights = {
                s: self.compute_posterior_mean(k, s)
                for s in (range(len(problem.inventory)) if support == "candidates" else supported_signs)
            }
            total = 1 if support == "candidates" else sum(weights.values())
            self.signs |= {(k, s): weight / total for s, weight in weights.items()}

    def compute_posterior_mean(self, category, sign):
        problem = self.problem
        slots = problem.inventory.slots
        discount, shared_concentration, shared_discount = self.hyperparameters
        concentration = self.concentrations[category]
        same_arity_uses = [use for use in self.uses if slots[use[1]] == slots[sign]]
        base = math.exp(problem.log_base[sign])
        if problem.settings.prior == "pitman-yor":
            customers = [(s, opens == 2) for _, s, opens in same_arity_uses if opens]
            base = _compute_predictive(customers, sign, shared_concentration, shared_discount, base)
        elif problem.settings.base == "flat":
            concentration *= np.count_nonzero(slots == slots[sign])
        customers = [(s, opens > 0) for k, s, opens in same_arity_uses if k == category]
        sigma = (len(customers) + 1) / (sum(k == category for k, _, _ in self.uses) + len(set(slots)))
        return sigma * _compute_predictive(customers, sign, concentration, discount, base)

    def compute_probability(self, tree):
        total = 1.0
        for node in list_nodes(tree):
            total *= self.signs.get(node[:2], 0.0)
            for context, label in list_contexts(self.problem.settings.children, node):
                counts = self.children[context]
                total *= (counts[label] + self.beta[label]) / (counts.total() + sum(self.beta.values()))
        return total

    def list_parses(self, words):
        """The probability of each tree that has one."""
        supported_signs = {sign for _, sign in self.signs}
        usable = [
            tree for tree in list_unlabelled_trees(self.problem, words) if _collect_signs(tree) <= supported_signs
        ]
        trees = [item for tree in usable for item in list_labellings(tree, ROOT, self.beta)]
        return {tree: probability for tree in trees if (probability := self.compute_probability(tree)) > 0}


def _collect_signs(tree):
    return {tree[0]}.union(*map(_collect_signs, tree[1]))


def _compute_predictive(customers, sign, concentration, discount, base):
    dish_weight = sum(1 - discount * opens for s, opens in customers if s == sign)
    return (dish_weight + (concentration + discount * sum(opens for _, opens in customers)) * base) / (
        len(customers) + concentration
    )
