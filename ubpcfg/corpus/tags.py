"""Parts of speech from either style of `%mor`, under the names of Universal Dependencies."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from ubpcfg.corpus.records import Transcript, Utterance
from ubpcfg.corpus.words import TOKEN_CACHE_SIZE, normalize_word

CLASSES = ("noun", "propn", "verb", "aux", "adj", "adv", "pron", "det", "adp", "num", "conj", "part", "intj", "x")
HOST = "|"

# A category such as pro:poss:det is looked up whole, then by its first field.
_SYNONYMS = {
    "noun": "n",
    "propn": "n:prop",
    "verb": "v",
    "aux": "cop mod v:cop v:aux v:mod",
    "pron": "pro rel",
    "det": "art qn pro:poss:det",
    "adp": "prep",
    "num": "det:num",
    "conj": "coord cconj sconj comp",
    "part": "inf neg poss ptl",
    "intj": "co int on",
    "adv": "post",
}
_CLASS_BY_CATEGORY = {name: name for name in CLASSES} | {
    old: new for new, old_names in _SYNONYMS.items() for old in old_names.split()
}
_PUNCTUATION = frozenset({"cm", "beg", "end", "bq", "eq", "punct"})
ENGLISH_CLITIC = re.compile(r"(?<=.)(?:n't|'(?:s|d|ll|m|re|ve))+$|(?<=s)'$")
_ELIDED = re.compile(r"^\w{1,4}'(?=\w\w)")


class TagStyle(NamedTuple):
    """How a transcript is tagged."""

    is_universal: bool  # the newer style, in which `part` is a particle and not a participle
    capitals_mark_names: bool  # there is no tag for proper nouns, so CHAT's capital letters mark them

    @classmethod
    def detect_style(cls, text: str, is_german: bool) -> TagStyle:
        """Detect the style of `text`, which holds `%mor` tiers. German capitalises all its nouns."""
        is_universal = any(f"{name}|" in text for name in ("noun", "verb", "pron", "intj", "adp", "propn"))
        return cls(is_universal, not is_german and "propn|" not in text and "n:prop|" not in text)


def split_mor_tier(tier: str) -> list[str]:
    """Return the items of a `%mor` tier that stand for spoken words."""
    return [item for item in tier.split() if _is_word(item)]


@lru_cache(maxsize=TOKEN_CACHE_SIZE)
def _is_word(item: str) -> bool:
    category, bar, _ = item.partition("|")
    return bool(bar) and category not in _PUNCTUATION and not category.startswith("0") and item != "unk|xxx"


def tag_words(words: tuple[str, ...], spellings: Sequence[str], items: Sequence[str], style: TagStyle) -> Utterance:
    """Return an utterance with a tag for each word, or with none if words and items cannot be paired."""
    if not words or len(items) != len(words):
        return Utterance(words)
    return _build_tagged_utterance(words, map(_analyze_word, spellings, items, (style,) * len(words), strict=True))


def _build_tagged_utterance(words: tuple[str, ...], analyses: Iterable[tuple[str, str]]) -> Utterance:
    tags, clitics = zip(*analyses, strict=True)
    return Utterance(words, tags, clitics if clitics.count(HOST) < len(clitics) else ())


@lru_cache(maxsize=TOKEN_CACHE_SIZE)
def _analyze_word(spelling: str, item: str, style: TagStyle) -> tuple[str, str]:
    """Return the class of a word's host, and the pattern of its clitics."""
    word = normalize_word(spelling)
    host, pattern = _split_clitics(word, item.partition("^")[0])
    category, _, stem = host.partition("|")
    category = category.rpartition("#")[2].lower()  # un#v|tie
    tag = _CLASS_BY_CATEGORY.get(category) or _CLASS_BY_CATEGORY.get(category.partition(":")[0], "x")
    if category in ("part", "n:gerund") and not style.is_universal:
        tag = "verb"
    if tag == "verb" and (re.match(r"be($|[-&])", stem or word) or word.endswith("n't")):
        tag = "aux"  # taggers sometimes tag a copula or "don't" as a verb
    if style.capitals_mark_names and spelling[0].isupper() and not re.match(r"(I|OK)($|['’])", spelling):
        tag = "propn"
    return tag, pattern


def classify_item(spelling: str, item: str, style: TagStyle) -> str:
    """Return the class of a word's host."""
    return _analyze_word(spelling, item, style)[0]


def _split_clitics(word: str, item: str) -> tuple[str, str]:
    """Return the host's part of a `%mor` item, and the word with `|` in place of the host."""
    parts = re.split("[~$](?=[^|]+[|])", item)
    if clitic := ENGLISH_CLITIC.search(word):
        return parts[0], HOST + clitic[0]
    if len(parts) == 1 or word.startswith("o'"):
        return parts[0], HOST
    if elided := _ELIDED.match(word):  # l'eau
        return parts[-1], elided[0] + HOST
    # A clitic that the spelling does not delimit, as in "wanna", is represented by its stem.
    host_index = item.count("$")
    stems = [re.split("[-&=]", part.rpartition("|")[2])[0].lower() for part in parts]
    return parts[min(host_index, len(parts) - 1)], "~".join([*stems[:host_index], HOST, *stems[host_index + 1 :]])


def guess_missing_tags(transcripts: list[Transcript]) -> list[Transcript]:
    """Where a tagged transcript has an utterance without tags, give each word its most frequent analysis."""
    untagged_lists = list(map(_list_untagged_utterances, transcripts))
    target_words = {word for untagged in untagged_lists for utterance in untagged for word in utterance.words}
    if not target_words:
        return transcripts
    most_frequent = _find_most_frequent_analyses(transcripts, target_words)

    def guess_tags(utterance: Utterance) -> Utterance:
        if utterance.tags:
            return utterance
        analyses = (most_frequent.get(word, ("x", HOST)) for word in utterance.words)
        tagged = _build_tagged_utterance(utterance.words, analyses)
        return replace(utterance, tags=tagged.tags, clitics=tagged.clitics, has_guessed_tags=True)

    return [
        replace(transcript, utterances=tuple(map(guess_tags, transcript.utterances)), guessed=len(untagged))
        if untagged
        else transcript
        for untagged, transcript in zip(untagged_lists, transcripts, strict=True)
    ]


def _list_untagged_utterances(transcript: Transcript) -> list[Utterance]:
    """Return the utterances without tags, unless the whole transcript has none."""
    untagged = [utterance for utterance in transcript.utterances if utterance.tags is None]
    return untagged if len(untagged) < len(transcript) else []


def _find_most_frequent_analyses(transcripts: list[Transcript], target_words: set[str]) -> dict[str, tuple[str, str]]:
    counts: dict[str, Counter[tuple[str, str]]] = defaultdict(Counter)
    utterance_counts = Counter(
        utterance
        for transcript in transcripts
        for utterance in transcript.utterances
        if utterance.tags and not target_words.isdisjoint(utterance.words)
    )
    for utterance, occurrence_count in utterance_counts.items():
        for word, tag, pattern in list_analyses(utterance):
            if word in target_words:
                counts[word][tag, pattern] += occurrence_count
    return {word: analysis_counts.most_common(1)[0][0] for word, analysis_counts in counts.items()}


def list_analyses(utterance: Utterance) -> list[tuple[str, str, str]]:
    """Return each word of a tagged utterance with its class and its pattern of clitics."""
    patterns = utterance.clitics or (HOST,) * len(utterance.words)
    return list(zip(utterance.words, utterance.tags or (), patterns, strict=True))
