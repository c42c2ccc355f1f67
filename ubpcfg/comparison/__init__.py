"""Ranking runs and baselines by how well they predict the same held-out utterances."""
