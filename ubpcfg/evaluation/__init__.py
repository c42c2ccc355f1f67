"""Scoring held-out utterances under the grammars of a posterior."""
