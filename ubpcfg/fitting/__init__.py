"""Running chains: for how long, on which processes, and how to resume after an interruption."""
