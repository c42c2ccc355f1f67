"""The moves that are particular to the anchored model family."""
