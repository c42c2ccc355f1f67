"""Tokenization and normalization, so that a word has one spelling in every file format."""

import re
import unicodedata
from functools import lru_cache

# Distinct tokens whose normal form is cached: more than the vocabulary of any one child's corpus.
TOKEN_CACHE_SIZE = 1 << 16

_TYPOGRAPHY = str.maketrans({"’": "'", "‘": "'"} | dict.fromkeys("\ufeff\u200b\u200e\u200f\u00ad"))
_PUNCTUATION = '.,;:?!…¿¡"“”„‟«»‹›‚。，、；：？！؟،।「」『』'
# Commas other than that of a number such as 1,000; ellipses; dashes other than a hyphen; and `?!;` between words.
_SEPARATOR = re.compile(r"[,，、](?!(?<=\d,)\d)|[…‒–—―。？！]|\.{2,}|-{2,}(?![->])|[?!;](?=[^\W\d])")
# Most utterances have nothing but words, spaces and apostrophes inside words.
_PUNCTUATION_HINT = re.compile(r"[^\w ](?<!\w')")
_NON_WORDS = frozenset({"-", "−", "‐", "#", "<s>", "</s>"})
# A word that starts with an apostrophe opens no quotation: 'cause, 'em, Dutch 't and 's.
_ELIDED_WORDS = "cause|cos|coz|cuz|em|im|er|til|till|bout|tis|twas|kay|nother|gain|round|scuse|nana|n|s|t"
_SINGLE_QUOTATION = re.compile(
    rf"(?<![\w'‘’])['‘‚](?!(?:{_ELIDED_WORDS})\b)(\w[^\n]{{0,500}}?)(?<=\S)['’‘](?![\w'’])", re.IGNORECASE
)
# `Awww` is an anonymized name and `heyyy` a lengthened word, so only `xxx` counts inside a word.
_UNINTELLIGIBLE_WORD = re.compile(r".*xxx.*|y{3,}|w{3,}")

# Arrows, mathematical and technical symbols, shapes and dingbats are the marks of conversation analysis.
_PROSODY = re.compile("↫[^↫]*↫|[:^ˈˌ⁎⁇°§⁑‡‹›〔〕\u2190-\u23ff\u2500-\u27bf\u2900-\u297f\x01-\x08]")
_UNSPOKEN_TOKEN = re.compile(r"#[\d_:]*$|(\*0|00)[^\W\d]")  # older notation for pauses and omitted words
_STRESS = re.compile(r"(?<=[^\W\d])//+(?=[^\W\d])")  # older notation; one slash also occurs in spellings
_ATTACHED_CODE = re.compile(r'\+[./!?"]+$|(?<=\w)\$[a-z:]+$')  # a terminator or a part of speech


def normalize_word(word: str) -> str:
    """Return `word` in lower case, with composed accents and straight apostrophes."""
    return unicodedata.normalize("NFC", word.translate(_TYPOGRAPHY).lower())


@lru_cache(maxsize=TOKEN_CACHE_SIZE)
def normalize_token(token: str) -> str:
    """Return a token of running text, normalized and without surrounding punctuation; empty if it is no word."""
    word = normalize_word(token.strip(_PUNCTUATION)).strip(_PUNCTUATION)
    return "" if word in _NON_WORDS else word


def split_tokens(text: str) -> list[str]:
    """Split running text at spaces, commas, dashes and ellipses, and remove paired single quotation marks."""
    if not _PUNCTUATION_HINT.search(text):
        return text.split()
    return _SINGLE_QUOTATION.sub(r"\1", _SEPARATOR.sub(" ", text)).split()


def split_words(text: str) -> tuple[str, ...]:
    """Split an utterance into normalized words, as a line of a plain text file is split.

    Parameters
    ----------
    text : str
        One utterance, such as `More juice, Mummy!`.

    Returns
    -------
    tuple of str
        The words, such as `("more", "juice", "mummy")`.
    """
    return tuple(filter(None, map(normalize_token, split_tokens(text))))


@lru_cache(maxsize=TOKEN_CACHE_SIZE)
def is_unintelligible(word: str) -> bool:
    return bool(_UNINTELLIGIBLE_WORD.fullmatch(word))


def clean_chat_token(token: str) -> str:
    """Return a token of a CHAT main line without prosodic marks, in its own case; empty if it is no word."""
    if _UNSPOKEN_TOKEN.match(token):
        return ""
    word = _ATTACHED_CODE.sub("", token)
    word = _STRESS.sub("", word)
    word = _PROSODY.sub("", word).strip(_PUNCTUATION)
    return word if any(character.isalnum() for character in word) or word == "_" else ""
