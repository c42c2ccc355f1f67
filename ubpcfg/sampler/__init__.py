"""The collapsed sampler: counts, one module a move, and chains."""
