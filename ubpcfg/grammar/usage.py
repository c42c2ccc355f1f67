"""What a draw's trees use: signs by category, and child categories by context."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ubpcfg._numba import jit
from ubpcfg.grammar.tables import Layer, assign_schema_families
from ubpcfg.model.draw import EMPTY, Draw
from ubpcfg.model.problem import Problem


class Dishes(NamedTuple):
    """The pairs of a sign and a category that the trees use."""

    sign: np.ndarray  # an index into `Usage.signs`
    category: np.ndarray
    uses: np.ndarray
    tables: np.ndarray  # 0 under a Dirichlet prior


@dataclass(frozen=True, eq=False)
class Usage:
    """The nodes of a draw's trees. Categories are columns: the root and those in use, and then an empty one."""

    problem: Problem
    labels: np.ndarray  # by column: the draw's category, or EMPTY
    beta: np.ndarray  # by column
    concentrations: np.ndarray  # by column; that of the empty one has no effect
    signs: np.ndarray  # the signs in use, in increasing order
    sign: np.ndarray  # by node: an index into `signs`
    category: np.ndarray  # by node
    opens: np.ndarray  # by node
    children: np.ndarray  # by slot and node: the filler's column, or 0

    @classmethod
    def from_draw(cls, problem: Problem, draw: Draw) -> Usage:
        """Index the signs and categories that a draw uses."""
        nodes = np.flatnonzero(draw.sign != EMPTY)
        signs, node_signs = _find_unique(draw.sign.take(nodes))
        labels, node_categories = _find_unique(draw.category.take(nodes))
        children = np.zeros((problem.inventory.max_slots, len(nodes)), np.int64)
        slot_counts = problem.inventory.slots.take(signs).take(node_signs)
        _find_children(slot_counts, node_categories, children, np.empty(len(nodes), np.int64))
        beta = np.append(0.0, draw.beta[labels[1:]])
        uses_all_categories = len(labels) - 1 == problem.settings.max_categories
        empty_weight = 0.0 if uses_all_categories else max(1 - beta.sum(), 0.0)
        return cls(
            problem=problem,
            labels=np.append(labels, EMPTY),
            beta=np.append(beta, empty_weight),
            concentrations=np.append(draw.concentrations[labels], 1.0),
            signs=signs,
            sign=node_signs,
            category=node_categories,
            opens=draw.opens.take(nodes),
            children=children,
        )

    @cached_property
    def slots(self) -> np.ndarray:
        """By sign in use: its number of slots."""
        return self.problem.inventory.slots[self.signs]

    @cached_property
    def dishes(self) -> Dishes:
        """The pairs of a sign and a category in use, with their counts."""
        keys, node_dishes = _find_unique(self.sign * len(self.labels) + self.category)
        signs, categories = np.divmod(keys, len(self.labels))
        return Dishes(signs, categories, np.bincount(node_dishes), np.bincount(node_dishes, self.opens > 0))

    @cached_property
    def families(self) -> np.ndarray:
        """By sign in use: its family under `children = sign`."""
        return assign_schema_families(self.slots)

    def build_layers(self, column_count: int) -> list[Layer]:
        """Return the contexts that the trees use, with their counts. In each family, one more state is for the rest."""
        context_kind = self.problem.settings.children
        schema_nodes = np.flatnonzero(self.children[0] > 0)
        children = self.children.take(schema_nodes, axis=1)
        if context_kind == "sign":
            families = np.arange(self.families.max() + 1)
            states = self.families[self.sign[schema_nodes]]
            return [_count_layer(families, states, slot_children, column_count) for slot_children in children]
        parents = self.category.take(schema_nodes)
        if context_kind == "parent":
            return [_count_layer(np.arange(column_count), parents, children, column_count)] * len(children)
        if context_kind == "last":
            return _build_last_sibling_layers(parents, children, column_count)
        return _build_all_sibling_layers(parents, children, column_count)


def _build_last_sibling_layers(parents: np.ndarray, children: np.ndarray, column_count: int) -> list[Layer]:
    first_layer = _count_layer(np.arange(column_count), parents, children[0], column_count)
    first_layer, later_families = _add_transitions(first_layer, parents, children[:-1], children[1:])
    later_states = first_layer.next[parents, children[:-1]]
    later_layer = _count_layer(later_families, later_states, children[1:], column_count)
    later_layer = later_layer._replace(next=first_layer.next[later_families])
    return [first_layer] + [later_layer] * (len(children) - 1)


def _build_all_sibling_layers(parents: np.ndarray, children: np.ndarray, column_count: int) -> list[Layer]:
    layers = []
    families = np.arange(column_count)
    states = parents
    for _ in range(len(children) - 1):
        layer = _count_layer(families, states, children[0], column_count)
        layer, families = _add_transitions(layer, states, children[0], children[1])
        layers.append(layer)
        continuing_nodes = np.flatnonzero(children[1] > 0)  # few nodes have a further slot
        states = layer.next[states[continuing_nodes], children[0, continuing_nodes]]
        children = children[1:, continuing_nodes]
    return [*layers, _count_layer(families, states, children[0], column_count)]


def _count_layer(families: np.ndarray, states: np.ndarray, children: np.ndarray, column_count: int) -> Layer:
    """Count the children by state, in a layer where each family leads to its only next state."""
    keys = (states * column_count + children).ravel()
    counts = np.bincount(keys, minlength=len(families) * column_count).reshape(-1, column_count)
    counts[:, 0] = 0
    return Layer(families, counts, families.repeat(column_count).reshape(counts.shape))


def _add_transitions(
    layer: Layer, states: np.ndarray, children: np.ndarray, next_children: np.ndarray
) -> tuple[Layer, np.ndarray]:
    """Lead to a new state wherever a slot followed the child. Return the layer, and the new states' families."""
    has_transition = np.zeros(layer.weights.shape, bool)
    keys = states * layer.weights.shape[1] + children
    has_transition.ravel()[keys[next_children > 0]] = True
    first_states = layer.family.searchsorted(layer.family)
    has_transition[first_states, 0] = True  # no child is in column 0, so it can lead to the state for unseen contexts
    new_states = has_transition.cumsum().reshape(has_transition.shape) - 1
    next_states = np.where(has_transition, new_states, new_states[first_states, :1])
    return layer._replace(next=next_states), layer.family.repeat(has_transition.sum(1))


def _find_unique(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return `np.unique(values, return_inverse=True)` for non-negative integers, without sorting."""
    values = values.astype(np.intp, copy=False)  # indexing would otherwise convert them twice
    is_present = np.zeros(values.max() + 1, bool)
    is_present[values] = True
    distinct = np.flatnonzero(is_present)
    ranks = np.empty(len(is_present), np.int64)
    ranks[distinct] = np.arange(len(distinct))
    return distinct, ranks.take(values)


@jit(_nrt=False)
def _find_children(slot_counts: np.ndarray, categories: np.ndarray, children: np.ndarray, stack: np.ndarray) -> None:
    """Fill `children` by reading the preorder backwards, so that a node's children are on top of the stack."""
    depth = 0
    for node in range(len(slot_counts) - 1, -1, -1):
        for slot in range(slot_counts[node]):
            depth -= 1
            children[slot, node] = stack[depth]
        stack[depth] = categories[node]
        depth += 1
