"""Grammars: a draw's or one with given parameters, with parsing, generation and export."""

from ubpcfg.grammar.estimation import SUPPORTS, check_support, grammar_of
from ubpcfg.grammar.grammar import Generated, Grammar
from ubpcfg.grammar.tree import Tree, format_category, read_training_trees

__all__ = [
    "SUPPORTS",
    "Generated",
    "Grammar",
    "Tree",
    "format_category",
    "check_support",
    "grammar_of",
    "read_training_trees",
]
