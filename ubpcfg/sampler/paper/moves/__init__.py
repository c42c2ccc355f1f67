"""The moves that are particular to the paper's model family."""
