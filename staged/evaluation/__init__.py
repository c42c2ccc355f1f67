"""Measures of what a learner has acquired."""
