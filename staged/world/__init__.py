"""Languages from which training pairs are generated. The learner has no access to them."""
