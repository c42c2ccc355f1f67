"""The anchored family, to which the variant `best` belongs: what its model, sampler and grammars have in common.

Every sign opens with a word, its *anchor*, and so every slot has a word before it, its *neighbour*. With PY(base) a
Pitman-Yor process:

    shared      U    ~ PY(uniform)                      over words
    category    Φ_c  ~ PY(U)                            the words of category c
    mixture     π_v  ~ Dirichlet(uniform)               the categories that follow the word v
    neighbour   A_v  ~ PY(Σ_c π_v(c) Φ_c)               the anchors that follow v
    frame       F_w  ~ PY(σ(schema or not) · P0)        the signs whose anchor is w
    slot        G_x  ~ PY(A_v(anchor) · F_anchor)       the signs that fill the slot x, whose neighbour is v

The root is a slot too. Instead of an A it has Φ_1, so the first category is that of the words that open utterances.
With `exclusive_root_category`, π_v is over the other categories only.
Each distinct utterance is generated once, and all its tokens share that tree.
"""

from typing import NamedTuple

import numpy as np

from ubpcfg.signs.inventory import Inventory
from ubpcfg.signs.ragged import compute_offsets
from ubpcfg.signs.trie import SLOT

CATEGORY, SHARED, FILLER, NEIGHBOUR, FRAME, MIXTURE = range(6)  # the levels, in the order of their hyperparameters
ROOT_SLOT = 0
ROOT_BACKOFF_CATEGORY = 1  # the category whose Φ is the root's distribution over anchors

CATEGORY_SHIFT = 8
"""A node's `opens` has the bit 1 << level for each level at which it opens a table. A table at NEIGHBOUR, or one of
the root, has a category, which is `opens >> CATEGORY_SHIFT`. Only an utterance's first token opens tables."""


class Anchors(NamedTuple):
    """The anchors of the signs and the neighbours of their slots. Slots are indexed in one series, after the root."""

    word: np.ndarray  # by sign: its anchor
    first_slot: np.ndarray  # sign s has the slots first_slot[s] to first_slot[s + 1] - 1
    neighbour: np.ndarray  # by slot: a word, or for the root the number of words


def build_anchors(inventory: Inventory) -> Anchors:
    """Index the anchors and slots of an inventory in which every sign starts with a word."""
    symbols = inventory.signs.values.astype(np.int64)
    words_before_slots = symbols[np.flatnonzero(symbols == SLOT) - 1]
    return Anchors(
        word=symbols[inventory.signs.starts[:-1]],
        first_slot=compute_offsets(inventory.slots) + 1,
        neighbour=np.append(len(inventory.words), words_before_slots),
    )
