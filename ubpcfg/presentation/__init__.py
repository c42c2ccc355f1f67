"""Number formats and the style of figures."""
