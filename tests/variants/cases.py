"""Tiny problems of the anchored family."""

from functools import cache

from ubpcfg.model.base import compute_log_base
from ubpcfg.model.problem import Problem
from ubpcfg.model.settings import Settings
from ubpcfg.signs.inventory import Inventory
from ubpcfg.signs.ragged import pack_rows
from ubpcfg.signs.trie import SLOT

# All different, so that a mix-up between levels shows, and such that no way of seating is rare.
HYPERPARAMETERS = {
    "word_weight": 1.0,
    "concentration": 0.7,
    "discount": 0.35,
    "shared_concentration": 1.6,
    "shared_discount": 0.2,
    "slot_concentration": 0.9,
    "slot_discount": 0.6,
    "neighbour_concentration": 0.4,
    "neighbour_discount": 0.5,
    "frame_concentration": 1.2,
    "frame_discount": 0.25,
    "mixture_concentration": 0.8,
}


def split_sentences(text):
    return [tuple(line.split()) for line in text.split(",")]


@cache
def build_problem(text, signs=None, **changes):
    """With `signs`, those of the words a, b and c, the inventory is not found by alignment."""
    train = split_sentences(text)
    settings = Settings.of("best", **HYPERPARAMETERS | changes)
    if signs is None:
        return Problem.of(train, settings)
    symbols = [[SLOT if word == "_" else "abc".index(word) for word in sign] for sign in split_sentences(signs)]
    inventory = Inventory(("a", "b", "c"), pack_rows(symbols))
    return Problem(settings, train, inventory, compute_log_base(inventory, sorted(set(train)), settings))
