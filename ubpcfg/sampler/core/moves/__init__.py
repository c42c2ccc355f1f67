"""The moves that work on the counts of any model family."""
