"""Splits and substrings of a string of syllables."""

from functools import lru_cache


@lru_cache(maxsize=4096)
def list_splits(string: str) -> tuple[tuple[str, str], ...]:
    """List every split of `string` in two at a syllable boundary."""
    return tuple((string[:index], string[index + 1 :]) for index, character in enumerate(string) if character == " ")


@lru_cache(maxsize=512)
def index_substrings(string: str) -> dict[str, list[str]]:
    """Map each substring of `string` to the substrings that extend it by one syllable."""
    extensions: dict[str, list[str]] = {}
    syllables = string.split()
    shorter = syllables
    for syllable in syllables:
        extensions[syllable] = []
    for length in range(1, len(syllables)):
        longer = [f"{substring} {syllable}" for substring, syllable in zip(shorter, syllables[length:], strict=False)]
        for start, substring in enumerate(longer):
            if substring not in extensions:
                extensions[substring] = []
                extensions[shorter[start]].append(substring)
                extensions[shorter[start + 1]].append(substring)
        shorter = longer
    return extensions
