"""Dependency trees, from CoNLL-U and from `%gra` tiers. A constituent is a word's whole subtree.

`build_tree` takes an utterance that `ubpcfg.read` has selected, and finds its annotation by its line number. It returns
the tree, or the reason why there is none.
"""

import re
from collections.abc import Collection, Sequence
from itertools import takewhile

from ubpcfg.corpus.files import Document
from ubpcfg.corpus.formats.conllu import group_words
from ubpcfg.corpus.records import Utterance
from ubpcfg.corpus.tags import split_mor_tier
from ubpcfg.corpus.words import split_words
from ubpcfg.validation.treebank import GoldTree

_NO_TREE = "no dependency tree"
_NOT_GOLD = "gold_annotation = False"
_MISALIGNED = "tokens that do not align with the words"
_NO_GRA_TIER = "no usable %gra tier"

_NOT_GOLD_COMMENT = re.compile(r"\s*gold_annotation\s*=\s*false\s*", re.IGNORECASE)
_FIRST_TOKEN_LINES = re.compile(r"^[ \t]*\d.*(?:\n[ \t]*\S.*)*", re.MULTILINE)
_TIER = re.compile(r"^[ \t]*%(\w+):(.*(?:\n[ \t]+[^%\s].*)*)", re.MULTILINE)
_MAIN_LINE = re.compile(r"[ \t]*\*\w+:")
_RELATION = re.compile(r"(\d+)\|(\d+)\|(\S+)")
_CLITIC_BOUNDARY = re.compile(r"[~$](?=[^|~$]+\|)")


class ConlluAnnotation:
    """The dependency trees of a CoNLL-U file."""

    name = "dependency"

    def __init__(self, document: Document) -> None:
        from rustling.conllu import CoNLLU

        self._document = document
        sentences = CoNLLU.from_strs([document.text], parallel=False).sentences()
        self._sentences = {}
        line_number = 1
        offset = 0
        matches = _FIRST_TOKEN_LINES.finditer(document.text)
        for match, sentence in zip(matches, (each for each in sentences if each.tokens()), strict=True):
            line_number += document.text.count("\n", offset, match.start())
            offset = match.start()
            self._sentences[line_number] = sentence

    def build_tree(self, utterance: Utterance) -> GoldTree | str:
        sentence = self._sentences[utterance.line]
        tokens = sentence.tokens()
        head_fields = [token.head for token in tokens if token.id.isdecimal()]
        if any(map(_NOT_GOLD_COMMENT.fullmatch, sentence.comments or ())):
            return _NOT_GOLD
        if "_" in head_fields:
            return _NO_TREE
        subtrees = _list_subtrees([int(head) if head.isdecimal() else -1 for head in head_fields])
        if subtrees is None:
            cause = "the HEAD fields of this sentence form no tree: one is not a token's number, or they have a cycle"
            raise self._document.create_error(utterance.line, cause)
        groups = group_words(tokens)
        if len(groups) != len(utterance.words) or any(len(split_words(form)) != 1 for form, _ in groups):
            return _MISALIGNED
        hosts = {int(parts[-1 if parts[0].form.endswith(("'", "’")) else 0].id) - 1 for _, parts in groups}
        return _build_tree(utterance, subtrees, hosts)


class GraAnnotation:
    """The `%gra` tiers of a CHAT file, whose tokens are those of `%mor`, clitics and punctuation included."""

    name = "%gra"

    def __init__(self, document: Document) -> None:
        self._lines = document.text.split("\n")

    def build_tree(self, utterance: Utterance) -> GoldTree | str:
        following_lines = map(self._lines.__getitem__, range(utterance.line, len(self._lines)))
        block = "\n".join(takewhile(lambda line: not _MAIN_LINE.match(line), following_lines))
        tiers = {name.lower(): text for name, text in _TIER.findall(block)}
        prefix = "" if "mor" in tiers else "u"
        relations = _RELATION.findall(tiers.get(f"{prefix}gra", ""))
        hosts = {}
        token_count = 0
        for item in tiers.get(f"{prefix}mor", "").split():
            boundaries = _CLITIC_BOUNDARY.findall(item.partition("^")[0])
            if split_mor_tier(item):
                hosts[token_count + boundaries.count("$")] = item
            token_count += 1 + len(boundaries)
        if len(hosts) > len(utterance.words):  # older tiers tag filled pauses
            hosts = {token: item for token, item in hosts.items() if not item.startswith("fil|")}
        if len(hosts) != len(utterance.words) or len(relations) != token_count:
            return _NO_GRA_TIER
        # Some versions of Batchalign give the root a head other than 0.
        subtrees = _list_subtrees([0 if name.endswith("ROOT") else int(head) for _, head, name in relations])
        return _NO_GRA_TIER if subtrees is None else _build_tree(utterance, subtrees, hosts)


def _list_subtrees(heads: Sequence[int]) -> list[list[int]] | None:
    """Return the token indices of each token's subtree, or None if `heads`, which count from 1, form no tree."""
    if not all(0 <= head <= len(heads) for head in heads):
        return None
    subtrees: list[list[int]] = [[] for _ in heads]
    for token in range(len(heads)):
        ancestor = token
        while ancestor >= 0:
            if subtrees[ancestor][-1:] == [token]:
                return None
            subtrees[ancestor].append(token)
            ancestor = heads[ancestor] - 1
    return subtrees


def _build_tree(utterance: Utterance, subtrees: list[list[int]], hosts: Collection[int]) -> GoldTree:
    """`hosts` has one token index for each word."""
    tags = utterance.tags if utterance.tags and not utterance.has_guessed_tags else [""] * len(utterance.words)
    is_word = [token in hosts for token in range(len(subtrees))]
    return GoldTree.from_constituents(utterance.words, tags, subtrees, is_word)
