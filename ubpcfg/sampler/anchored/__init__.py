"""The sampler of the anchored model family, to which the variant `best` belongs."""
