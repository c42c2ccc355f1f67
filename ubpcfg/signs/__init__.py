"""Alignment gives the inventory of candidate signs, and the inventory gives each utterance its forest."""
