"""Pairing a table's tags with its words.

A childes-db `gloss` keeps retracings and spoken forms, while `part_of_speech` omits retracings and follows target
forms. Equal counts therefore do not prove a correspondence: "I I wanna go" has the tags of "I want to go".
"""

from ubpcfg.corpus.filters import split_list
from ubpcfg.corpus.records import Sentence
from ubpcfg.corpus.tags import TagStyle

_MAX_REPEATED_WORDS = 8  # longer retracings are rare, and the search is quadratic in this
# Spoken forms whose target form is two words.
_TO_CONTRACTIONS = frozenset(split_list("wanna gonna gotta hafta hasta hadta needta useta usedta oughta sposta"))
_OTHER_CONTRACTIONS = frozenset(
    split_list("gimme lemme dunno kinda sorta outta lotsa cmon whatcha gotcha dontcha coulda woulda")
)


def align_tags(words: Sentence, tags: list[str], style: TagStyle) -> list[str]:
    """Return a `%mor` item for each word, or an empty list if the pairing is uncertain."""
    if "|" in "".join(tags):
        return tags  # %mor items, which were written for these words
    if _may_have_expanded_contraction(words, tags, style):
        return []
    if len(set(words)) == len(words):
        return [f"{tag}|" for tag in tags] if len(tags) == len(words) else []
    tag_indices = _collapse_repetitions(words)
    if len(tags) == len(words):
        # Nothing was omitted, if each repetition has the tags of the original.
        is_consistent = len(set(zip(tag_indices, tags, strict=True))) == len(set(tag_indices))
        return [f"{tag}|" for tag in tags] if is_consistent else []
    return [f"{tags[index]}|" for index in tag_indices] if len(tags) == len(set(tag_indices)) else []


def _may_have_expanded_contraction(words: Sentence, tags: list[str], style: TagStyle) -> bool:
    if not _OTHER_CONTRACTIONS.isdisjoint(words):
        return len(words) > 1
    if _TO_CONTRACTIONS.isdisjoint(words):
        return False
    infinitive_tag = "part" if style.is_universal else "inf"
    return [tag.lower() for tag in tags].count(infinitive_tag) > words.count("to")


def _collapse_repetitions(words: Sentence) -> list[int]:
    """Return each word's index in the utterance without immediate repetitions: `a b a b c` gives 0, 1, 0, 1, 2."""
    indices: list[int] = []
    next_index = 0
    while len(indices) < len(words):
        start = len(indices)
        lengths = range(1, min(start, _MAX_REPEATED_WORDS) + 1)
        length = next((n for n in lengths if words[start - n : start] == words[start : start + n]), 0)
        if length:
            indices.extend(indices[-length:])
        else:
            indices.append(next_index)
            next_index += 1
    return indices
