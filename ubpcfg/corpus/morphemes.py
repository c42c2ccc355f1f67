"""Morphemes and lemmas from either style of `%mor`.

A bound token shows the side of its host: `-pl` is a suffix, `~be` an enclitic, `un#` a prefix and `ce$` a proclitic.
An inflection that cannot be separated stays in its stem's token.

The newer style gives only features, so its morphemes are inferred. In English, they are the regular suffixes that the
word's spelling shows. In other languages, a word that differs from its lemma and keeps the lemma's first three letters
gets one suffix for all its features. A compound is one token.

    %mor                       morphemes            lemmas
    n|dog-PL                   dog -pl              dog
    noun|dog-Plur-Acc          dog -pl              dog
    v|go&PAST                  go&past              go
    verb|go-Fin-Ind-Past-S3    went                 go
    pro|it~aux|be&3S           it ~be&3s            it be
    un#v|tie                   un# tie              untie
    pro|ce$aux|être&PRES       ce$ être&pres        ce être
    verb|comer-Ind-Pres-P1     comer -ind.pres.p1   comer
"""

import re
from functools import lru_cache
from typing import NamedTuple

from ubpcfg.corpus.tags import ENGLISH_CLITIC, TagStyle, classify_item
from ubpcfg.corpus.words import TOKEN_CACHE_SIZE, normalize_word

AFFIX_TAG = "x"  # so that replacing a word class leaves the affixes

_CLITIC_BOUNDARY = re.compile(r"([~$])(?=[^|~$]+\|)")
_COMPOUND_CATEGORY = re.compile(r"\+[^|+]+\|")
_UNIVERSAL_FEATURE = re.compile(r"[A-Z1-4].*|irr|reflx")
_FEATURE_SEPARATOR = re.compile(r"(?<=[^-&])([-&])(?=[^-&])")
_MIN_SHARED_LETTERS = 3  # of a lemma, that a regularly inflected word keeps; fewer would match by chance

# In the newer style most features of English words come from the syntax. These are the ones that a suffix marks.
_ENGLISH_SUFFIXES = (
    ({"Plur"}, ("s",), "pl"),
    ({"Ger"}, ("ing", "in", "in'"), "prog"),
    ({"Part", "Pres"}, ("ing", "in", "in'"), "prog"),
    ({"Part", "Past"}, ("ed", "en"), "perf"),
    ({"Past"}, ("ed",), "past"),
    ({"Pres"}, ("s",), "3s"),
    ({"Cmp"}, ("er",), "cp"),
    ({"Sup"}, ("est",), "sp"),
)
_ENGLISH_CONTRACTED_HOSTS = {"ca": "can", "wo": "will", "sha": "shall"}


class Token(NamedTuple):
    text: str
    tag: str


class WordAnalysis(NamedTuple):
    morphemes: tuple[Token, ...]
    lemmas: tuple[Token, ...]


class _Part(NamedTuple):
    """A host or a clitic, in lower case."""

    prefixes: list[str]
    lemma: str
    stem: str  # the lemma with any inflection that cannot be separated
    suffixes: list[str]


def needs_host_before(token: str) -> bool:
    return len(token) > 1 and token.startswith(("-", "~"))


def needs_host_after(token: str) -> bool:
    return len(token) > 1 and token.endswith(("#", "$"))


@lru_cache(maxsize=TOKEN_CACHE_SIZE)
def analyze_word(spelling: str, item: str, style: TagStyle, is_english: bool) -> WordAnalysis | None:
    """Analyze a word by its `%mor` item, or return None if that gives no stem. Of alternatives, the first counts."""
    pieces = _CLITIC_BOUNDARY.split(item.partition("^")[0])
    host_index = pieces[1::2].count("$")
    word = normalize_word(spelling)
    morphemes: list[Token] = []
    lemmas: list[Token] = []
    for index, text in enumerate(pieces[::2]):
        is_host = index == host_index
        form = _find_host_form(word, len(pieces) > 1, is_english) if is_host else None
        part = _parse_part(text, form, style.is_universal, is_english)
        if not part.lemma:
            return None
        tag = classify_item(spelling if is_host else part.lemma, text, style)
        stem = part.stem if is_host else f"{part.stem}$" if index < host_index else f"~{part.stem}"
        tokens = [Token(f"{prefix}#", AFFIX_TAG) for prefix in part.prefixes]
        morphemes += [*tokens, Token(stem, tag), *(Token(f"-{suffix}", AFFIX_TAG) for suffix in part.suffixes)]
        if is_host or (part.lemma.lstrip("'"), tag) != ("s", "part"):  # the possessive clitic is no lexeme
            lemmas.append(Token("".join([*part.prefixes, part.lemma]), tag))
    return WordAnalysis(tuple(morphemes), tuple(lemmas))


def _find_host_form(word: str, has_clitics: bool, is_english: bool) -> str | None:
    """Return the host as it is spelled, or None if the spelling does not delimit it, as in "gonna"."""
    if not has_clitics or not is_english:
        return word
    host = ENGLISH_CLITIC.sub("", word)
    return None if host == word else _ENGLISH_CONTRACTED_HOSTS.get(host, host)


def _parse_part(text: str, form: str | None, is_universal: bool, is_english: bool) -> _Part:
    head, _, body = text.partition("|")
    *prefixes, category = normalize_word(head).split("#")
    body = _COMPOUND_CATEGORY.sub("+", body).lstrip("+").partition("=")[0]  # a translation follows =
    lemma, *fields = _FEATURE_SEPARATOR.split(body)
    features = fields[1::2]
    if not is_universal:
        marked = list(zip(fields[::2], map(normalize_word, features), strict=True))
        stem = "&".join([normalize_word(lemma), *(feature for mark, feature in marked if mark == "&")])
        return _Part(prefixes, normalize_word(lemma), stem, [feature for mark, feature in marked if mark == "-"])
    while features and not _UNIVERSAL_FEATURE.fullmatch(features[0]):  # a hyphen in the lemma
        lemma += f"-{features.pop(0)}"
    lemma = normalize_word(lemma)
    if is_english:
        return _Part(prefixes, lemma, *_split_english_word(form or lemma, lemma, category, set(features)))
    return _Part(prefixes, lemma, *_split_word(form, lemma, features))


def _split_english_word(form: str, lemma: str, category: str, features: set[str]) -> tuple[str, list[str]]:
    """Return the lemma and a regular suffix, or else the word as it is, such as "went" or "me"."""
    if category in ("noun", "propn", "verb", "adj", "adv") and len(form) > len(lemma) and form.startswith(lemma[:-1]):
        for required_features, endings, suffix in _ENGLISH_SUFFIXES:
            if required_features <= features and form.endswith(endings):
                return lemma, [suffix]
    return form, []


def _split_word(form: str | None, lemma: str, features: list[str]) -> tuple[str, list[str]]:
    """The newer style gives features and no morphemes, so all those of an inflected word make one suffix."""
    bundle = ".".join(feature.lower() for feature in features if feature != "irr")
    if form == lemma or not bundle:
        return lemma, []
    if form and "irr" not in features and lemma[:_MIN_SHARED_LETTERS] in form:
        return lemma, [bundle]
    return f"{lemma}&{bundle}", []
