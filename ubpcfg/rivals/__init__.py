"""Rival accounts of early multiword speech: traceback and the Chunk-Based Learner."""
