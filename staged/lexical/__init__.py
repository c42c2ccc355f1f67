"""Lexical Analysis Units, which derive lexical items from training pairs."""
