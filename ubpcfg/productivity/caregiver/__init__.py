"""A child's speech beside the input that the child heard."""
