"""Formatting shared by notes and errors."""

from collections.abc import Mapping, Sequence


def format_names(names: Sequence[str], limit: int = 8) -> str:
    """Join the first `limit` names, and state how many more there are."""
    shown = ", ".join(names[:limit])
    return shown if len(names) <= limit else f"{shown} and {len(names) - limit:,} more"


def format_count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def format_counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{reason} {number:,}" for reason, number in counts.items())
