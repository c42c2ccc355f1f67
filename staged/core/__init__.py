"""Pairs, meanings and strings: the data types that every other layer uses."""
