"""The anchored family written as a plain Chinese restaurant franchise. It shares only the inventory with the product.

A state is a Counter. ("n", level, context, item) counts customers, ("t", level, context, item) tables, and
("label", neighbour, word, category) the tables of that category.
"""

import math
from collections import Counter, defaultdict
from itertools import product

from tests.sampler.oracle import derivations
from ubpcfg.model.anchored import CATEGORY, CATEGORY_SHIFT, FILLER, FRAME, NEIGHBOUR, SHARED
from ubpcfg.model.draw import EMPTY

LEVELS = {"category": CATEGORY, "shared": SHARED, "slot": FILLER, "neighbour": NEIGHBOUR, "frame": FRAME}
ROOT = (None, 0, None)  # a slot is its sign, its number and the word before it


class Franchise:
    def __init__(self, problem, **changes):
        self.problem = problem
        self.settings = problem.settings.model_copy(update=changes)
        self.signs = [problem.inventory.get_symbols(sign) for sign in range(len(problem.inventory))]
        self.words = problem.inventory.words
        self.category_count = self.settings.max_categories
        word_counts = Counter(word for words in set(problem.sentences) for word in words)
        weights = [
            math.prod(
                self.settings.word_weight * word_counts[word] / word_counts.total() for word in symbols[1:] if word
            )
            for symbols in self.signs
        ]
        kinds = [(symbols[0], None in symbols) for symbols in self.signs]
        self.base = [
            weight / sum(other for other, other_kind in zip(weights, kinds, strict=True) if other_kind == kind)
            for weight, kind in zip(weights, kinds, strict=True)
        ]

    def list_fillers(self, tree, slot=ROOT):
        """Each node's slot and sign, in preorder."""
        sign, children = tree
        before = [self.signs[sign][i - 1] for i, word in enumerate(self.signs[sign]) if word is None]
        below = (self.list_fillers(child, (sign, i, before[i])) for i, child in enumerate(children))
        return [(slot, sign), *(filler for fillers in below for filler in fillers)]

    def _seat_customer(self, state, level, context, item, base_seatings):
        """Each seating of one customer with the item as its dish, as its probability and what it adds to the state."""
        prefix = "" if level == "category" else level + "_"
        theta = getattr(self.settings, prefix + "concentration")
        d = getattr(self.settings, prefix + "discount")
        n, t = (state[kind, level, context, item] for kind in "nt")
        customers, tables = (sum(v for key, v in state.items() if key[:3] == (kind, level, context)) for kind in "nt")
        joins = ("n", level, context, item)
        opens = ("t", level, context, item)
        new = [((theta + d * tables) / (theta + customers) * p, [joins, opens, *added]) for p, added in base_seatings]
        return new + [((n - d * t) / (theta + customers), [joins])] * (n > 0)

    def list_seatings(self, state, slot, sign):
        word = self.signs[sign][0]
        neighbour = slot[2]
        schema = None in self.signs[sign]
        shapes = Counter()
        labels = Counter()
        for key, value in state.items():
            if key[:2] == ("t", "frame"):
                shapes[None in self.signs[key[3]]] += value
            if key[:2] == ("label", neighbour):
                labels[key[3]] += value
        sigma = (shapes[schema] + 1) / (shapes.total() + 2)
        frames = self._seat_customer(state, "frame", word, sign, [(sigma * self.base[sign], [])])
        shared = self._seat_customer(state, "shared", 0, word, [(1 / len(self.words), [])])
        alpha = self.settings.mixture_concentration
        categories = range(2 if self.settings.exclusive_root_category else 1, self.category_count + 1)
        pseudo_count = alpha / len(categories)
        mixed = [
            (p * (labels[c] + pseudo_count) / (labels.total() + alpha), [("label", neighbour, word, c), *added])
            for c in categories
            for p, added in self._seat_customer(state, "category", c, word, shared)
        ]
        anchors = self._seat_customer(state, "neighbour", neighbour, word, mixed)
        if slot == ROOT:
            anchors = self._seat_customer(state, "category", 1, word, shared)
        return self._seat_customer(
            state, "slot", slot, sign, [(p * q, a + b) for (p, a), (q, b) in product(anchors, frames)]
        )

    def compute_joint(self):
        """The probability of each state together with the words. A state also names each utterance's tree."""
        states = {frozenset(): 1.0}
        for type_index, words in enumerate(self.problem.types):
            after = defaultdict(float)
            for tree in derivations(words, self.signs):
                reached = {state | {(("tree", type_index, 0, tree), 1)}: p for state, p in states.items()}
                for slot, sign in self.list_fillers(tree):
                    reached = self._add_filler(reached, slot, sign)
                for state, p in reached.items():
                    after[state] += p
            states = after
        return states

    def _add_filler(self, states, slot, sign):
        after = defaultdict(float)
        for frozen, p in states.items():
            state = Counter(dict(frozen))
            for q, added in self.list_seatings(state, slot, sign):
                new = state.copy()
                new.update(added)
                after[frozenset(new.items())] += p * q
        return after

    def convert_draw(self, draw):
        state = Counter()
        first_node = 0

        def read_subtree(signs):
            sign = next(signs)
            return sign, tuple(read_subtree(signs) for word in self.signs[sign] if word is None)

        for type_index, (words, tokens) in enumerate(self.problem.types.items()):
            tree = read_subtree(
                sign for sign in draw.sign[first_node : first_node + len(words)].tolist() if sign != EMPTY
            )
            state["tree", type_index, 0, tree] = 1
            for (slot, sign), opens in zip(self.list_fillers(tree), draw.opens[first_node:].tolist(), strict=False):
                word = self.signs[sign][0]
                category = opens >> CATEGORY_SHIFT
                for level, context, item, is_customer in [
                    ("slot", slot, sign, 1),
                    ("frame", word, sign, opens >> FILLER & 1),
                    ("neighbour", slot[2], word, opens >> FILLER & (slot != ROOT)),
                    ("category", category, word, opens >> (FILLER if slot == ROOT else NEIGHBOUR) & 1),
                    ("shared", 0, word, opens >> CATEGORY & 1),
                ]:
                    state["n", level, context, item] += is_customer
                    state["t", level, context, item] += opens >> LEVELS[level] & 1
                state["label", slot[2], word, category] += opens >> NEIGHBOUR & 1
            first_node += len(words) * tokens
        return +state

    def compute_filler_probability(self, state, slot, sign, support):
        def compute_unrestricted(sign):
            return sum(p for p, _ in self.list_seatings(state, slot, sign))

        if support != "candidates":
            dishes = [key[2:] for key in state if key[:2] == ("n", "slot")]
            kept = {used for used_slot, used in dishes if support == "signs" or used_slot == slot}
            return compute_unrestricted(sign) / sum(map(compute_unrestricted, kept)) if sign in kept else 0.0
        if slot != ROOT:
            return compute_unrestricted(sign)
        total = len(self.problem.sentences)
        recalled = {words: self.settings.recall * (n - 0.9) / total for words, n in self.problem.types.items()}
        return recalled.get(self.signs[sign], 0.0) + (1 - sum(recalled.values())) * compute_unrestricted(sign)

    def compute_tree_probabilities(self, state, words, support):
        """The probability of each tree of these words, by its signs in preorder."""
        filler_lists = (self.list_fillers(tree) for tree in derivations(words, self.signs))
        return {
            tuple(sign for _, sign in fillers): math.prod(
                self.compute_filler_probability(state, *f, support) for f in fillers
            )
            for fillers in filler_lists
        }
