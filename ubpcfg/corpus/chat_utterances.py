"""The CHAT cleaner: main lines, parsed by pylangacq, to words, tags and exclusion reasons. All formats use it."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import repeat
from typing import TYPE_CHECKING, NamedTuple

from ubpcfg.corpus.filters import NO_MOR_REASON, Filters, ParsedUtterance
from ubpcfg.corpus.morphemes import WordAnalysis, analyze_word
from ubpcfg.corpus.records import Utterance
from ubpcfg.corpus.tags import TagStyle, split_mor_tier, tag_words
from ubpcfg.corpus.words import TOKEN_CACHE_SIZE, clean_chat_token, normalize_word
from ubpcfg.errors import InputError

if TYPE_CHECKING:
    from pylangacq import CHAT

# Takes a block and the cause, and returns an error that names the block's file and line.
ErrorFactory = Callable[[str, str], InputError]

# pylangacq drops xxx and applies target forms without recording it, so both get a sentinel that it passes through.
_SENTINEL = "\ue000"
_UNINTELLIGIBLE_HINT = re.compile("xx|yy|www", re.IGNORECASE)
_UNINTELLIGIBLE = re.compile(r"(?<![\w'+&=:~@-])(?:(?i:[\w'+-]*xxx[\w'+-]*|y{3,}|w{3,})|xx|yy)(?![\w'-]|\+\w|@[kl]\b)")
_TARGET_FORM = re.compile(r"\[:(?!:) *([^\]]*)\]")
_OMITTED_SOUNDS = re.compile(r"\([^\s().:\d]+\)")
_COMMENT = re.compile(r"\[(?!: )[^\]]*\]")
_INCOMPLETE_TERMINATOR = re.compile(r"\+(?:(?:\.\.|//? ?)[.?]|…)")
_POSTCODE = re.compile(r"\[\+\s*([^\]]*?)\s*\]")
_LANGUAGE_PRECODE = re.compile(r"\[-\s*(\w[^\]\s]*)\s*\]")
_BRACKET = re.compile(r"[\[\]<>]")
_BRACKETED_CODE = re.compile(r"\[[^\[\]]*\]|(?<![^\s:])\+<(?!\S)")
_CODE_OR_ANGLE_BRACKET = re.compile(f"{_BRACKETED_CODE.pattern}|[<>]")
_GROUP = re.compile(r"<[^<>\[\]]*>")
_MAIN_LINE_END = re.compile(r"\n[%@]|\Z")
_NO_WORDS = Utterance(())

# Notation that pylangacq misreads, and an equivalent that it reads correctly.
_REWRITE_HINT = re.compile(r"[\d@•·<\[]")
_REWRITES = (
    (re.compile(r"[•·][^•·\n]*\d_\d+-?[•·]|(?<!\w)\d+_\d+(?![\w@])"), " "),  # time marks without their delimiter
    (re.compile(r"\([\d:.]*\d[\d:.]*\)"), " (.) "),  # timed pauses
    (re.compile(r"(?<=[⌈⌉⌊⌋])\d"), ""),  # the number of an overlap
    (re.compile(r"(?<![^\s<])(?:&[-+~]?)?([^\s<&@\[]+)@(?:fp|x)\b[$\w:]*"), r"&-\1"),  # filled pauses, excluded words
    (re.compile(r"@ls\b"), "-s"),  # the plural of a letter
    (re.compile(r"@[a-z]+(?=[-'’+_~]\w)"), ""),  # a form marker inside a word, where pylangacq would cut the word off
)

# Conversation analysis: ((comments)), .hh for a breath, = for latching, and square brackets around overlapping speech.
_CA_NON_SPEECH = re.compile(r"\(\([^()]*\)\)|(?<!\S)\.h+\b|(?<=\s)=|(?<=[\w.?,:])=(?!\S)")
_CA_BRACKET = re.compile(r"(<[^<>]*>(?=\s*\[)|\[(?:[^\w\s][^\[\]]*|e|x \d+)\]|\+<)|([<>])|[\[\]]")


class Dialect(NamedTuple):
    """What a file's headers say about its utterances."""

    is_conversation_analysis: bool = False
    is_english: bool = False
    has_mor_tiers: bool = False  # False for tiers that were built from another format's tags


_OTHER_FORMAT = Dialect()


def parse_chat(text: str) -> CHAT:
    from pylangacq import CHAT

    # If it aligns %mor itself, pylangacq drops the words of every utterance that it cannot align.
    return CHAT.from_strs([text], parallel=False, strict=False, mor_tier=None, gra_tier=None)


