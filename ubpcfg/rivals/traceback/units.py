"""The units of a main corpus: fixed strings and frames. They are too many to list, so they are found on demand."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from ubpcfg.corpus.records import Sentence, Utterance

# A frame is its fixed segments, with a slot between each two. Only the first and the last segment may be empty.
Frame = tuple[Sentence, ...]
Ranks = tuple[int, ...]

# The class of a filler is the first of these that any of its words has, which approximates the class of its head.
SLOT_CLASSES = ("verb", "adp", "noun", "adj", "adv", "num", "det", "conj", "part", "intj", "x")
_MERGED_TAGS = {"aux": "verb", "propn": "noun", "pron": "noun"}
MIN_COUNT = 2  # the earlier utterances that make a unit, by default
_PRECEDENT_COUNT = 2  # the examples that a unit keeps


class Unit(NamedTuple):
    """A fixed string, which has one segment, or a frame, with the earlier utterances that attest it."""

    segments: Frame
    slot_classes: tuple[str, ...]  # empty for a fixed string, and for free slots
    utterance_count: int
    precedents: tuple[Sentence, ...]  # the most frequent of those utterances

    def __str__(self) -> str:
        return self.format_with([f"_{name}" for name in self.slot_classes] or ["_"] * (len(self.segments) - 1))

    def format_with(self, fillers: Sequence[str]) -> str:
        """Return the unit's words with `fillers` in its slots."""
        parts = list(self.segments[0])
        for filler, segment in zip(fillers, self.segments[1:], strict=True):
            parts += [filler, *segment]
        return " ".join(parts)


class UtteranceType(NamedTuple):
    words: Sentence
    ranks: Ranks  # empty if slots are free
    token_count: int


def rank_tags(tags: Iterable[str]) -> Ranks:
    """Return the index in `SLOT_CLASSES` of each part of speech."""
    return tuple(SLOT_CLASSES.index(_MERGED_TAGS.get(tag, tag)) for tag in tags)


def classify_fillers(ranks: Ranks, spans: Iterable[tuple[int, int]]) -> tuple[str, ...]:
    """Return the class of each span of an utterance, or no classes if `ranks` is empty."""
    return tuple(SLOT_CLASSES[min(ranks[start:stop])] for start, stop in spans) if ranks else ()


class StringNode:
    """A string's occurrences: a node of a suffix trie whose children are built on first use."""

    def __init__(self, words: Sentence, starts: dict[int, list[int]], types: Sequence[UtteranceType]) -> None:
        self.words = words
        self.starts = starts  # by index into `types`, in ascending order
        self._types = types

    @cached_property
    def children(self) -> dict[str, StringNode]:
        """The strings that are one word longer, by that word."""
        grouped = defaultdict[str, dict[int, list[int]]](dict)
        length = len(self.words)
        for index, starts in self.starts.items():
            words = self._types[index].words
            for start in starts:
                if start + length < len(words):
                    grouped[words[start + length]].setdefault(index, []).append(start)
        return {word: StringNode((*self.words, word), starts, self._types) for word, starts in grouped.items()}

    @cached_property
    def containing(self) -> frozenset[int]:
        """The utterance types that hold the string."""
        return frozenset(self.starts)

    @cached_property
    def initial(self) -> frozenset[int]:
        """The utterance types that start with the string."""
        return frozenset(index for index, starts in self.starts.items() if starts[0] == 0)

    @cached_property
    def final(self) -> frozenset[int]:
        """The utterance types that end with the string."""
        length = len(self.words)
        return frozenset(i for i, starts in self.starts.items() if starts[-1] + length == len(self._types[i].words))

    @cached_property
    def unit(self) -> Unit:
        """The string as a unit, however rare it is."""
        return _create_unit((self.words,), (), [self._types[index] for index in self.starts])


