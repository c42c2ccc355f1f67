"""The sampler of the paper's model family."""
