"""Utterances given as running text, in a line or a table cell. Those with CHAT codes go to the CHAT cleaner."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence

from ubpcfg.corpus.chat_utterances import ChatUtteranceParser
from ubpcfg.corpus.filters import Filters, ParsedUtterance
from ubpcfg.corpus.tag_alignment import align_tags
from ubpcfg.corpus.tags import TagStyle, tag_words
from ubpcfg.corpus.words import is_unintelligible, normalize_token, split_tokens
from ubpcfg.errors import InputError

# Retracings, postcodes and other bracketed codes; fillers; terminators; pauses; form markers; shortenings; time marks.
UNAMBIGUOUS_CHAT_CODE = re.compile(
    r"\[(?:/+|[:+=%-][:!?]? [^\]]*|[*!?<>]|x \d+)\]|&(?<!\S&)[-+=~]\w|\+(?:\.\.|//?)[.?]|\(\.+\)"
    r"|@(?<=\w@)[a-z]{1,3}(?![\w@]|\.\w)|\((?<!\S\()[a-z]+\)[a-z]|\x15"
)
# Also what could be ordinary text: any square brackets, older fillers, omitted words, lengthening, pauses, xx.
_POSSIBLE_CHAT_CODE = re.compile(
    rf"{UNAMBIGUOUS_CHAT_CODE.pattern}|\[[^\]]*\]|(?<!\S)(?:&\w|0[^\W\d]|\+[<,+^\"!]|(?:xx|yy)(?!\S))|^0\W*$"
    r"|[^\W\d](?::+[^\W\d]|::|\^\w|\(\w+\))|\([\d:]*\.\d*\)|(?<!\w)\d+_\d+(?!\w)|[\u2190-\u21ff\u2308-\u230b]"
)
_CHAT_CODE_HINT = re.compile(r"[^\w ']|\d|xx|yy")


class TextUtteranceParser:
    """Parses utterances given as text, each with its optional tags."""

    def __init__(self, filters: Filters) -> None:
        self.filters = filters
        self.chat_parser = ChatUtteranceParser(filters)
        self._caches: dict[TagStyle, dict[tuple[str, str], ParsedUtterance]] = defaultdict(dict)

    def parse_plain_text(self, text: str, tags: str, style: TagStyle) -> ParsedUtterance:
        """Parse text in which nothing is a CHAT code."""
        tokens = split_tokens(text)
        words = tuple(filter(None, map(normalize_token, tokens)))
        reason = self.filters.get_exclusion_reason(words, unintelligible=any(map(is_unintelligible, words)))
        items = align_tags(words, tags.split(), style) if tags else []
        spellings = tokens if len(tokens) == len(words) else list(filter(normalize_token, tokens))
        return ParsedUtterance(tag_words(words, spellings, items, style), reason)

    def parse_coded_texts(
        self, texts_and_tags: Sequence[tuple[str, str]], style: TagStyle, create_error: Callable[[int, str], InputError]
    ) -> list[ParsedUtterance]:
        """Parse texts that may have CHAT codes. `create_error` takes an index into `texts_and_tags` and a cause."""
        parsed = self._caches[style]
        inputs_by_block: dict[str, list[tuple[str, str]]] = {}
        for text, tags in dict.fromkeys(pair for pair in texts_and_tags if pair not in parsed):
            if _CHAT_CODE_HINT.search(text) and _POSSIBLE_CHAT_CODE.search(text):
                inputs_by_block.setdefault(_build_block(text, tags), []).append((text, tags))
            else:
                parsed[text, tags] = self.parse_plain_text(text, tags, style)

        def create_block_error(block: str, cause: str) -> InputError:
            return create_error(texts_and_tags.index(inputs_by_block[block][0]), cause)

        utterances = self.chat_parser.parse_blocks(list(inputs_by_block), style, create_block_error)
        for inputs, utterance in zip(inputs_by_block.values(), utterances, strict=True):
            parsed.update(dict.fromkeys(inputs, utterance))
        return [parsed[pair] for pair in texts_and_tags]


def _build_block(text: str, tags: str) -> str:
    main_line = " ".join(re.sub("\x15[^\x15]*\x15", " ", text).split())
    mor_tier = " ".join(tag if "|" in tag else f"{tag}|" for tag in tags.split())
    return f"CHI:\t{main_line}\n%mor:\t{mor_tier} ."
