"""The learner and its grammar at one epoch."""