class UnitIndex:
    """The units of `utterances`.

    - A fixed string is any sequence of adjacent words that at least `min_count` utterances hold.
    - A frame has one or two slots, which are not adjacent, and at least one word. It matches at least `min_count`
      distinct whole utterances, with at least `min_count` distinct fillers in each slot. If `uses_tags`, those matches
      have fillers of the same classes.
    - A fixed string can be added if it has both preceded and followed each of `min_count` distinct strings.
    """

    def __init__(self, utterances: Iterable[Utterance], min_count: int, uses_tags: bool) -> None:
        self.min_count = min_count
        self.uses_tags = uses_tags
        counts = Counter((each.words, each.tags or () if uses_tags else ()) for each in utterances)
        self._types = [UtteranceType(words, rank_tags(tags), count) for (words, tags), count in counts.most_common()]
        self.sentences = {each.words for each in self._types}
        starts = {index: list(range(len(each.words) + 1)) for index, each in enumerate(self._types)}
        self.root = StringNode((), starts, self._types)
        self._frames: dict[Frame, dict[tuple[str, ...], Unit]] = {}
        self._is_addable: dict[Sentence, bool] = {}

    def extend_string(self, node: StringNode, word: str) -> StringNode | None:
        """Return the string of `node` followed by `word`, if that is a fixed string."""
        child = node.children.get(word)
        return child if child and child.unit.utterance_count >= self.min_count else None

    def iterate_prefixes(self, words: Sentence) -> Iterator[StringNode]:
        """Yield the prefixes of `words` that are fixed strings, from the shortest."""
        node = self.root
        for word in words:
            if (child := self.extend_string(node, word)) is None:
                return
            yield child
            node = child

    def find_edge_matches(self, first: StringNode, last: StringNode) -> frozenset[int]:
        """Return the utterance types that start with `first` and end with `last`. Either may be the empty string."""
        if not last.words:
            return first.initial
        return first.initial & last.final if first.words else last.final

    def find_frames(self, segments: Sequence[StringNode], edge_matches: frozenset[int]) -> dict[tuple[str, ...], Unit]:
        """Return the frames with these segments, by slot classes. `edge_matches` is that of the first and last."""
        frame = tuple(segment.words for segment in segments)
        if frame not in self._frames:
            candidates = edge_matches & segments[1].containing if len(segments) > 2 else edge_matches
            if len(candidates) < self.min_count:
                return {}
            self._frames[frame] = self._match_frame(frame, segments[1], candidates)
        return self._frames[frame]

    def find_addition(self, node: StringNode, is_initial: bool) -> Unit | None:
        """Return a fixed string with the utterances that have it at one end, or None if it cannot be added."""
        length = len(node.words)
        if node.words not in self._is_addable:
            hosts = {self._types[index].words[length:] for index in node.initial} - {()}
            self._is_addable[node.words] = sum(host + node.words in self.sentences for host in hosts) >= self.min_count
        if not self._is_addable[node.words]:
            return None
        types = (self._types[index] for index in sorted(node.initial if is_initial else node.final))
        return _create_unit((node.words,), (), [each for each in types if len(each.words) > length])

    def _match_frame(self, frame: Frame, middle: StringNode, candidates: Iterable[int]) -> dict[tuple[str, ...], Unit]:
        matches = defaultdict[tuple[str, ...], list[tuple[int, list[tuple[int, int]]]]](list)
        start = len(frame[0])
        for index in sorted(candidates):
            words, ranks, _ = self._types[index]
            stop = len(words) - len(frame[-1])
            if len(frame) == 2:
                alignments = [[(start, stop)]] if start < stop else []
            else:
                length = len(middle.words)
                splits = (split for split in middle.starts[index] if start < split < stop - length)
                alignments = [[(start, split), (split + length, stop)] for split in splits]
            for spans in alignments:
                matches[classify_fillers(ranks, spans)].append((index, spans))
        return {
            classes: _create_unit(frame, classes, [self._types[index] for index in dict(class_matches)])
            for classes, class_matches in matches.items()
            if self._has_enough_variation(class_matches, len(frame))
        }

    def _has_enough_variation(self, matches: Iterable[tuple[int, list[tuple[int, int]]]], segment_count: int) -> bool:
        """Whether the utterances, and the fillers of each slot, have `min_count` distinct values."""
        distinct_values: list[set[Sentence]] = [set() for _ in range(segment_count)]
        for index, spans in matches:
            words = self._types[index].words
            for values, (start, stop) in zip(distinct_values, [(0, len(words)), *spans], strict=True):
                values.add(words[start:stop])
            if min(map(len, distinct_values)) >= self.min_count:
                return True
        return False


def _create_unit(segments: Frame, slot_classes: tuple[str, ...], types: Sequence[UtteranceType]) -> Unit:
    precedents = tuple(dict.fromkeys(each.words for each in types))[:_PRECEDENT_COUNT]
    return Unit(segments, slot_classes, sum(each.token_count for each in types), precedents)
