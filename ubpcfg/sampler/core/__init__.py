"""What the model families share: trees, restaurants, Metropolis-Hastings helpers and the interface of a family."""
