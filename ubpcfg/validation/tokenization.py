"""Dividing gold utterances into words as a run's training data are divided."""

import re
from collections import Counter
from collections.abc import Mapping

from ubpcfg.corpus.tags import ENGLISH_CLITIC
from ubpcfg.signs.inventory import Sentence
from ubpcfg.validation.treebank import GoldTree

_COMPOUND_SEPARATOR = re.compile(r"(?<=\w)[_+-](?=\w)")
_SPLIT_CONTRACTIONS = {("gon", "na"), ("wan", "na"), ("got", "ta")}  # as the Penn Treebank divides them


class Tokenizer:
    """Joins the clitics and compounds of gold utterances, where the training data usually have them joined.

    Parameters
    ----------
    token_counts
        By distinct training utterance: its number of tokens.
    """

    def __init__(self, token_counts: Mapping[Sentence, int]) -> None:
        self._training_utterances = token_counts
        word_counts = Counter(word for words in token_counts for word in words)
        self._vocabulary = word_counts.keys()
        self._spellings = {_split_compound(word): word for word, _ in reversed(word_counts.most_common())}
        self._max_part_count = max(map(len, self._spellings))
        sequence_counts = Counter(
            sequence
            for words in token_counts
            for start in range(len(words))
            for sequence in self._list_compounds(words, start)
        )
        self._joined_sequences = {
            parts
            for parts, word in self._spellings.items()
            if len(parts) > 1 and word_counts[word] > sequence_counts[parts]
        }
        split_count = sum(count for word, count in word_counts.items() if _is_clitic(word))
        joined_count = sum(count for word, count in word_counts.items() if _has_clitic(word))
        self._joins_clitics = joined_count >= split_count

    def retokenize_tree(self, tree: GoldTree) -> GoldTree:
        """Return the tree over the training data's words. A joined word has its first part's position and tag."""
        if tree.words in self._training_utterances:
            return tree
        if self._joins_clitics:
            tree = _join_clitics(tree)
        words: list[str] = []
        is_word: list[bool] = []
        while len(is_word) < len(tree.words):
            compounds = self._joined_sequences.intersection(self._list_compounds(tree.words, len(is_word)))
            word = tree.words[len(is_word)]
            parts = max(compounds, key=len, default=(word,))
            if compounds:
                word = self._spellings[parts]
            elif word not in self._vocabulary:
                word = self._spellings.get(_split_compound(word), word)
            words.append(word)
            is_word += [True] + [False] * (len(parts) - 1)
        return _replace_words(tree, words, is_word)

    def _list_compounds(self, words: Sentence, start: int) -> list[Sentence]:
        """Return the sequences of two or more words from `start` that are the parts of a training word."""
        stops = range(start + 2, min(start + self._max_part_count, len(words)) + 1)
        return [words[start:stop] for stop in stops if words[start:stop] in self._spellings]


def _split_compound(word: str) -> Sentence:
    return tuple(_COMPOUND_SEPARATOR.split(word))


def _is_clitic(word: str) -> bool:
    match = ENGLISH_CLITIC.search(f"x{word}")
    return match is not None and match.start() == 1


def _has_clitic(word: str) -> bool:
    return bool(ENGLISH_CLITIC.search(word)) and not _is_clitic(word)


def _join_clitics(tree: GoldTree) -> GoldTree:
    words: list[str] = []
    is_word = []
    for word in tree.words:
        is_joined = bool(words) and (_is_clitic(word) or (words[-1], word) in _SPLIT_CONTRACTIONS)
        is_word.append(not is_joined)
        words.append(words.pop() + word if is_joined else word)
    return _replace_words(tree, words, is_word)


def _replace_words(tree: GoldTree, words: list[str], is_word: list[bool]) -> GoldTree:
    tags = [tag for tag, is_kept in zip(tree.tags, is_word, strict=True) if is_kept]
    return GoldTree.from_constituents(words, tags, (range(*span) for span in tree.spans), is_word)
