"""Measures of productivity: order gain, category gain, and the overlap of two frames' fillers."""
