"""Whether chains agree, and whether the fitted grammars generate speech like the training data."""