class ChatUtteranceParser:
    """Parses blocks: a main line without its `*`, and the tiers below it. Each distinct block is parsed once."""

    def __init__(self, filters: Filters) -> None:
        self._filters = filters
        self._caches: dict[tuple[TagStyle, Dialect], dict[str, ParsedUtterance]] = defaultdict(dict)

    def parse_blocks(
        self, blocks: list[str], style: TagStyle, create_error: ErrorFactory, dialect: Dialect = _OTHER_FORMAT
    ) -> list[ParsedUtterance]:
        cache = self._caches[style, dialect]
        new_blocks = [block for block in dict.fromkeys(blocks) if block not in cache]
        if new_blocks:
            rewritten = [_rewrite_block(block, dialect.is_conversation_analysis, create_error) for block in new_blocks]
            chat = parse_chat(self._insert_sentinels("*" + "\n*".join(rewritten)))
            utterances = [utterance for utterance in chat.utterances() if utterance.participant]
            token_lists = chat.words(by_utterance=True)
            if not len(utterances) == len(token_lists) == len(new_blocks):
                block = next(filter(_has_extra_main_line, new_blocks), new_blocks[0])
                raise create_error(block, "this utterance continues on a line that starts like another utterance")
            for block, utterance, tokens in zip(new_blocks, utterances, token_lists, strict=True):
                tiers = utterance.tiers or {}
                main_line = tiers[utterance.participant or ""]
                mor_tier = tiers.get("%mor") or tiers.get("%MOR", "")
                cache[block] = self._build_utterance(main_line, mor_tier, tokens, style, dialect)
        return [cache[block] for block in blocks]

    def _insert_sentinels(self, text: str) -> str:
        if self._filters.forms == "spoken":
            text = _OMITTED_SOUNDS.sub("", _TARGET_FORM.sub("", text))
        else:
            text = _TARGET_FORM.sub(rf"[: {_SENTINEL} \1]", text)
        return _UNINTELLIGIBLE.sub(rf"{_SENTINEL}\g<0>", text) if self._filters.keep_unintelligible else text

    def _build_utterance(
        self, main_line: str, mor_tier: str, tokens: list[str], style: TagStyle, dialect: Dialect
    ) -> ParsedUtterance:
        pairs = [pair for pair in map(_get_spelling_and_word, tokens) if pair]
        spellings, words = zip(*pairs, strict=True) if pairs else ((), ())
        has_codes = "[" in main_line
        speech = _COMMENT.sub(" ", main_line) if has_codes else main_line
        precode = _LANGUAGE_PRECODE.search(main_line) if has_codes else None
        language = precode[1].lower() if precode else ""
        reason = self._filters.get_exclusion_reason(
            words,
            unintelligible=bool(_UNINTELLIGIBLE_HINT.search(speech) and _UNINTELLIGIBLE.search(speech)),
            incomplete="+" in speech and bool(_INCOMPLETE_TERMINATOR.search(speech)),
            postcodes=_POSTCODE.findall(main_line.upper()) if has_codes else (),
        )
        if reason:
            return ParsedUtterance(_NO_WORDS, reason, 0, language)
        items = split_mor_tier(mor_tier)
        if len(items) > len(words):
            items = [item for item in items if not item.startswith("fil|")]  # older tiers tag filled pauses
        analyses = _analyze_words(spellings, items, style, dialect)
        morpheme_count = sum([len(analysis.morphemes) for analysis in analyses])
        if self._filters.tokens == "words":
            tagged = tag_words(words, spellings, items, style)
            utterance = Utterance(words, tagged.tags, tagged.clitics, morpheme_count=morpheme_count)
        elif analyses:
            texts, tags = zip(
                *(token for each in analyses for token in getattr(each, self._filters.tokens)), strict=True
            )
            utterance = Utterance(texts, tags, morpheme_count=morpheme_count)
        else:
            return ParsedUtterance(_NO_WORDS, NO_MOR_REASON, 0, language)
        return ParsedUtterance(utterance, None, tokens.count(_SENTINEL), language)


def _analyze_words(spellings: Sequence[str], items: list[str], style: TagStyle, dialect: Dialect) -> list[WordAnalysis]:
    """Return an analysis of each word, or none unless the tier gives them all."""
    if not dialect.has_mor_tiers or len(items) != len(spellings):
        return []
    analyses = list(filter(None, map(analyze_word, spellings, items, repeat(style), repeat(dialect.is_english))))
    return analyses if len(analyses) == len(items) else []


def _rewrite_block(block: str, is_conversation_analysis: bool, create_error: ErrorFactory) -> str:
    """Return the block with its main line in notation that pylangacq reads correctly."""
    start = block.find(":") + 1
    end = _MAIN_LINE_END.search(block).start()  # type: ignore[union-attr]  # \Z always matches
    line = block[start:end]
    if is_conversation_analysis:
        line = _CA_NON_SPEECH.sub(" ", line)
        line = _CA_BRACKET.sub(lambda match: match[1] or (" " if match[2] else ""), line)
    elif not _REWRITE_HINT.search(line) and ">" not in line and "]" not in line:
        return block
    if _BRACKET.search(line):
        if bracket := _find_unmatched_bracket(line):
            raise create_error(block, f"the bracket {bracket} is unmatched")
        line = _CODE_OR_ANGLE_BRACKET.sub(_pad_bracket, line)
    for pattern, replacement in _REWRITES:
        line = pattern.sub(replacement, line)
    return block[:start] + line + block[end:]


def _pad_bracket(match: re.Match[str]) -> str:
    """Separate a bracket from the word beside it, of which pylangacq would make it a part."""
    return {"<": " <", ">": "> "}.get(match[0]) or f" {match[0]} "


def _find_unmatched_bracket(main_line: str) -> str | None:
    """Find a bracket whose scope is unknown, which can also crash pylangacq."""
    remainder = _BRACKETED_CODE.sub(" ", main_line)
    while _GROUP.search(remainder):
        remainder = _GROUP.sub(" ", remainder)
    bracket = _BRACKET.search(remainder)
    return bracket[0] if bracket else None


def _has_extra_main_line(block: str) -> bool:
    return len(parse_chat("*" + _BRACKET.sub(" ", block)).words(by_utterance=True)) != 1


@lru_cache(maxsize=TOKEN_CACHE_SIZE)
def _get_spelling_and_word(token: str) -> tuple[str, str] | None:
    spelling = clean_chat_token(token.replace(_SENTINEL, ""))
    return (spelling, normalize_word(spelling)) if spelling else None
