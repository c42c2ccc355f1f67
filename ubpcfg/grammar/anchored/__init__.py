"""Grammars of the anchored family."""
